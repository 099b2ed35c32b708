/** Keeps the analyst's work in the browser's tab, so that running a cell again loses nothing. */

import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Command, Origin, Work } from "../protocol";
import { useSession } from "./connection";
import { cellIds, notebookNames } from "./jupyter";
import type { Model } from "./model";
import { readShared, sharedName, useShared, writeShared } from "./shared";

export interface Place {
  origin: Origin;
  /** Two explorers are in one notebook if they have any of these names in common. */
  notebook: string[];
}

export interface Earlier extends Place {
  work: Work;
  /** The clicks that were still waiting for their turn, or for their search. */
  unfinished: Command[];
}

const PREFIX = "syflow-work-";
const LIVE = ["page", "live"] as const;
/** These clicks act on the history, the reserve or a running search, which a new run lacks. */
const UNREPEATABLE = ["undo", "redo", "travel", "recall", "confirm", "stop", "resample"];

/**
 * Returns the work of the earlier runs of an explorer's cell, the latest first. If a cell has been
 * deleted, or the host gives cells no ids, its work goes to an explorer of the same subject.
 * `cells` is null if the host does not list its cells, and `live` has the explorers that are in use.
 */
export function predecessors<T extends Place>(
  own: Place,
  all: T[],
  cells: string[] | null,
  live: string[],
): T[] {
  const { cell, position, subject, madeAt } = own.origin;
  const isMine = ({ origin }: T) => {
    if (cell !== null && origin.cell === cell) return origin.position === position;
    const hasNoCell = origin.cell === null || cells?.includes(origin.cell) === false;
    return hasNoCell && origin.subject === subject && !live.includes(origin.id);
  };
  return all
    .filter(({ notebook }) => notebook.some((name) => own.notebook.includes(name)))
    .filter((each) => each.origin.madeAt < madeAt && isMine(each))
    .sort((a, b) => b.origin.madeAt - a.origin.madeAt);
}

/** Returns the offers that have not been answered yet, and the two ways to answer one. */
export function useEarlier(model: Model, origin: Origin) {
  const [answers, setAnswers] = useShared(origin.id, "answers", 0);
  const [live] = useShared<string[]>(...LIVE, []);
  const own = { origin, notebook: notebookNames(model) };
  const all = useMemo(() => predecessors(own, stored(), cellIds(model), live), [answers, live]);
  const forget = (offer: Earlier) => {
    for (const each of all) if (isSameWork(each, offer)) discard(each);
    setAnswers(Math.random());
  };
  return {
    offers: all.filter((offer) => offer === all.find((each) => isSameWork(each, offer))),
    forget,
    /** Makes the work this explorer's own, so that at no moment is it kept nowhere. */
    adopt(offer: Earlier) {
      forget(offer);
      store({ ...offer, ...own });
    },
  };
}

/** Stores this explorer's work whenever it changes. */
export function useKeptWork(origin: Origin): void {
  const { model, results, exports, pending, kernelIsGone } = useSession();
  const name = sharedName(...LIVE);
  useEffect(() => {
    if (kernelIsGone) return;
    const live = () => readShared<string[]>(name) ?? [];
    writeShared(name, [...live(), origin.id]);
    return () => {
      const place = live().indexOf(origin.id);
      writeShared(name, [...live().slice(0, place), ...live().slice(place + 1)]);
    };
  }, [kernelIsGone]);

  // Exports follow the results. Until they have come, a finished click is not in the work yet.
  const isFresh = exports?.resultsRevision === results.revision;
  const clicks = useRef<Command[]>([]);
  const waiting = pending.filter(({ name }) => !UNREPEATABLE.includes(name));
  if (!kernelIsGone)
    clicks.current = [...new Set([...(isFresh ? [] : clicks.current), ...waiting])];
  const unfinished = clicks.current;
  const hasStored = useRef(false);

  useEffect(() => {
    const session = exports?.session.text;
    if (!session) return;
    const rules = results.rules.map(({ code }) => code);
    const untouched = { session, undone: null, options: [], question: [], rules, step: null };
    const work = exports.work ?? untouched;
    const own = { origin, notebook: notebookNames(model), work, unfinished };
    if (exports.work || unfinished.length > 0) hasStored.current = store(own);
    else if (hasStored.current) discard(own);
  }, [exports, JSON.stringify(unfinished)]);
}

function isSameWork(a: Earlier, b: Earlier): boolean {
  const [first, second] = [a, b].map(({ work, unfinished }) => JSON.stringify([work, unfinished]));
  return first === second;
}

// A sandboxed frame has no storage. The explorer works without.
function stored(): Earlier[] {
  try {
    const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
    const all = keys.map((key) => JSON.parse(sessionStorage.getItem(key) ?? "null"));
    return all.filter((each) => each?.notebook);
  } catch {
    return [];
  }
}

/** Returns whether the work was stored. If the storage is full, the oldest work makes room. */
function store(own: Earlier): boolean {
  const attempt = () => {
    try {
      sessionStorage.setItem(PREFIX + own.origin.id, JSON.stringify(own));
      return true;
    } catch {
      return false;
    }
  };
  if (attempt()) return true;
  const others = stored().filter(({ origin }) => origin.id !== own.origin.id);
  const evicted: Earlier[] = [];
  for (const each of others.sort((a, b) => a.origin.madeAt - b.origin.madeAt)) {
    discard(each);
    evicted.push(each);
    if (attempt()) return true;
  }
  for (const each of evicted) store(each); // This work is too large even alone.
  return false;
}

function discard({ origin }: Place): void {
  try {
    sessionStorage.removeItem(PREFIX + origin.id);
  } catch {}
}
