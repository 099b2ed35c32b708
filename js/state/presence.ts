/** Searches pause once their explorer has been cleared away, and go on when it shows again. */

import { useEffect } from "preact/hooks";
import { useSession } from "./connection";
import { isConnected } from "./jupyter";
import { readShared, sharedName, writeShared } from "./shared";

// A cell that is moved takes its output off the page for a moment.
const GRACE_MS = 1000;

export function usePresence(): void {
  const { model, table, status, post } = useSession();

  useEffect(() => {
    if (status.paused) post({ type: "pause", paused: false });
  }, [status.paused, status.revision]);

  useEffect(() => {
    const name = sharedName(table.id, "views");
    const count = (more: number) => writeShared(name, (readShared<number>(name) ?? 0) + more);
    count(1);
    return () => {
      count(-1);
      setTimeout(() => {
        // A notebook whose tab is closed goes on working, as its cells do.
        if (readShared(name) === 0 && model.get("_status").busy && isConnected(model)) {
          post({ type: "pause", paused: true });
        }
      }, GRACE_MS);
    };
  }, [model]);
}
