import { format } from "d3-format";

export const count = format(",d");
export const figure = format(".2f");

export function plural(n: number, noun: string): string {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** A whole percentage that never rounds some rows to none, or most rows to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return format(".0%")(share);
}

export function rowsOf(size: number, total: number): string {
  return `${plural(size, "row")} (${percent(size / total)})`;
}

/** What a step did to a rule set's code length. */
export function bitsChange(saved: number): string {
  return `${format(",.1f")(Math.abs(saved))} bits ${saved < 0 ? "lost" : "gained"}`;
}

export function pValue(p: number): string {
  return p < 0.001 ? "p < 0.001" : `p = ${format(".2~r")(p)}`;
}
