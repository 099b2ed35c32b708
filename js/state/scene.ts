/** Decides what the density and the conditions show: a replay, a live search or a finished rule. */

import { useEffect } from "preact/hooks";
import type { Frame, Profile, Results, Row, Rule, Search } from "../protocol";
import { useSession } from "./connection";
import { useGlide } from "./glide";
import { type Moment, type Playback, prefersReducedMotion, usePlayback } from "./playback";
import { type Scrub, useScrub } from "./scrub";
import { useShared } from "./shared";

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

export interface SceneControls {
  scene: Scene;
  playback: Playback;
  /** It is null while a search is shown live. */
  scrub: Scrub | null;
  choose(label: string): void;
}

export function useScene(): SceneControls {
  const { table, results, status, selected, select, post } = useSession();
  const rule = results.rules.find(({ label }) => label === selected) ?? results.rules[0];
  const [playback, { scrub, takeOver }] = [usePlayback(), useScrub(rule)];

  // A live search stays on show until the analyst looks at another rule.
  const [following, setFollowing] = useShared(table.id, "following", !prefersReducedMotion());
  useEffect(() => {
    if (!status.busy) setFollowing(!prefersReducedMotion());
  }, [status.busy]);

  // No later rule's replay interrupts one that the analyst has paused or is playing.
  useEffect(() => void (scrub.moment && playback.current && playback.skip()));

  const choose = (label: string) => {
    scrub.leave();
    setFollowing(label === status.search?.label);
    if (status.busy) post({ type: "follow", follows: label === status.search?.label });
    if (results.rules.some((each) => each.label === label)) select(label);
  };
  const { current } = playback;
  const automatic: Scrub | null = current && {
    moment: current,
    index: current.frame ? playback.index : current.rule.objectives.length,
    playing: current.frame !== null,
    leave: () => playback.skip(),
    seek(index, playing = false) {
      playback.skip();
      choose(current.rule.label);
      takeOver(current, index, playing);
    },
  };
  const followed = following ? status.search : null;
  const moment = useGlide(scrub.moment ?? current);
  return {
    scene: chooseScene(results, rule, moment, followed),
    playback,
    scrub: scrub.moment ? scrub : (automatic ?? (followed?.live ? null : scrub)),
    choose,
  };
}

function chooseScene(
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

/** Returns the rule that can be edited: a finished one that is not part of a replay. */
export function ruleAtRest(scene: Scene): Rule | null {
  return scene.kind === "rule" && !scene.justFinished ? scene.rule : null;
}

function replayed({ rule, replay, frame }: Moment): Scene {
  const shown = replay.frames.flatMap(({ profile, flow }) => (flow ? [profile, flow] : [profile]));
  const path = [rule.own.profile, ...shown];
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
