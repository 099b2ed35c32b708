/** Takes the place of d3-interpolate in the bundle, with the three functions that a scale needs. */

export function interpolateNumber(from: number, to: number) {
  return (share: number) => from * (1 - share) + to * share;
}

export function interpolateRound(from: number, to: number) {
  return (share: number) => Math.round(interpolateNumber(from, to)(share));
}

export const interpolate = interpolateNumber;

/** Only diverging scales call this, and the explorer has none. */
export const piecewise = undefined;
