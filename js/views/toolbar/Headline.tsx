/** Says what the session is doing or, when it is idle, how large its table is. */

import { useEffect, useState } from "preact/hooks";
import { plural } from "../../format";
import { type Connection, useSession } from "../../state/connection";
import { interruptKernel } from "../../state/jupyter";
import type { Playback } from "../../state/playback";

const STOP_PATIENCE_MS = 500;

export function Headline({ playback }: { playback: Playback }) {
  const connection = useSession();
  const { table, results, status } = connection;
  const device = status.search?.device ?? results.device;
  const { direction, positive } = results.options;
  const aim =
    direction !== "any" &&
    `seeking ${direction} ${positive === null ? "values" : `shares of ${positive}`}`;
  const facts = [
    plural(table.rows, "row"),
    plural(table.features.length + table.termColumns.length, "feature"),
    aim,
    device,
  ];
  const news = useUnheardStop() ?? activity(connection, playback);
  return (
    <>
      <span class="sy-news" role="status">
        {news}
      </span>
      {!news && <span>{facts.filter(Boolean).join(" · ")}</span>}
    </>
  );
}

/** A kernel hears no click while a cell runs. A cell that waits for the search is interrupted. */
function useUnheardStop(): string | null {
  const { model, status, isPending } = useSession();
  const [news, setNews] = useState<string | null>(null);
  const unheard = isPending({ name: "stop" }) && (status.busy || status.task !== null);
  useEffect(() => {
    if (!unheard) return setNews(null);
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const { awaited } = model.get("_status");
      setNews(awaited ? "To stop, interrupt the running cell" : "Stop waits for the running cell");
      if (awaited && (await interruptKernel(model)) && isCurrent) setNews("Interrupting the cell…");
    }, STOP_PATIENCE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [unheard]);
  return news;
}

function activity(connection: Connection, playback: Playback): string {
  const { status, kernelIsGone, unanswered, pending } = connection;
  if (kernelIsGone) return "The kernel is gone";
  if (status.closed) return "This session is closed";
  if (status.awaited && pending.length > 0) return "Your click waits for the running cell";
  if (unanswered && (status.busy || pending.length > 0)) return "Waiting for the kernel";
  if (status.search?.phase === "loading") return "Loading the search…";
  if (status.search?.phase === "projecting") return `Preparing rule ${status.search.label}…`;
  if (status.search) return `Searching for rule ${status.search.label}…`;
  if (status.task === "frontier") return "Searching all sizes…";
  if (status.task) return `Writing the ${status.task}…`;
  if (status.busy) return "Working…";
  if (playback.current) return "Replaying · click to skip";
  if (status.stopped) return "Stopped";
  return status.setAside > 0
    ? `${plural(status.setAside, "undone step")} set aside in History`
    : "";
}
