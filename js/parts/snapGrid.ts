/** The round values that a bound snaps to. Each point is identified by its multiple of the step. */

import { format } from "d3-format";
import { dateText, timeText } from "../format";
import type { Histogram, Mark, Membership, Side, SnapGrid } from "../protocol";
import type { Scale } from "./geometry";

/** A mark on the grid, which is the one at `gridIndex` from its first. */
export interface GridMark extends Mark {
  gridIndex: number;
}

/** The number of the point at a place, with a fraction if that lies between two. */
export function gridPointAt({ step, offset }: SnapGrid, at: number): number {
  return Number(((at + offset) / step).toFixed(6));
}

export function markOf(
  { first, step, offset }: SnapGrid,
  histogram: Histogram,
  point: number,
): GridMark {
  // Rounded as the kernel rounds, so that both mean the same number.
  const value = Number((point * step).toPrecision(15));
  return { at: value - offset, value, text: textOf(value, histogram), gridIndex: point - first };
}

function textOf(value: number, { kind, labels, unit }: Histogram): string {
  if (kind === "levels") return labels[value] ?? "";
  if (kind === "date") return dateText(value);
  if (kind === "time") return timeText(value);
  // Years read badly with a thousands separator.
  return `${format(Math.abs(value) >= 10_000 ? ",.15~g" : ".15~g")(value)} ${unit}`.trim();
}

/** Whether a range runs up from its lower bound, around the ends of the axis, to its upper one. */
export function wraps(bounds: Pick<Membership, Side> | null): boolean {
  return Boolean(bounds?.lower && bounds.upper && bounds.lower.at > bounds.upper.at);
}

/** Where the lower bound has to lie, seen from the upper one. On a cycle it may be `anywhere`. */
export type Order = "below" | "above" | "anywhere";

/**
 * The point nearest to a wanted one that a bound can take, between the ends and the `other` bound.
 * Past its own end of the axis a side is open, which is null.
 */
export function reachable(
  { first, last }: SnapGrid,
  side: Side,
  wanted: number,
  other: number | null,
  order: Order = "below",
) {
  const isLeft =
    order === "anywhere" && other !== null
      ? wanted < other || (wanted === other && side === "lower")
      : (side === "lower") === (order !== "above");
  const least = isLeft ? first - 1 : Math.max(first, Math.floor(other ?? -Infinity) + 1);
  const most = isLeft ? Math.min(last, Math.ceil(other ?? Infinity) - 1) : last + 1;
  const kept = Math.max(least, Math.min(most, wanted));
  return kept < first || kept > last ? null : kept;
}

/** The point that a bound takes when it is dragged to a pixel. Off the axis it is open. */
export function pointNear(
  grid: SnapGrid,
  scale: Scale,
  pixel: number,
  side: Side,
  other: number | null,
  order?: Order,
) {
  const [place, [start = 0, end = 0]] = [scale.invert(pixel), scale.domain()];
  const inside = Math.round(gridPointAt(grid, place));
  const wanted = place <= start ? -Infinity : place >= end ? Infinity : inside;
  return reachable(grid, side, wanted, other, order);
}

/** How many of the wanted steps the bounds of a range can take together, and stay on the grid. */
export function shifted(grid: SnapGrid, points: Record<Side, number | null>, wanted: number) {
  const closed = Object.values(points).flatMap((at) => (at === null ? [] : [Math.round(at)]));
  if (closed.length === 0) return 0;
  const [back, on] = [grid.first - Math.min(...closed), grid.last - Math.max(...closed)];
  return Math.max(Math.min(back, 0), Math.min(Math.max(on, 0), wanted));
}

/** Returns the point that some steps lead to. A bound that can go no further stays where it is. */
export function stepped(
  grid: SnapGrid,
  side: Side,
  from: number | null,
  steps: number,
  other: number | null,
  order: Order = "below",
) {
  const { first, last } = grid;
  const start = from ?? (side === "lower" ? first - 1 : last + 1);
  const isBeyond = from !== null && (from < first || from > last);
  const next = (steps > 0 ? Math.floor : Math.ceil)(start) + steps;
  const wanted = next === other && order === "anywhere" ? next + Math.sign(steps) : next;
  // From beyond the axis, a step leads only back onto it.
  const isClamped = isBeyond && Number.isFinite(steps);
  const to = reachable(
    grid,
    side,
    isClamped ? Math.max(first, Math.min(last, wanted)) : wanted,
    other,
    order,
  );
  if (to === null) return isClamped ? from : null;
  return (to - start) * steps > 0 ? to : from;
}
