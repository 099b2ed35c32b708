/** Decides what the density and the conditions show: a replay, a live search or a finished rule. */

import type { Frame, Results, Row, Rule, Search } from "../protocol";
import type { Playback } from "./playback";

interface Subject {
  label: string;
  colour: string;
  rows: Row[];
  /** The tallest share that the density will reach, so that its axis can stand still. */
  peak: number;
}

export type Source = "replay" | "outdone" | "live" | "finishing";

export type Scene =
  | { kind: "empty"; rows: Row[] }
  | (Subject & { kind: "rule"; rule: Rule; justFinished: boolean })
  | (Subject & { kind: "annealing"; frame: Frame; source: Source });

export function chooseScene(
  results: Results,
  selected: string | null,
  playback: Playback,
  followed: Search | null,
): Scene {
  if (playback.current) return replayed(playback.current);
  if (followed?.live) {
    const { label, colour, phase, live } = followed;
    const source = phase === "finishing" ? "finishing" : "live";
    const peak = Math.max(...live.frame.density);
    return { kind: "annealing", label, colour, ...live, peak, source };
  }
  const rule = results.rules.find(({ label }) => label === selected) ?? results.rules[0];
  if (!rule) return { kind: "empty", rows: results.preview };
  return { kind: "rule", ...subjectOf(rule), rule, justFinished: false };
}

function subjectOf({ label, colour, rows, density }: Rule): Subject {
  return { label, colour, rows, peak: Math.max(...density) };
}

function replayed({ rule, replay, frame }: NonNullable<Playback["current"]>): Scene {
  const subject = subjectOf(rule);
  const peak = Math.max(subject.peak, ...replay.frames.map(({ density }) => Math.max(...density)));
  if (!frame) return { kind: "rule", ...subject, peak, rule, justFinished: true };
  const rows = rule.rows.map(({ feature, stops, condition }) => ({
    feature,
    stops,
    condition: replay.held.includes(feature.name) ? condition : null,
    members: null,
  }));
  const source = replay.outdone ? "outdone" : "replay";
  return { kind: "annealing", ...subject, rows, peak, frame, source };
}
