/** The outline of what a membership lets in: a curve along an axis, or a frame around one bar. */

import { curveLinear, curveMonotoneX, line } from "d3-shape";
import type { Membership } from "../protocol";
import type { Scale, Span } from "./geometry";
import { wraps } from "./snapGrid";

type Point = [x: number, membership: number];

export interface Outline {
  /** In pixels, from left to right. */
  points: Point[];
  soft: boolean;
}

export function curveOf(stops: number[], { values, lower, upper }: Membership, x: Scale): Outline {
  const [left, right] = x.range() as Span;
  if (!values && lower && upper && wraps({ lower, upper })) {
    const [start, end] = [boxOf([left, x(upper.at)], 1), boxOf([x(lower.at), right], 1)];
    return { points: [...start.slice(1), ...end.slice(0, 3)], soft: false };
  }
  if (!values) {
    const box = boxOf([lower ? x(lower.at) : left, upper ? x(upper.at) : right], 1);
    return { points: box.slice(lower ? 0 : 1, upper ? 4 : 3), soft: false };
  }
  const points = stops.map((stop, index): Point => [x(stop), values[index] ?? 0]);
  // Stops are sparse in the tails, so pin the curve to the bounds, where it is known to pass ½.
  const pins = [lower, upper].flatMap((mark): Point[] => (mark ? [[x(mark.at), 0.5]] : []));
  const clear = points.filter(([at]) => pins.every(([pin]) => Math.abs(at - pin) > 1));
  const inner = [...clear, ...pins].filter(([at]) => at > left && at < right);
  inner.sort(([a], [b]) => a - b);
  return { points: [[left, values[0] ?? 0], ...inner, [right, values.at(-1) ?? 0]], soft: true };
}

/** A frame just around a level's bar, as tall as that level's membership. */
export function levelOutline([left, right]: Span, membership: number): Outline[] {
  const margin = Math.min(6, (right - left) / 8);
  const points = boxOf([left - margin, right + margin], membership);
  return membership < 0.01 ? [] : [{ points, soft: false }];
}

/** The outline of bars that touch, as steps from each one's membership to the next one's. */
export function steppedOutline(spans: Span[], memberships: number[]): Outline {
  const points = spans.flatMap((span, bar) => boxOf(span, memberships[bar] ?? 0).slice(1, 3));
  return { points, soft: false };
}

function boxOf([left, right]: Span, height: number): Point[] {
  return [
    [left, 0],
    [left, height],
    [right, height],
    [right, 0],
  ];
}

export function heightAt({ points }: Outline, at: number): number {
  const next = points.findIndex(([x]) => x > at);
  const [before, after] = [points[next - 1], points[next]];
  if (!before || !after) return 0;
  const [[x0, y0], [x1, y1]] = [before, after];
  return y0 + ((y1 - y0) * (at - x0)) / (x1 - x0);
}

/** The SVG paths of the outlines, and of the area under them. */
export function outlinePaths(outlines: Outline[], y: Scale): { edge: string; fill: string } {
  const paths = outlines.map(({ points, soft }) => {
    const edge = line<Point>()
      .y(([, membership]) => y(membership))
      .curve(soft ? curveMonotoneX : curveLinear)
      .digits(1)(points);
    return { edge, fill: `${edge}V${y(0)}H${points[0]?.[0]}Z` };
  });
  return {
    edge: paths.map(({ edge }) => edge).join(""),
    fill: paths.map(({ fill }) => fill).join(""),
  };
}
