import { cumsum, sum } from "d3-array";
import type { ComponentChildren } from "preact";
import type { Exact, Group, Histogram, Panel, Profile, SingleTarget } from "../../protocol";

/** The target of some rows. Only those that the kernel has measured have more than a profile. */
export type Rows = Pick<Group, "profile"> & Partial<Group>;

/** A group of rows to draw: the selected rule's, a grey backdrop, or another rule's. */
export interface Series {
  name: string;
  colour: string | null;
  group: Rows;
  /** A sketch is drawn from the page's own sums, so no figure is printed for it. */
  isSketch?: boolean;
  /** The rule that these rows belong to, or null for all rows. Other groups have none. */
  label?: string | null;
  role: "subject" | "backdrop" | "rival";
  /** Whether this is the control, of two arms that share a colour. */
  isControl?: boolean;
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
  /** Whether bars can be picked, to ask which rows end up in them. */
  canAsk?: boolean;
  description: string;
  /** A heading that replaces the description of the vertical axis. */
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

/** Returns the length of a profile, or of each half of a twin profile. */
function profileLength(target: Panel): number {
  if (target.kind === "rates") return 2;
  if (target.kind === "survival") return 2 * target.steps.edges.length;
  if (target.kind === "trend") return 3 * target.bins + 3;
  return target.linear.counts.length + (target.log?.counts.length ?? 0);
}

export function isTwin(target: Panel, profile: Profile): boolean {
  return profile.length > profileLength(target);
}

/** Returns half of a twin profile, clipped at 0, since a regression can expect a negative count. */
export function half(target: Panel, profile: Profile, which: 0 | 1): Profile {
  const length = profileLength(target);
  return profile.slice(which * length, (which + 1) * length).map((each) => Math.max(each, 0));
}

export function halfOf(target: Panel, group: Rows, which: 0 | 1): Rows {
  const { median, survival }: Partial<Exact> =
    which === 0 ? group : (group.twin ?? { median: group.median && null });
  return { profile: half(target, group.profile, which), median, survival };
}

export function normalised(counts: number[]): number[] {
  const total = sum(counts) || 1;
  return counts.map((rows) => rows / total);
}

export function accumulated(shares: number[]): number[] {
  return [...cumsum(shares)];
}

const RARE_SHARE = 0.1;

/** Returns the rarer of two classes, if its bars would be too small to read beside the other's. */
export function rareClass({ kind, counts }: Histogram): number | null {
  const place = normalised(counts).findIndex((share) => share < RARE_SHARE);
  return kind === "levels" && counts.length === 2 && place >= 0 ? place : null;
}
