/** Draws a rule on a map. The box is soft while it anneals, and at rest it can be moved. */

import { cross, pairs, range } from "d3-array";
import { painted } from "../../parts/Badge";
import { axisScale, type Scale, type Span } from "../../parts/geometry";
import { placeLabels } from "../../parts/labels";
import { curveOf, heightAt } from "../../parts/outlines";
import { wraps } from "../../parts/snapGrid";
import type { Membership, Row } from "../../protocol";
import { useSession } from "../../state/connection";
import { useDrafts } from "../../state/draft";
import { ruleAtRest, type Scene } from "../../state/scene";
import { canMove, SIDES } from "../conditions/Caption";
import { Handle } from "../conditions/Handle";
import type { Pair, Scales } from "./Cells";
import { Grips } from "./Grips";

interface Props {
  scene: Scene;
  pair: Pair<Row>;
  scales: Scales;
}

/** A soft box is drawn where its memberships pass these levels, which close in as it sharpens. */
const SOFT_LEVELS = [0.1, 0.3, 0.7, 0.9];
const SAMPLES = 240;

export function Box({ scene, pair, scales }: Props) {
  const { status, isShared } = useSession();
  const rule = status.closed ? null : ruleAtRest(scene);
  const { drafts, moveAll } = useDrafts(pair, rule);
  const soft = scene.kind === "annealing" ? scene.frame.memberships : [];
  const memberships = pair.map(
    (row, axis) =>
      soft[scene.rows.indexOf(row)] ??
      drafts[axis]?.membership ??
      row.condition?.membership ??
      null,
  );
  const outline = (level: number) => pathOf(framesOf(pair, memberships, scales, level));
  const [first] = drafts;
  return (
    <>
      <svg class="sy-box" data-look={scene.kind} aria-hidden="true">
        {scene.kind === "annealing" &&
          SOFT_LEVELS.map((level) => <path key={level} class="sy-box-soft" d={outline(level)} />)}
        <path class="sy-box-halo" d={outline(0.5)} />
        <path d={outline(0.5)} />
      </svg>
      {rule && first && !isShared && (
        <Grips {...{ rule, pair, memberships, scales, moveAll }} draft={first} />
      )}
      {rule &&
        pair.flatMap(({ feature, condition }, axis) => {
          const [membership = null, { snapGrid }, x] = [memberships[axis], feature, scales[axis]];
          if (!snapGrid || !x || snapGrid.first > snapGrid.last || membership?.isListed) return [];
          const other = 1 - axis;
          const [along] = spansOf(pair[other] as Row, memberships[other], scales[other] as Scale);
          return SIDES.filter((side) => canMove(rule, condition?.locked, side)).map((side) => (
            <Handle
              key={`${axis} ${side}`}
              {...{ feature, snapGrid, membership, side, x }}
              draft={drafts[axis] ?? null}
              edge={{ along: along ?? [0, 0], isUpright: axis === 1 }}
            />
          ));
        })}
      {isShared && drafts.some(({ membership }) => membership) && (
        <button type="button" class="sy-button sy-small sy-map-reset" onClick={first?.cancel}>
          Put the box back
        </button>
      )}
    </>
  );
}

/** Outlines the other rules that use no third feature, since only those are boxes on this map. */
export function OtherBoxes({ scene, pair, scales }: Props) {
  const { results } = useSession();
  const names = pair.map(({ feature }) => feature.name);
  const frames = results.rules.flatMap(({ label, colour, rows }) => {
    const used = new Map(rows.flatMap((row) => (row.condition ? [[row.feature.name, row]] : [])));
    const isBox = [...used.keys()].every((name) => names.includes(name));
    if (!isBox || scene.kind !== "rule") return [];
    const memberships = names.map((name) => used.get(name)?.condition?.membership ?? null);
    const own = label === scene.label ? [] : framesOf(pair, memberships, scales);
    return own.map((frame) => ({ ...frame, label, colour }));
  });
  return (
    <g class="sy-box" data-look="other">
      {frames.map((frame) => (
        <path
          key={frame.label + pathOf([frame])}
          style={painted(frame.colour)}
          d={pathOf([frame])}
        />
      ))}
      {placeLabels(frames, scales[0].range()[1] ?? 0).map(({ label, colour, left, baseline }) => (
        <text
          key={`${left} ${baseline}`}
          class="sy-box-label sy-tinted"
          style={painted(colour)}
          x={left}
          y={baseline}
        >
          {label}
        </text>
      ))}
    </g>
  );
}

function framesOf(pair: Pair<Row>, memberships: (Membership | null)[], at: Scales, level = 0.5) {
  const wide = spansOf(pair[0], memberships[0], at[0], level);
  const tall = spansOf(pair[1], memberships[1], at[1], level);
  return cross(wide, tall, ([x0, x1], [y1, y0]) => ({ x0, x1, y0, y1 }));
}

function pathOf(frames: ReturnType<typeof framesOf>): string {
  return frames.map(({ x0, x1, y0, y1 }) => `M${x0},${y0}H${x1}V${y1}H${x0}Z`).join("");
}

/** The pixels in which a membership is at least `level`. Missing values have no place on a map. */
function spansOf(row: Row, membership: Membership | null | undefined, scale: Scale, level = 0.5) {
  const [start, end] = scale.range() as Span;
  const { histogram } = row.feature;
  if (!membership?.values) {
    const { lower = null, upper = null } = membership ?? {};
    const [from, to] = [lower ? scale(lower.at) : start, upper ? scale(upper.at) : end];
    const around: Span[] = [
      [start, to],
      [from, end],
    ];
    return wraps({ lower, upper }) ? around : [[from, to] as Span];
  }
  if (histogram.kind === "levels" || membership.isListed || membership.values.length === 0)
    return runsOf(histogram.edges.map(scale), membership.values, level);
  const curve = curveOf(row.stops, membership, axisScale(histogram, 0, SAMPLES));
  const edges = range(SAMPLES + 1).map((step) => start + ((end - start) * step) / SAMPLES);
  const heights = range(SAMPLES).map((step) => heightAt(curve, step + 0.5));
  return runsOf(edges, heights, level);
}

/** Joins the neighbouring bins whose values are at least `level`. */
function runsOf(edges: number[], values: number[], level: number): Span[] {
  const runs: Span[] = [];
  pairs(edges).forEach(([from, to], bin) => {
    if ((values[bin] ?? 0) < level) return;
    const last = runs.at(-1);
    if (last?.[1] === from) last[1] = to;
    else runs.push([from, to]);
  });
  return runs;
}
