/** One feature's histogram under the curve of what the rule lets in. */

import { max, sum } from "d3-array";
import { scaleLinear } from "d3-scale";
import { useMemo } from "preact/hooks";
import { percent, plural } from "../format";
import { Axis } from "../parts/Axis";
import { axisScale, barSpans, barsPath, middle, type Scale, type Span } from "../parts/geometry";
import { curveOf, doorOf, gatePaths, heightAt } from "../parts/membership";
import { useSize } from "../parts/useSize";
import type { Feature, Gate, Mark, Row } from "../protocol";

const [TOP, BASE, HEIGHT] = [4, 42, 60];
const HEADROOM = 5;
const MISSING_WIDTH = 84;
const WIDEST_LEVEL = 72;
const membershipY = scaleLinear([0, 1], [BASE, TOP]);

interface Props {
  row: Row;
  gate: Gate | null;
  opacity: number;
}

export function FeaturePlot(props: Props) {
  const [ref, { width }] = useSize();
  return (
    <div class="sy-plot" ref={ref}>
      {width > 0 && <Plot {...props} width={width} />}
    </div>
  );
}

function Plot({ row, gate, opacity, width }: Props & { width: number }) {
  const { feature, members } = row;
  const { histogram, missing } = feature;
  const levels = histogram.kind === "levels";
  const x = axisScale(histogram, 0, width - (missing > 0 ? MISSING_WIDTH : 0));
  const tallest = max(histogram.counts) || 1;
  const y = scaleLinear([0, tallest], [BASE, TOP + HEADROOM]);
  // Missing values may dwarf every bin, so their bar shrinks to fit and its label gives the share.
  const shrink = Math.min(1, tallest / missing);
  const spans = barSpans(histogram, x, WIDEST_LEVEL);
  const missingSpan: Span = [width - 47, width - 25];

  const curve = gate && !levels ? curveOf(row.stops, gate, x) : null;
  const admitted = curve ? spans.map((span) => heightAt(curve, middle(span))) : gate?.values;
  const allSpans = [...spans, missingSpan];
  const counts = [...histogram.counts, missing * shrink];
  const shares = [...(admitted ?? spans.map(() => 0)), missing > 0 ? (gate?.missing ?? 0) : 0];
  const inside = members
    ? [...members.counts, members.missing * shrink]
    : counts.map((rows, bin) => Math.round(rows * (shares[bin] ?? 0)));
  const doors = allSpans.flatMap((span, bin) =>
    levels || span === missingSpan ? doorOf(span, shares[bin] ?? 0) : [],
  );
  const opening = gatePaths(curve ? [curve, ...doors] : doors, membershipY);

  const priority = levels ? shares.map(Math.round) : [];
  // Remembered by name, since each live frame brings its own copy of the histogram.
  const axis = useMemo(
    () => <Axis histogram={histogram} x={x} top={BASE} priority={priority} />,
    [feature.name, width, priority.join()],
  );

  return (
    <>
      <svg width={width} height={HEIGHT} role="img" aria-label={`Histogram of ${feature.name}`}>
        <g opacity={opacity.toFixed(1)}>
          <path class="sy-gate" d={opening.fill} />
          <path class="sy-population" d={barsPath(allSpans, counts, y)} />
          <path class={members ? "sy-members" : "sy-admitted"} d={barsPath(allSpans, inside, y)} />
          <path class="sy-gate-edge" d={opening.edge} />
        </g>
        {axis}
        {levels &&
          spans.map((span, bin) => (
            <Tip key={span[0]} span={span} name={histogram.labels[bin]} rows={counts[bin]} />
          ))}
        {missing > 0 && (
          <g class="sy-axis">
            <line x1={width - 72} x2={width} y1={BASE + 0.5} y2={BASE + 0.5} />
            <text x={middle(missingSpan)} y={BASE + 14}>
              {percent(missing / (missing + sum(histogram.counts)))} missing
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

function Tip(props: { span: Span; name?: string; rows?: number }) {
  const { span, name, rows = 0 } = props;
  const [left, right] = span;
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
      data-lm-suppress-shortcuts="true"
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
