/** The parts of a box that move several bounds at once: its inside, and its corners. */

import { cross } from "d3-array";
import { useRef } from "preact/hooks";
import { inPixels, type Scale, type Span } from "../../parts/geometry";
import { gridPointAt, markOf, pointNear, shifted, wraps } from "../../parts/snapGrid";
import { usePause } from "../../parts/usePause";
import type { Membership, Row, Rule, Side, SnapGrid } from "../../protocol";
import type { BoundMove, Draft } from "../../state/draft";
import { canMove, SIDES } from "../conditions/Caption";
import { SLACK_PIXELS } from "../conditions/Handle";
import type { Pair, Scales } from "./Cells";

interface Props {
  rule: Rule;
  pair: Pair<Row>;
  memberships: (Membership | null)[];
  scales: Scales;
  draft: Draft;
  moveAll(moves: BoundMove[]): void;
}

/** One axis of the box as it was when a gesture began. */
interface Extent {
  row: Row;
  grid: SnapGrid;
  scale: Scale;
  pixels: Record<Side, number>;
  points: Record<Side, number | null>;
  isFree: Record<Side, boolean>;
}

const ARROWS: Record<string, Pair<number>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1],
};
const LONG_STEP = 10;

export function Grips({ rule, pair, memberships, scales, draft, moveAll }: Props) {
  const drag = useRef<{ from: Pair<number>; extents: Extent[]; moved: boolean } | null>(null);
  const typed = useRef<{ steps: number[]; extents: Extent[] } | null>(null);
  const afterPause = usePause();
  if (memberships.some((each) => each?.isListed || each?.values?.length === 0 || wraps(each)))
    return null;
  const extents = pair.map((row, axis) =>
    extentOf(row, memberships[axis], scales[axis] as Scale, rule),
  );
  const [across, up] = extents as Pair<Extent>;
  const end = (finish: () => void) => {
    drag.current = typed.current = null;
    finish();
  };

  const dragged = (movesOf: (extent: Extent, travel: number, axis: number) => BoundMove[]) => ({
    onPointerDown({ button, clientX, clientY, pointerId, currentTarget }: PointerEvent) {
      if (button !== 0) return;
      afterPause(null);
      end(draft.commit);
      (currentTarget as Element).setPointerCapture(pointerId);
      drag.current = { from: [clientX, clientY], extents, moved: false };
    },
    onPointerMove({ clientX, clientY }: PointerEvent) {
      if (!drag.current) return;
      const travel = [clientX - drag.current.from[0], clientY - drag.current.from[1]];
      drag.current.moved ||= Math.hypot(...travel) >= SLACK_PIXELS;
      if (drag.current.moved)
        moveAll(drag.current.extents.flatMap((x, axis) => movesOf(x, travel[axis] ?? 0, axis)));
    },
    onPointerUp: () => end(draft.commit),
    onPointerCancel: () => end(draft.cancel),
    onKeyDown,
  });

  function onKeyDown(event: KeyboardEvent) {
    const arrow = ARROWS[event.key];
    if (arrow) {
      const { steps, extents: from } = typed.current ?? { steps: [0, 0], extents };
      const next = from.map((extent, axis) => {
        const step = (arrow[axis] ?? 0) * (event.shiftKey ? LONG_STEP : 1);
        return shifted(extent.grid, extent.points, (steps[axis] ?? 0) + step);
      });
      typed.current = { steps: next, extents: from };
      moveAll(from.flatMap((extent, axis) => shiftOf(extent, next[axis] ?? 0)));
      afterPause(() => end(draft.commit));
    } else if (event.key === "Enter") end(draft.commit);
    else if (event.key === "Escape") end(draft.cancel);
    else return;
    event.preventDefault();
  }

  const corners = cross(SIDES, SIDES).filter(([x, y]) => across.isFree[x] && up.isFree[y]);
  return (
    <>
      {extents.some((extent) => shiftOf(extent, 1).length + shiftOf(extent, -1).length > 0) && (
        <button
          type="button"
          class="sy-box-inside"
          aria-label={`Move the box of rule ${rule.label} with the arrow keys`}
          style={inPixels({
            left: across.pixels.lower,
            width: across.pixels.upper - across.pixels.lower,
            top: up.pixels.upper,
            height: up.pixels.lower - up.pixels.upper,
          })}
          onBlur={() => drag.current || end(draft.commit)}
          {...dragged((extent, travel) => shiftOf(extent, travel / pixelsPerStep(extent)))}
        />
      )}
      {corners.map((sides) => (
        <div
          key={sides.join()}
          class="sy-box-corner"
          tabIndex={-1}
          data-rising={sides[0] === sides[1]}
          style={inPixels({ left: across.pixels[sides[0]], top: up.pixels[sides[1]] })}
          {...dragged((extent, travel, axis) => stretchOf(extent, sides[axis] as Side, travel))}
        />
      ))}
    </>
  );
}

function extentOf(row: Row, now: Membership | null | undefined, scale: Scale, rule: Rule): Extent {
  const grid = row.feature.snapGrid as SnapGrid;
  const [start, end] = scale.range() as Span;
  const { lower = null, upper = null } = now ?? {};
  const isFree = (side: Side) =>
    grid.first <= grid.last && canMove(rule, row.condition?.locked, side);
  return {
    row,
    grid,
    scale,
    pixels: { lower: lower ? scale(lower.at) : start, upper: upper ? scale(upper.at) : end },
    points: {
      lower: lower && gridPointAt(grid, lower.at),
      upper: upper && gridPointAt(grid, upper.at),
    },
    isFree: { lower: isFree("lower"), upper: isFree("upper") },
  };
}

function pixelsPerStep({ scale, grid }: Extent): number {
  const [[start, end], [low, high]] = [scale.range() as Span, scale.domain() as Span];
  return ((end - start) * grid.step) / (high - low);
}

function moveOf({ row, grid }: Extent, side: Side, point: number | null): BoundMove {
  return { row, side, to: point === null ? null : markOf(grid, row.feature.histogram, point) };
}

/** Moves all bounds of one axis by some steps. The leading one goes first, so they never cross. */
function shiftOf(extent: Extent, wanted: number): BoundMove[] {
  const { grid, points, isFree } = extent;
  const steps = shifted(grid, points, Math.round(wanted));
  const sides = SIDES.filter((side) => points[side] !== null);
  if (steps === 0 || !sides.every((side) => isFree[side])) return [];
  const { lower, upper } = points;
  // A range narrower than a step would otherwise vanish as its bounds are rounded.
  const isNarrow = lower !== null && upper !== null && Math.round(lower) === Math.round(upper);
  return (steps > 0 ? sides.reverse() : sides).map((side) => {
    const point = Math.round(points[side] ?? 0) + steps + Number(isNarrow && side === "upper");
    return moveOf(extent, side, point > grid.last ? null : point);
  });
}

function stretchOf(extent: Extent, side: Side, travel: number): BoundMove[] {
  const { grid, scale, pixels, points } = extent;
  if (Math.abs(travel) < SLACK_PIXELS) return [];
  const other = points[side === "lower" ? "upper" : "lower"];
  const point = pointNear(grid, scale, pixels[side] + travel, side, other);
  return point === points[side] ? [] : [moveOf(extent, side, point)];
}
