/** Lets the analyst play a finished rule's search again, slow it down, or hold it at any step. */

import { useEffect, useRef } from "preact/hooks";
import type { Replay, Rule } from "../protocol";
import { useSession } from "./connection";
import { type Moment, useSpeed } from "./playback";
import { useQuery } from "./queries";
import { useShared } from "./shared";

const ANNEALING_MS = 3000;
const MOVE_MS = 1500;

export interface Scrub {
  /** Null at the end of the track, where the finished rule is. */
  moment: Moment | null;
  index: number;
  playing: boolean;
  /** Shows a frame, and plays on from there or stays. */
  seek(index: number, playing?: boolean): void;
  leave(): void;
}

interface Place {
  subject: string;
  index: number;
  playing: boolean;
  /** The frames, if the page had them already. */
  replay?: Replay;
}

function subjectOf(rule: Rule | undefined): string {
  const names = rule?.rows.map(({ feature }) => feature.name);
  return JSON.stringify([rule?.label, rule?.code, rule?.objectives.at(-1), names]);
}

/** `takeOver` holds or continues an automatic replay, which may be of another rule. */
export function useScrub(rule: Rule | undefined) {
  const { table, status } = useSession();
  const [speed] = useSpeed();
  const length = rule?.objectives.length ?? 0;
  const subject = subjectOf(rule);
  const [place, setPlace] = useShared<Place | null>(table.id, "scrub", null);
  const own = place?.subject === subject ? place : null;
  // Only the part in which play was pressed advances the replay, or each part would add a step.
  const isPlayer = useRef(false);
  const index = own?.index ?? length;
  const question = rule && index < length && !own?.replay ? { label: rule.label } : null;
  const { answer, fresh } = useQuery("annealing", question, subject);
  const replay = own?.replay ?? (fresh ? answer : null);
  const frame = replay?.frames[index];
  const playing = Boolean(own?.playing) && index < length;
  const usual = frame?.stage === "finish" ? MOVE_MS : ANNEALING_MS / length;
  const lasts = playing ? usual / speed : 0;
  const leave = () => setPlace(null);
  const go = (to: Place) => {
    isPlayer.current = to.playing;
    setPlace(to);
  };

  useEffect(() => void (own || leave()), [subject]);
  useEffect(() => void (status.busy && leave()), [status.busy]);
  useEffect(() => {
    if (!isPlayer.current || !own || !playing || !frame) return;
    const timer = setTimeout(() => setPlace({ ...own, index: index + 1 }), lasts);
    return () => clearTimeout(timer);
  }, [playing, frame, speed]);

  const scrub: Scrub = {
    moment: rule && replay && frame ? { rule, replay, frame, lasts } : null,
    index,
    playing,
    seek: (to, plays = false) => go({ ...own, subject, index: to, playing: plays }),
    leave,
  };
  const takeOver = ({ rule, replay }: Moment, to: number, plays: boolean) => {
    const known = replay.frames.length > 0 ? replay : undefined;
    go({ subject: subjectOf(rule), index: to, playing: plays, replay: known });
  };
  return { scrub, takeOver };
}
