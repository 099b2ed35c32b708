/** Fills the time between a replay's frames. Shapes glide, and every figure stays a real one. */

import { scaleLinear } from "d3-scale";
import { useEffect, useState } from "preact/hooks";
import { interpolate } from "../parts/interpolate";
import type { Frame, Mark, Membership } from "../protocol";
import { type Moment, prefersReducedMotion } from "./playback";

/** A move of the fine-tuning glides for this share of its time, and then stands to be read. */
const GLIDING_SHARE = 0.4;

/** Returns the moment on its way from the frame before. One that is held is returned as it is. */
export function useGlide(moment: Moment | null): Moment | null {
  const [progress, setProgress] = useState<{ to: Frame; share: number } | null>(null);
  const to = moment?.frame;
  const from = to && moment.replay.frames[moment.replay.frames.indexOf(to) - 1];
  const lasts = from && !prefersReducedMotion() ? moment.lasts : 0;
  useEffect(() => {
    if (!to || !lasts) return;
    const [start, duration] = [
      performance.now(),
      lasts * (to.stage === "finish" ? GLIDING_SHARE : 1),
    ];
    let request = requestAnimationFrame(function tick() {
      const share = Math.min((performance.now() - start) / duration, 1);
      setProgress({ to, share });
      if (share < 1) request = requestAnimationFrame(tick);
    });
    return () => cancelAnimationFrame(request);
  }, [to, lasts]);
  if (!from || !lasts) return moment;
  const stops = moment.rule.rows.map((row) => row.stops);
  return { ...moment, frame: between(from, to, progress?.to === to ? progress.share : 0, stops) };
}

/** Returns the later frame, with its shapes only this share of the way from the earlier one's. */
export function between(from: Frame, to: Frame, share: number, stops: number[][]): Frame {
  const mixed = (early: number[] | null, late: number[]) =>
    late.map((value, index) => interpolate(early?.[index] ?? value, value)(share));
  const moved = (early: Mark | null, late: Mark | null) =>
    early && late ? { ...late, at: interpolate(early.at, late.at)(share) } : late;
  const memberships = to.memberships.map((late, row) => {
    const early = from.memberships[row];
    if (!early || !late) return late;
    const now = { lower: moved(early.lower, late.lower), upper: moved(early.upper, late.upper) };
    const [before, after] = [early, late].map((each) => slid(each, now, stops[row] ?? []));
    const missing = interpolate(early.missing, late.missing)(share);
    return { ...late, ...now, missing, values: after ? mixed(before ?? null, after) : null };
  });
  const flow = to.flow && mixed(from.flow, to.flow);
  return { ...to, memberships, flow, profile: mixed(from.profile, to.profile) };
}

/** Moves a soft curve along with its bounds. Two curves that only faded would show a step. */
function slid(own: Membership, now: Pick<Membership, "lower" | "upper">, stops: number[]) {
  const shifts = (["lower", "upper"] as const).flatMap((side) => {
    const [was, is] = [own[side], now[side]];
    return was && is ? [[is.at, is.at - was.at] as const] : [];
  });
  const [first, last = first] = shifts;
  if (!first || !last || own.values?.length !== stops.length) return own.values;
  const shift = scaleLinear([first[0], last[0]], [first[1], last[1]]).clamp(true);
  const height = scaleLinear(stops, own.values).clamp(true);
  return stops.map((stop) => height(stop - shift(stop)));
}
