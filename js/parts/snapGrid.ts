/** The round values that a bound snaps to, known by their numbers. */

import { format } from "d3-format";
import { dateText, timeText } from "../format";
import type { Histogram, Mark, SnapGrid } from "../protocol";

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
