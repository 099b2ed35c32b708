/** The shapes that every histogram is drawn from. */

import { pairs } from "d3-array";
import { type ScaleLinear, scaleLinear } from "d3-scale";
import type { Histogram } from "../protocol";

export type Scale = ScaleLinear<number, number>;
export type Span = [left: number, right: number];

/** The bar that pools the rare levels, if there is one. */
export function pooledBar({ kind, tails, counts }: Histogram): number | undefined {
  return kind === "levels" && tails[1] ? counts.length - 1 : undefined;
}

export function axisScale({ edges }: Histogram, left: number, right: number): Scale {
  return scaleLinear([edges[0] ?? 0, edges.at(-1) ?? 1], [left, right]).clamp(true);
}

/**
 * Returns each bin's extent in pixels. Numeric bins touch, and levels are at most `widest` wide.
 */
export function barSpans({ kind, edges }: Histogram, x: Scale, widest: number): Span[] {
  return pairs(edges.map(x)).map(([left, right]) => {
    const room = right - left;
    const width = kind === "levels" ? Math.min(room * 0.8, widest) : room - Math.min(1, room / 5);
    return [left + (room - width) / 2, right - (room - width) / 2];
  });
}

/** Returns one SVG path for all bars. A bin with any rows is at least one pixel tall. */
export function barsPath(spans: Span[], values: number[], y: Scale): string {
  const base = y(0);
  return spans
    .map(([left, right], bin) => {
      const value = values[bin] ?? 0;
      const top = snap(Math.min(y(value), base - 1));
      return value > 0 ? `M${snap(left)},${base}V${top}H${snap(right)}V${base}Z` : "";
    })
    .join("");
}

/** Rounds to a quarter of a pixel. Printing and parsing long decimals would dominate a frame. */
export function snap(pixels: number): number {
  return Math.round(4 * pixels) / 4;
}

/** Turns lengths into an element's style. */
export function inPixels(lengths: Record<string, number | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(lengths).map(([name, at]) => [name, `${at}px`]));
}

export function middle([left, right]: Span): number {
  return (left + right) / 2;
}

/** Estimates a text's width in the charts' small type, without a layout pass. */
export const CHARACTER_WIDTH = 6.2;

export function textWidth(text: string): number {
  return text.length * CHARACTER_WIDTH;
}

/** The centre for a label that wants to be at `x`, moved just enough to lie within `span`. */
export function keepInside(x: number, text: string, [left, right]: Span): number {
  const half = textWidth(text) / 2;
  return Math.max(left + half, Math.min(right - half, x));
}
