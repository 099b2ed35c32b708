/** The round values that a bound snaps to, known by their numbers. */

import { format } from "d3-format";
import type { Histogram, Mark, Notches } from "../protocol";

/** The number of the notch at a place, with a fraction if that lies between two. */
export function notchAt({ step, offset }: Notches, at: number): number {
  return Number(((at + offset) / step).toFixed(6));
}

export function markOf({ step, offset }: Notches, histogram: Histogram, notch: number): Mark {
  // Rounded as the kernel rounds, so that both mean the same number.
  const value = Number((notch * step).toPrecision(15));
  return { at: value - offset, value, text: textOf(value, histogram) };
}

function textOf(value: number, { kind, labels, unit }: Histogram): string {
  if (kind === "levels") return labels[value] ?? "";
  if (kind === "date") {
    const stamp = new Date(value).toISOString().replace("T", " ");
    return stamp.replace(/( 00:00:00\.000|\.000)?Z$/, "");
  }
  // Years read badly with a thousands separator.
  return `${format(Math.abs(value) >= 10_000 ? ",.15~g" : ".15~g")(value)} ${unit}`.trim();
}
