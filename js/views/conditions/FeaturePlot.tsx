/** Draws one feature's histogram, with the rule's membership function over it. */

import { max, pairs, sum } from "d3-array";
import { scaleLinear } from "d3-scale";
import { useMemo, useState } from "preact/hooks";
import { percent } from "../../format";
import { Axis, IN_FULL, Pooled } from "../../parts/Axis";
import { axisScale, barSpans, barsPath, middle, pooledBar, type Span } from "../../parts/geometry";
import {
  curveOf,
  heightAt,
  levelOutline,
  outlinePaths,
  steppedOutline,
} from "../../parts/outlines";
import { useSize } from "../../parts/useSize";
import type { Band, Membership, Row, Rule } from "../../protocol";
import type { Draft } from "../../state/draft";
import { canMove, SIDES } from "./Caption";
import { Handle } from "./Handle";
import { Switch } from "./Switch";

const [TOP, BASE, HEIGHT] = [4, 42, 60];
const HEADROOM = 5;
const MISSING_WIDTH = 88;
const WIDEST_LEVEL = 72;
const BAND_MARGIN = 2; // So that a bound that never moved still shows.
const membershipY = scaleLinear([0, 1], [BASE, TOP]);

interface Props {
  row: Row;
  membership: Membership | null;
  opacity: number;
  /** The rule that a drag or a click would change, if one is at rest. */
  rule: Rule | null;
  draft: Draft;
  bands: Band[];
}

export function FeaturePlot(props: Props) {
  const [ref, { width }] = useSize();
  return (
    <div class="sy-plot" ref={ref}>
      {width > 0 && <Plot {...props} width={width} />}
    </div>
  );
}

function Plot({ row, membership, opacity, rule, draft, bands, width }: Props & { width: number }) {
  const { feature, members, condition } = row;
  const { histogram, missing, snapGrid } = feature;
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const levels = histogram.kind === "levels";
  const x = axisScale(histogram, 0, width - (missing > 0 ? MISSING_WIDTH : 0));
  const pooled = pooledBar(histogram);
  const tallest = max(histogram.counts.slice(0, pooled)) || max(histogram.counts) || 1;
  const y = scaleLinear([0, tallest], [BASE, TOP + HEADROOM]);
  // Missing values and pooled levels may dwarf every bin, so their bars shrink and are drawn broken.
  const whole = [...histogram.counts, missing];
  const shrinks = whole.map((rows) => Math.min(1, tallest / rows));
  const shrunk = (all: number[]) => all.map((rows, bin) => rows * (shrinks[bin] ?? 1));
  const spans = barSpans(histogram, x, WIDEST_LEVEL);
  const missingSpan: Span = [width - 47, width - 25];

  const barAreas = pairs(histogram.edges.map(x));
  const curve =
    !membership || (levels && membership.values)
      ? null
      : membership.isListed && membership.values
        ? steppedOutline(barAreas, membership.values)
        : curveOf(row.stops, membership, x);
  const admitted = curve ? spans.map((span) => heightAt(curve, middle(span))) : membership?.values;
  const allSpans = [...spans, missingSpan];
  const counts = shrunk(whole);
  const shares = [
    ...(admitted ?? spans.map(() => 0)),
    missing > 0 ? (membership?.missing ?? 0) : 0,
  ];
  const pool = draft.membership ? draft.candidates : members;
  const inside = (pool ? shrunk([...pool.counts, pool.missing]) : counts).map((rows, bin) =>
    members && !draft.membership ? rows : Math.round(rows * (shares[bin] ?? 0)),
  );
  const levelOutlines = allSpans.flatMap((span, bin) =>
    !curve || span === missingSpan ? levelOutline(span, shares[bin] ?? 0) : [],
  );
  const opening = outlinePaths(curve ? [curve, ...levelOutlines] : levelOutlines, membershipY);

  const priority = levels
    ? shares.map((share, bin) => (bin === pointedAt ? IN_FULL : Math.round(share)))
    : [];
  // The axis is memoised by the feature's name, since each live frame brings a new histogram
  // object.
  const axis = useMemo(
    () => <Axis histogram={histogram} x={x} top={BASE} priority={priority} />,
    [feature.name, width, priority.join()],
  );

  return (
    <>
      <svg width={width} height={HEIGHT} role="img" aria-label={`Histogram of ${feature.name}`}>
        <g opacity={opacity.toFixed(1)}>
          <path class="sy-membership" d={opening.fill} />
          <path class="sy-population" d={barsPath(allSpans, counts, y)} />
          <g class={draft.membership ? undefined : "sy-at-rest-only"}>
            <path class={pool ? "sy-members" : "sy-admitted"} d={barsPath(allSpans, inside, y)} />
          </g>
          <path class="sy-membership-edge" d={opening.edge} />
        </g>
        <Pooled histogram={histogram} spans={spans} top={TOP} base={BASE} />
        {allSpans.map(
          ([left, right], bin) =>
            shrinks[bin] !== 1 && (
              <path
                key={left}
                class="sy-break"
                d={`M${left},${TOP + 20}l${right - left},-6m0,4l${left - right},6`}
              />
            ),
        )}
        {bands.map(({ side, low, high }) => {
          const [from = 0, to = 0] = [low.at, high.at].map(x.copy().clamp(true));
          return (
            <rect
              key={side}
              class="sy-band"
              x={from - BAND_MARGIN}
              width={to - from + 2 * BAND_MARGIN}
              y={1}
              height={BASE - 1}
              rx={2}
            />
          );
        })}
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
        levels &&
        barAreas.map((span, bar) => (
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
      {snapGrid &&
        !membership?.isListed &&
        SIDES.map((side) => {
          const movable =
            rule && snapGrid.first <= snapGrid.last && canMove(rule, condition?.locked, side);
          const handle = { feature, snapGrid, membership, side, x, draft: movable ? draft : null };
          return (movable || membership?.[side]) && <Handle key={side} {...handle} />;
        })}
    </>
  );
}
