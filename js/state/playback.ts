/** Paces the kept frames of searches that were too quick to watch. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Frame, Replay, Rule } from "../protocol";
import { useSession } from "./connection";
import { readShared, sharedName, useShared, writeShared } from "./shared";

const ANNEALING_MS = 1200;
const MOVE_MS = 450;
const FINISH_MS = 600;

export const SPEEDS = new Map([
  [1, "1×"],
  [1 / 2, "½×"],
  [1 / 4, "¼×"],
  [1 / 8, "⅛×"],
]);

/** The speed of replays, which all explorers on a page share. */
export function useSpeed() {
  return useShared("page", "speed", 1);
}

/** One instant of a replay. Its frame is null while the finished rule is held in view. */
export interface Moment {
  rule: Rule;
  replay: Replay;
  frame: Frame | null;
  /** The milliseconds for which the frame is on show. It is 0 if the replay is held there. */
  lasts: number;
}

export interface Playback {
  current: Moment | null;
  /** The position of the current frame. */
  index: number;
  /** The labels of the rules whose turn is still to come. */
  waiting: string[];
  /** Ends all replays, unless the `click` was on their own controls. */
  skip(click?: Event): void;
}

export function prefersReducedMotion(): boolean {
  return matchMedia("(prefers-reduced-motion: reduce)").matches;
}

export function usePlayback(): Playback {
  const { table, results, post } = useSession();
  const [watchedUpTo, setWatchedUpTo] = useShared(table.id, "watched", 0);
  const [position, setPosition] = useState({ id: 0, index: 0 });
  const queue = results.rules
    .flatMap((rule) => (rule.replay ? [{ rule, replay: rule.replay }] : []))
    .filter(({ replay }) => replay.id > watchedUpTo)
    .sort((a, b) => a.replay.id - b.replay.id);

  const finish = (ids: number[]) => {
    if (ids.length === 0) return;
    setWatchedUpTo(Math.max(...ids));
    post({ type: "watched", replays: ids });
  };
  const latestFinish = useRef(finish);
  latestFinish.current = finish;

  const [speed] = useSpeed();
  const motionless = prefersReducedMotion();
  const [first, ...later] = queue;
  const id = first?.replay.id;
  const frames = first?.replay.frames ?? [];
  const length = frames.length;
  const moves = frames.filter(({ stage }) => stage === "finish").length;

  useEffect(() => {
    if (id === undefined) return;
    if (motionless) return latestFinish.current([id]);
    const annealing = length > 0 ? ANNEALING_MS : 0;
    const duration = annealing + MOVE_MS * moves;
    // The first part to be drawn starts the clock for all parts.
    const clock = sharedName(table.id, `replay-${id}`);
    let request = requestAnimationFrame(function tick(now) {
      if (readShared(clock) === undefined) writeShared(clock, now);
      const elapsed = speed * Math.max(now - (readShared<number>(clock) ?? now), 0);
      if (elapsed >= duration + FINISH_MS) return latestFinish.current([id]);
      const index =
        elapsed < annealing
          ? Math.floor(((length - moves) * elapsed) / annealing)
          : Math.min(length, length - moves + Math.floor((elapsed - annealing) / MOVE_MS));
      setPosition((old) => (old.id === id && old.index === index ? old : { id, index }));
      request = requestAnimationFrame(tick);
    });
    return () => cancelAnimationFrame(request);
  }, [id, length, moves, motionless, speed]);

  const skip = (click?: Event) => {
    const isOnControls = (click?.target as Element | undefined)?.closest(".sy-scrub");
    if (!isOnControls) finish(queue.map(({ replay }) => replay.id));
  };
  if (!first || motionless) return { current: null, index: 0, waiting: [], skip };
  const index = position.id === id ? position.index : 0;
  const usual = index < length - moves ? ANNEALING_MS / (length - moves) : MOVE_MS;
  const current = { ...first, frame: frames[index] ?? null, lasts: usual / speed };
  return { current, index, waiting: later.map(({ rule }) => rule.label), skip };
}
