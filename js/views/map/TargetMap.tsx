/** A binned map of the target on two ordered features, with the rule on show as a box. */

import { useState } from "preact/hooks";
import { Axis, UprightAxis, uprightTicks } from "../../parts/Axis";
import { axisScale } from "../../parts/geometry";
import { type Size, useSize } from "../../parts/useSize";
import type { TargetMap as Binned, Row } from "../../protocol";
import { useSession } from "../../state/connection";
import { useQuery } from "../../state/queries";
import type { Scene } from "../../state/scene";
import { useShared } from "../../state/shared";
import { Box, OtherBoxes } from "./Box";
import {
  Cells,
  ColourScale,
  cellAt,
  cellText,
  type MapCell,
  type Pair,
  type Scales,
} from "./Cells";

const MARGIN = { top: 26, right: 4, bottom: 40 };
const USUALLY_ACROSS = /^(lon|lng|x$)/i;
const USUALLY_UP = /^(lat|y$)/i;

/** The rows that can be an axis. A shared page has the maps of a rule's own conditions only. */
export function useMappable(scene: Scene): Row[] {
  const [{ isShared }, used] = [useSession(), useConditioned(scene)];
  return scene.rows
    .filter(({ feature }) => feature.snapGrid)
    .filter(({ feature }, place) => !isShared || place < 2 || used.includes(feature.name));
}

/** The features of the finished rule, which stay the same while its search is replayed. */
function useConditioned(scene: Scene): string[] {
  const { rules } = useSession().results;
  const rule = rules.find(({ label }) => scene.kind !== "empty" && label === scene.label);
  return rule?.rows.flatMap(({ feature, condition }) => (condition ? [feature.name] : [])) ?? [];
}

export function TargetMap({ scene, rows }: { scene: Scene; rows: Row[] }) {
  const { table, results, status, isShared } = useSession();
  const [ref, size] = useSize();
  const [pair, choose] = useAxes(rows, useConditioned(scene));
  const isLive = scene.kind === "annealing" && !["replay", "finish"].includes(scene.source);
  const label = scene.kind === "empty" || isLive ? null : scene.label;
  // The kernel is asked for the two in the order of their rows, whichever is drawn across.
  const features = rows.filter((row) => pair.includes(row)).map(({ feature }) => feature.name);
  const version = [results.step, results.question, status.busy];
  const subject = JSON.stringify([label, features]);
  const { answer, problem, fresh } = useQuery("map", { label, features }, version, subject);
  const map = answer && (features[0] === pair[0].feature.name ? answer : transposed(answer));
  const among = map?.isConditional ? `, in rows that meet ${label}’s other conditions` : "";
  const caption = map && `${map.title}${among}${table.sampled === null ? "" : ", in the sample"}`;
  const excuse = isShared && fresh ? "This page has no map of these two" : "Working out the map…";
  const chooser = (axis: 0 | 1) => (
    <select
      aria-label={axis ? "Feature up the map" : "Feature across the map"}
      value={pair[axis].feature.name}
      onChange={({ currentTarget }) => choose(axis, currentTarget.value)}
    >
      {rows.map(({ feature: { name } }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  const [pointed, setPointed] = useState<MapCell | null>(null);
  const cell = pointed && map?.cells.find(([x, y]) => x === pointed[0] && y === pointed[1]);
  return (
    <section class="sy-map" aria-label="Map of the target">
      <div class="sy-map-key">
        <span title={caption ?? undefined}>{caption ?? problem ?? excuse}</span>
        {map && <ColourScale map={map} />}
      </div>
      <div class="sy-canvas" ref={ref}>
        {size.width > 0 && (
          <Plot scene={scene} pair={pair} map={map} onPoint={setPointed} {...size} />
        )}
        <div class="sy-map-axis">
          ↑ {chooser(1)}
          <output>{cell && map && cellText(cell, map, pair)}</output>
        </div>
        <div class="sy-map-axis" data-across>
          {chooser(0)} →
        </div>
      </div>
    </section>
  );
}

/** The chosen features stay for as long as they have rows. Choosing the other axis's swaps them. */
function useAxes(rows: Row[], used: string[]): [Pair<Row>, (axis: 0 | 1, name: string) => void] {
  const [chosen, setChosen] = useShared<string[]>(useSession().table.id, "axes", []);
  const find = (test: (name: string) => boolean) => rows.find(({ feature }) => test(feature.name));
  const usual = [USUALLY_ACROSS, USUALLY_UP].map((form) => find((name) => form.test(name)));
  const isUsed = usual.some((row) => row === rows[0] || used.includes(row?.feature.name ?? ""));
  const pair = ([chosen.map((name) => find((each) => each === name)), isUsed ? usual : []].find(
    ([across, up]) => across && up,
  ) ?? rows.slice(0, 2)) as Pair<Row>;
  const names = pair.map(({ feature }) => feature.name);
  const choose = (axis: 0 | 1, name: string) =>
    setChosen(
      name === names[1 - axis]
        ? [...names].reverse()
        : names.map((each, place) => (place === axis ? name : each)),
    );
  return [pair, choose];
}

function transposed(map: Binned): Binned {
  return {
    ...map,
    edges: [map.edges[1], map.edges[0]],
    cells: map.cells.map(([x, y, ...rest]) => [y, x, ...rest]),
    sparse: map.sparse.map(([x, y]) => [y, x]),
  };
}

interface PlotProps extends Size {
  scene: Scene;
  pair: Pair<Row>;
  map: Binned | null;
  onPoint(cell: MapCell | null): void;
}

function Plot({ scene, pair, map, onPoint, width, height }: PlotProps) {
  const [across, up] = [pair[0].feature, pair[1].feature];
  const [top, right, base] = [MARGIN.top, width - MARGIN.right, height - MARGIN.bottom];
  const { ticks, room: left } = uprightTicks(up.histogram, base - top);
  const scales: Scales = [
    axisScale(across.histogram, left, right),
    axisScale(up.histogram, base, top),
  ];
  const point = ({ clientX, clientY, currentTarget }: PointerEvent) => {
    const origin = (currentTarget as Element).getBoundingClientRect();
    onPoint(map && cellAt(map, scales, [clientX - origin.left, clientY - origin.top]));
  };
  const description = `${map?.title ?? "The target"}, by ${across.name} and ${up.name}`;
  return (
    <div class="sy-map-plot" onPointerMove={point} onPointerLeave={() => onPoint(null)}>
      <svg width={width} height={height} role="img" aria-label={description}>
        {map && <Cells map={map} scales={scales} />}
        <OtherBoxes scene={scene} pair={pair} scales={scales} />
        <Axis histogram={across.histogram} x={scales[0]} top={base} />
        <UprightAxis ticks={ticks} left={left} top={top} base={base} />
      </svg>
      {scene.kind !== "empty" && (
        <Box key={`${across.name} ${up.name}`} scene={scene} pair={pair} scales={scales} />
      )}
    </div>
  );
}
