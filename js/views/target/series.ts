import { cumsum, sum } from "d3-array";
import type { Histogram, Mark, Profile, Target } from "../../protocol";

/** Some rows to draw: the ones in question, the grey ones behind them, or another rule's. */
export interface Series {
  name: string;
  colour: string | null;
  /** A null median is not known exactly, and a flow has none at all. */
  group: { profile: Profile; median?: Mark | null };
  role: "subject" | "backdrop" | "rival";
}

/** A series on one axis: its share in each bar, or up to each bar's end. */
export interface Layer extends Series {
  shares: number[];
}

export function sharesOn(target: Target, axis: Histogram, profile: Profile): number[] {
  const start = axis === target.linear ? 0 : target.linear.counts.length;
  const counts = profile.slice(start, start + axis.counts.length);
  const total = sum(counts) || 1;
  return counts.map((rows) => rows / total);
}

export function accumulated(shares: number[]): number[] {
  return [...cumsum(shares)];
}
