/** Lets the analyst play a finished rule's annealing again, or hold it at any step. */

import { useEffect, useState } from "preact/hooks";
import type { Rule } from "../protocol";
import type { Model } from "./connection";
import type { Moment } from "./playback";
import { useQuery } from "./queries";

const PLAY_MS = 3000;

export interface Scrub {
  /** Null at the end of the track, where the finished rule is. */
  moment: Moment | null;
  index: number;
  playing: boolean;
  seek(index: number): void;
  togglePlay(): void;
  leave(): void;
}

export function useScrub(model: Model, rule: Rule | undefined): Scrub {
  const length = rule?.objectives.length ?? 0;
  const names = rule?.rows.map(({ feature }) => feature.name);
  const subject = JSON.stringify([rule?.label, rule?.code, rule?.objectives.at(-1), names]);
  const [place, setPlace] = useState({ subject, index: length, playing: false });
  const index = place.subject === subject ? place.index : length;
  const question = rule && index < length ? { label: rule.label } : null;
  const { answer: replay, fresh } = useQuery(model, "annealing", question, subject);
  const playing = place.playing && index < length;
  const seek = (to: number) => setPlace({ subject, index: to, playing: false });
  const leave = () => seek(length);

  useEffect(leave, [subject]);
  useEffect(() => {
    if (!playing || !fresh) return;
    const advance = () => setPlace((old) => ({ ...old, index: old.index + 1 }));
    const timer = setInterval(advance, PLAY_MS / length);
    return () => clearInterval(timer);
  }, [playing, fresh, length]);

  const frame = fresh ? replay?.frames[index] : null;
  return {
    moment: rule && replay && frame ? { rule, replay, frame } : null,
    index,
    playing,
    seek,
    leave,
    togglePlay: () => setPlace({ subject, index: index < length ? index : 0, playing: !playing }),
  };
}
