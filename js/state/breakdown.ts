/** Splits a change into each part's mix and rate, as `stats/decomposition.py` does. */

import { sum, transpose } from "d3-array";
import type { Sums } from "../protocol";

const NONE: Sums = [0, 0, 0, 0];

export function added(all: Sums[]): Sums {
  return NONE.map((_, place) => sum(all, (each) => each[place])) as Sums;
}

/** From the parts of each bin, those of all the bins together. */
export function byPart(bins: Sums[][]): Sums[] {
  return transpose<Sums>(bins).map(added);
}

function less(first: Sums, second: Sums = NONE): Sums {
  return first.map((each, place) => each - (second[place] ?? 0)) as Sums;
}

/** The parts, once the rule at `place` has taken its rows from the later rules and the rest. */
export function withMoved(place: number, inside: Sums[], all: Sums[]): Sums[] {
  return all.map((part, index) => {
    if (index === place) return added(inside.slice(place));
    return index < place ? part : less(part, inside[index]);
  });
}

export function endsOf([e0, v0, e1, v1]: Sums, isTotal: boolean): [number, number] {
  return isTotal ? [v0, v1] : [v0 / e0, v1 / e1];
}

export function breakdown(parts: Sums[], isTotal: boolean): { mix: number; rate: number }[] {
  const [all0, , all1] = added(parts);
  // Rows that are there in only one period have that period's figure in both.
  const both = ([a, b]: [number, number], [e0, , e1]: Sums): [number, number] => {
    const [has0, has1] = [e0 > 1e-9 * all0, e1 > 1e-9 * all1];
    return [has0 ? a : has1 ? b : 0, has1 ? b : has0 ? a : 0];
  };
  const rates = (sums: Sums) => both(endsOf(sums, false), sums);
  let weight = 1;
  return parts.map((own, place) => {
    const whole = added(parts.slice(place));
    const [[r0, r1], [rest0, rest1]] = [rates(own), rates(less(whole, own))];
    const [e0, , e1] = own;
    if (isTotal) return { mix: ((e1 - e0) * (r0 + r1)) / 2, rate: ((e0 + e1) / 2) * (r1 - r0) };
    const [s0, s1] = both([e0 / whole[0], e1 / whole[2]], whole);
    const mix = (weight * (s1 - s0) * (r0 + r1 - rest0 - rest1)) / 2;
    const rate = ((weight * (s0 + s1)) / 2) * (r1 - r0);
    weight *= 1 - (s0 + s1) / 2;
    return { mix, rate };
  });
}
