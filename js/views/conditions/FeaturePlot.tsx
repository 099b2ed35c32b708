/** One feature's histogram under the curve of what the rule lets in. */

import { max, pairs, sum } from "d3-array";
import { scaleLinear } from "d3-scale";
import { useMemo, useState } from "preact/hooks";
import { percent } from "../../format";
import { Axis, IN_FULL } from "../../parts/Axis";
import { axisScale, barSpans, barsPath, middle, type Span } from "../../parts/geometry";
import { curveOf, doorOf, gatePaths, heightAt } from "../../parts/membership";
import { useSize } from "../../parts/useSize";
import type { Gate, Row, Rule } from "../../protocol";
import type { Draft } from "../../state/draft";
import { canMove, SIDES } from "./Caption";
import { Handle } from "./Handle";
import { Switch } from "./Switch";

const [TOP, BASE, HEIGHT] = [4, 42, 60];
const HEADROOM = 5;
const MISSING_WIDTH = 88;
const WIDEST_LEVEL = 72;
const membershipY = scaleLinear([0, 1], [BASE, TOP]);

interface Props {
  row: Row;
  gate: Gate | null;
  opacity: number;
  /** The rule that a drag or a click would change, if one is at rest. */
  rule: Rule | null;
  draft: Draft;
}

export function FeaturePlot(props: Props) {
  const [ref, { width }] = useSize();
  return (
    <div class="sy-plot" ref={ref}>
      {width > 0 && <Plot {...props} width={width} />}
    </div>
  );
}

function Plot({ row, gate, opacity, rule, draft, width }: Props & { width: number }) {
  const { feature, members, condition } = row;
  const { histogram, missing, notches } = feature;
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const levels = histogram.kind === "levels";
  const x = axisScale(histogram, 0, width - (missing > 0 ? MISSING_WIDTH : 0));
  const tallest = max(histogram.counts) || 1;
  const y = scaleLinear([0, tallest], [BASE, TOP + HEADROOM]);
  // Missing values may dwarf every bin, so their bar shrinks to fit and its label gives the share.
  const shrink = Math.min(1, tallest / missing);
  const spans = barSpans(histogram, x, WIDEST_LEVEL);
  const missingSpan: Span = [width - 47, width - 25];

  const curve = gate && !(levels && gate.values) ? curveOf(row.stops, gate, x) : null;
  const admitted = curve ? spans.map((span) => heightAt(curve, middle(span))) : gate?.values;
  const allSpans = [...spans, missingSpan];
  const counts = [...histogram.counts, missing * shrink];
  const shares = [...(admitted ?? spans.map(() => 0)), missing > 0 ? (gate?.missing ?? 0) : 0];
  const pool = draft.gate ? draft.candidates : members;
  const inside = (pool ? [...pool.counts, pool.missing * shrink] : counts).map((rows, bin) =>
    members && !draft.gate ? rows : Math.round(rows * (shares[bin] ?? 0)),
  );
  const doors = allSpans.flatMap((span, bin) =>
    !curve || span === missingSpan ? doorOf(span, shares[bin] ?? 0) : [],
  );
  const opening = gatePaths(curve ? [curve, ...doors] : doors, membershipY);

  const priority = levels
    ? shares.map((share, bin) => (bin === pointedAt ? IN_FULL : Math.round(share)))
    : [];
  // Remembered by name, since each live frame brings its own copy of the histogram.
  const axis = useMemo(
    () => <Axis histogram={histogram} x={x} top={BASE} priority={priority} />,
    [feature.name, width, priority.join()],
  );
  const slots = levels ? pairs(histogram.edges.map(x)) : [];

  return (
    <>
      <svg width={width} height={HEIGHT} role="img" aria-label={`Histogram of ${feature.name}`}>
        <g opacity={opacity.toFixed(1)}>
          <path class="sy-gate" d={opening.fill} />
          <path class="sy-population" d={barsPath(allSpans, counts, y)} />
          <path class={pool ? "sy-members" : "sy-admitted"} d={barsPath(allSpans, inside, y)} />
          <path class="sy-gate-edge" d={opening.edge} />
        </g>
        {axis}
        {missing > 0 && (
          <g class="sy-axis">
            <line x1={width - 72} x2={width} y1={BASE + 0.5} y2={BASE + 0.5} />
            <text x={middle(missingSpan)} y={BASE + 14}>
              {percent(missing / (missing + sum(histogram.counts)))} missing
            </text>
          </g>
        )}
      </svg>
      {rule &&
        slots.map((span, bar) => (
          <Switch
            key={span[0]}
            row={row}
            rule={rule}
            bar={bar}
            span={span}
            onPoint={setPointedAt}
          />
        ))}
      {rule && missing > 0 && (
        <Switch
          row={row}
          rule={rule}
          bar={null}
          span={[width - 72, width]}
          onPoint={setPointedAt}
        />
      )}
      {notches &&
        SIDES.map((side) => {
          const movable =
            rule && notches.first <= notches.last && canMove(rule, condition?.locked, side);
          const handle = { feature, notches, gate, side, x, draft: movable ? draft : null };
          return (movable || gate?.[side]) && <Handle key={side} {...handle} />;
        })}
    </>
  );
}
