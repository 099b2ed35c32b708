import { useRef } from "preact/hooks";

const PAUSE_MS = 500;

/** Runs the latest task once the keys pause, so that a run of presses is one step to undo. */
export function usePause(): (task: (() => void) | null) => void {
  const timer = useRef(0);
  return (task) => {
    clearTimeout(timer.current);
    if (task) timer.current = setTimeout(task, PAUSE_MS);
  };
}
