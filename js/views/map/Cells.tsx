/** The cells of a map, each shaded by how far its figure lies from that of all the map's rows. */

import { bisectRight, extent, group, range } from "d3-array";
import { useMemo } from "preact/hooks";
import { plural } from "../../format";
import { edgeText } from "../../parts/Axis";
import { type Scale, snap } from "../../parts/geometry";
import type { Histogram, Row, TargetMap } from "../../protocol";

/** One for the axis across, and one for the axis up. */
export type Pair<T> = [across: T, up: T];
export type MapCell = TargetMap["cells"][number];
export type Scales = Pair<Scale>;

function colourOf(shade: number, { shades }: TargetMap): string {
  const hue = shade < 0 ? "--sy-low" : "--sy-high";
  return `color-mix(in oklab, var(${hue}) ${(100 * Math.abs(shade)) / shades}%, var(--sy-middle))`;
}

export function Cells({ map, scales }: { map: TargetMap; scales: Scales }) {
  const pixels = scales.map((scale, axis) => map.edges[axis]?.map((at) => snap(scale(at))));
  const [xs = [], ys = []] = pixels;
  const cellPath = ([x, y]: MapCell) => `M${xs[x]},${ys[y]}H${xs[x + 1]}V${ys[y + 1]}H${xs[x]}Z`;
  const centre = (edges: number[], bin: number) => ((edges[bin] ?? 0) + (edges[bin + 1] ?? 0)) / 2;
  // The cells stand still while the box anneals or is dragged.
  return useMemo(
    () => (
      <g class="sy-cells">
        {[...group(map.cells, ([, , shade]) => shade)].map(([shade, cells]) => (
          <path
            key={shade}
            style={{ fill: colourOf(shade, map) }}
            d={cells.map(cellPath).join("")}
          />
        ))}
        <path
          class="sy-sparse"
          d={map.sparse.map(([x, y]) => `M${centre(xs, x)},${centre(ys, y)}h0`).join("")}
        />
      </g>
    ),
    [map.edges[0], pixels.join()],
  );
}

export function ColourScale({ map }: { map: TargetMap }) {
  const [least = 0, most = 0] = extent([0, ...map.cells.map(([, , shade]) => shade)]);
  const [low, middle, high] = map.scale;
  const swatches = (from: number, to: number) =>
    range(from, to + 1).map((shade) => (
      <i key={shade} style={{ background: colourOf(shade, map) }} />
    ));
  return (
    <span class="sy-colour-scale">
      {least < 0 && <span data-lowest>{low}</span>}
      {swatches(least, -1)}
      {middle && <span data-middle>{middle}</span>}
      {swatches(1, most)}
      {most > 0 && <span>{high}</span>}
      {map.sparse.length > 0 && <span>· too few rows</span>}
    </span>
  );
}

export function cellAt(map: TargetMap, scales: Scales, point: Pair<number>): MapCell | null {
  const [x, y] = scales.map((scale, axis) => {
    const place = scale
      .copy()
      .clamp(false)
      .invert(point[axis] ?? 0);
    return bisectRight(map.edges[axis] ?? [], place) - 1;
  });
  return map.cells.find((cell) => cell[0] === x && cell[1] === y) ?? null;
}

export function cellText([x, y, , rows, figure]: MapCell, map: TargetMap, pair: Pair<Row>): string {
  const ranges = [x, y].map((bin, axis) =>
    rangeText((pair[axis] as Row).feature.histogram, map.edges[axis] ?? [], bin),
  );
  return `${figure} in ${plural(rows, "row")} (${ranges.join("; ")})`;
}

/** The first and the last bin take in any tail, so they are open. */
function rangeText(histogram: Histogram, edges: number[], bin: number): string {
  const [from = 0, to = 0] = edges.slice(bin);
  if (histogram.kind === "levels")
    return histogram.labels.slice(Math.ceil(from), Math.ceil(to)).join(", ");
  const [low, high] = [from, to].map((at) => edgeText(histogram, at));
  if (histogram.kind === "integer" && to - from === 1 && !histogram.tails.includes(true))
    return `${low}`;
  if (bin === 0) return `< ${high}`;
  return bin === edges.length - 2 ? `≥ ${low}` : `${low} to < ${high}`;
}
