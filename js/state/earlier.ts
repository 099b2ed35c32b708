/** Keeps steered sessions in the browser's tab, so that running a cell again loses nothing. */

import { useEffect, useState } from "preact/hooks";
import { useSession } from "./connection";
import { useShared } from "./shared";

export interface Earlier {
  explorerId: string;
  rules: string[];
  session: string;
}

const MOST_KEPT = 5;

/** The latest steered session on this target whose explorer has gone, and a way to forget it. */
export function useEarlier(): [Earlier | null, () => void] {
  const { table, results, exports } = useSession();
  const key = `syflow-sessions-${table.targetDigest}`;
  const [offer] = useState(() => stored(key).find((each) => isGone(each, table.id)));
  const [answered, setAnswered] = useShared(table.id, "answered", false);

  useEffect(() => {
    if (exports?.resultsRevision !== results.revision || !exports.session.text) return;
    const rules = results.rules.map(({ code }) => code);
    const own = { explorerId: table.id, rules, session: exports.session.text };
    const others = stored(key).filter(({ explorerId }) => explorerId !== table.id);
    store(key, exports.edited ? [own, ...others] : others);
  }, [exports, results]);

  const forget = () => {
    setAnswered(true);
    store(
      key,
      stored(key).filter(({ explorerId }) => explorerId !== offer?.explorerId),
    );
  };
  const isNews = offer && !answered && offer.session !== exports?.session.text;
  return [isNews ? offer : null, forget];
}

function isGone({ explorerId }: Earlier, ownId: string): boolean {
  const live = `[data-explorer="${explorerId}"][data-kernel-gone="false"]`;
  return explorerId !== ownId && !document.querySelector(live);
}

// A sandboxed frame has no storage, and a full one takes no more. The explorer works without.
function stored(key: string): Earlier[] {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? "[]");
  } catch {
    return [];
  }
}

function store(key: string, sessions: Earlier[]): void {
  try {
    sessionStorage.setItem(key, JSON.stringify(sessions.slice(0, MOST_KEPT)));
  } catch {}
}
