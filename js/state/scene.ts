/** Decides what the density and the conditions show: a replay, a live search or a finished rule. */

import type { Frame, Profile, Results, Row, Rule, Search } from "../protocol";
import type { Moment } from "./playback";

interface Subject {
  label: string;
  colour: string;
  rows: Row[];
  /** The profiles that the scene will pass through, so that a chart's axis can stand still. */
  path: Profile[];
}

export type Source = "replay" | "finish" | "live" | "finishing";

export type Scene =
  | { kind: "empty"; rows: Row[] }
  | (Subject & { kind: "rule"; rule: Rule; justFinished: boolean })
  | (Subject & { kind: "annealing"; frame: Frame; source: Source });

export function chooseScene(
  results: Results,
  rule: Rule | undefined,
  moment: Moment | null,
  followed: Search | null,
): Scene {
  if (moment) return replayed(moment);
  if (followed?.live) {
    const { label, colour, phase, live } = followed;
    const source = phase === "finishing" ? "finishing" : "live";
    return { kind: "annealing", label, colour, ...live, path: [], source };
  }
  if (!rule) return { kind: "empty", rows: results.preview };
  const { label, colour, rows } = rule;
  return { kind: "rule", label, colour, rows, path: [], rule, justFinished: false };
}

/** The rule that can be steered: one that is finished, and is not just passing in a replay. */
export function ruleAtRest(scene: Scene): Rule | null {
  return scene.kind === "rule" && !scene.justFinished ? scene.rule : null;
}

function replayed({ rule, replay, frame }: Moment): Scene {
  const path = [rule.own.profile, ...replay.frames.map(({ profile }) => profile)];
  const subject = { label: rule.label, colour: rule.colour, rows: rule.rows, path };
  if (!frame) return { kind: "rule", ...subject, rule, justFinished: true };
  const rows = rule.rows.map(({ feature, stops, condition }) => ({
    feature,
    stops,
    condition: replay.held.includes(feature.name) ? condition : null,
    members: null,
  }));
  const source = frame.stage === "finish" ? "finish" : "replay";
  return { kind: "annealing", ...subject, rows, frame, source };
}
