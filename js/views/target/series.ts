import { cumsum, sum } from "d3-array";
import type { ComponentChildren } from "preact";
import type { Group, Histogram, Profile, SingleTarget } from "../../protocol";

/** Some rows to draw: the ones in question, the grey ones behind them, or another rule's. */
export interface Series {
  name: string;
  colour: string | null;
  /** A null median is not known exactly, and a flow has none at all. */
  group: Pick<Group, "profile"> & Partial<Group>;
  /** The rule that these rows belong to, or null for all rows. Other groups have none. */
  label?: string | null;
  role: "subject" | "backdrop" | "rival";
}

/** Whether images are to be drawn from the flows of the series. A search or a replay defers it. */
export type Drawing = "off" | "later" | "now";

export interface ChartProps<Target> {
  target: Target;
  series: Series[];
  flow?: Profile | null;
  /** Other profiles that the chart should have room for. */
  path?: Profile[];
  drawing?: Drawing;
  description: string;
  /** Stands above the chart, in place of what its heights mean. */
  heading?: ComponentChildren;
  /** More switches, to stand beside the chart's own. */
  children?: ComponentChildren;
}

/** A series on one axis: its share in each bar, or up to each bar's end. */
export interface Layer extends Series {
  shares: number[];
}

export function sharesOn(target: SingleTarget, axis: Histogram, profile: Profile): number[] {
  const start = axis === target.linear ? 0 : target.linear.counts.length;
  return normalised(profile.slice(start, start + axis.counts.length));
}

/** How long a profile is, or each half of a twin one. */
export function profileLength({ linear, log, quantiles }: SingleTarget): number {
  return linear.counts.length + (log?.counts.length ?? 0) + quantiles.length;
}

export function isTwin(target: SingleTarget, profile: Profile): boolean {
  return profile.length > profileLength(target);
}

export function half(target: SingleTarget, profile: Profile, which: 0 | 1): Profile {
  const length = profileLength(target);
  return profile.slice(which * length, (which + 1) * length);
}

export function halfOf(
  target: SingleTarget,
  group: Series["group"],
  which: 0 | 1,
): Series["group"] {
  const median = which === 1 && "twinMedian" in group ? group.twinMedian : group.median;
  return { profile: half(target, group.profile, which), median };
}

export function normalised(counts: number[]): number[] {
  const total = sum(counts) || 1;
  return counts.map((rows) => rows / total);
}

export function accumulated(shares: number[]): number[] {
  return [...cumsum(shares)];
}
