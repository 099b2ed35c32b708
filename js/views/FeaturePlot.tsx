/** One feature's histogram under the curve of what the rule lets in. */

import { max } from "d3-array";
import { scaleLinear } from "d3-scale";
import { plural } from "../format";
import { Axis } from "../parts/Axis";
import { axisScale, barSpans, barsPath, middle, type Scale, type Span } from "../parts/geometry";
import { curveOf, doorOf, gatePaths, heightAt } from "../parts/membership";
import { useSize } from "../parts/useSize";
import type { Feature, Gate, Mark, Row } from "../protocol";

const [TOP, BASE, HEIGHT] = [4, 42, 60];
const HEADROOM = 5;
const MISSING_WIDTH = 52;
const WIDEST_LEVEL = 72;
const membershipY = scaleLinear([0, 1], [BASE, TOP]);

export function FeaturePlot({ row, gate }: { row: Row; gate: Gate | null }) {
  const [ref, { width }] = useSize();
  return (
    <div class="sy-plot" ref={ref}>
      {width > 0 && <Plot row={row} gate={gate} width={width} />}
    </div>
  );
}

function Plot({ row, gate, width }: { row: Row; gate: Gate | null; width: number }) {
  const { feature, members } = row;
  const { histogram, missing } = feature;
  const levels = histogram.kind === "levels";
  const x = axisScale(histogram, 0, width - (missing > 0 ? MISSING_WIDTH : 0));
  // Missing values may dwarf every bin, so their bar is cut off rather than setting the scale.
  const y = scaleLinear([0, max(histogram.counts) || 1], [BASE, TOP + HEADROOM]).clamp(true);
  const spans = barSpans(histogram, x, WIDEST_LEVEL);
  const missingSpan: Span = [width - 31, width - 13];

  const curve = gate && !levels ? curveOf(row.stops, gate, x) : null;
  const admitted = curve ? spans.map((span) => heightAt(curve, middle(span))) : gate?.values;
  const allSpans = [...spans, missingSpan];
  const counts = [...histogram.counts, missing];
  const shares = [...(admitted ?? spans.map(() => 0)), missing > 0 ? (gate?.missing ?? 0) : 0];
  const inside = members
    ? [...members.counts, members.missing]
    : counts.map((rows, bin) => Math.round(rows * (shares[bin] ?? 0)));
  const doors = allSpans.flatMap((span, bin) =>
    levels || span === missingSpan ? doorOf(span, shares[bin] ?? 0) : [],
  );
  const opening = gatePaths(curve ? [curve, ...doors] : doors, membershipY);

  return (
    <>
      <svg width={width} height={HEIGHT} role="img" aria-label={`Histogram of ${feature.name}`}>
        <g class="sy-marks">
          <path class="sy-gate" d={opening.fill} />
          <path class="sy-population" d={barsPath(allSpans, counts, y)} />
          <path class={members ? "sy-members" : "sy-admitted"} d={barsPath(allSpans, inside, y)} />
          <path class="sy-gate-edge" d={opening.edge} />
        </g>
        <Axis histogram={histogram} x={x} top={BASE} priority={shares.map(Math.round)} />
        {levels &&
          spans.map((span, bin) => (
            <Tip key={span[0]} span={span} name={histogram.labels[bin]} rows={counts[bin]} />
          ))}
        {missing > 0 && (
          <g class="sy-axis">
            <line x1={width - 44} x2={width} y1={BASE + 0.5} y2={BASE + 0.5} />
            <text x={middle(missingSpan)} y={BASE + 14}>
              missing
            </text>
            <Tip span={missingSpan} name="Missing" rows={missing} />
          </g>
        )}
      </svg>
      {gate?.lower && <Bound feature={feature} side="lower" mark={gate.lower} x={x} />}
      {gate?.upper && <Bound feature={feature} side="upper" mark={gate.upper} x={x} />}
    </>
  );
}

function Tip({
  span: [left, right],
  name,
  rows = 0,
}: {
  span: Span;
  name?: string;
  rows?: number;
}) {
  return (
    <rect x={left} width={right - left} height={HEIGHT} fill="transparent">
      <title>{`${name}: ${plural(rows, "row")}`}</title>
    </rect>
  );
}

function Bound(props: { feature: Feature; side: "lower" | "upper"; mark: Mark; x: Scale }) {
  const { feature, side, mark, x } = props;
  return (
    <div
      class="sy-bound"
      role="slider"
      tabIndex={0}
      aria-label={`${feature.name} ${side} bound`}
      aria-readonly="true"
      aria-valuemin={Math.min(x.domain()[0] ?? 0, mark.value)}
      aria-valuemax={Math.max(x.domain()[1] ?? 0, mark.value)}
      aria-valuenow={mark.value}
      aria-valuetext={mark.text}
      title={mark.text}
      style={{ left: `${x(mark.at)}px`, top: `${membershipY(0.5)}px` }}
    />
  );
}
