import { plural } from "../../format";
import { CommandButton } from "../../parts/CommandButton";
import { Icon } from "../../parts/Icon";
import { Popover } from "../../parts/Popover";
import type { Rule } from "../../protocol";
import { type Connection, useSession } from "../../state/connection";
import type { Playback } from "../../state/playback";
import { Export } from "./Export";
import { History } from "./History";
import { Options } from "./Options";

export function Toolbar({ playback, rule }: { playback: Playback; rule: Rule | undefined }) {
  const connection = useSession();
  const { table, results, status } = connection;
  const device = status.search?.device ?? results.device;
  const facts = [plural(table.rows, "row"), plural(table.features.length, "feature"), device];
  const news = headline(connection, playback);
  return (
    <div class="sy-header">
      <div class="sy-heading">
        <strong title={table.target.name}>{table.target.name}</strong>
        <span>{facts.filter(Boolean).join(" · ")}</span>
      </div>
      <div class="sy-news" role="status" title={news}>
        {news}
      </div>
      <div class="sy-toolbar">
        <CommandButton
          command={{ name: "find" }}
          name="Find more"
          hint="Search for one more rule, unlike those already here"
          look="outlined"
          disabled={status.busy}
        >
          <Icon name="find" /> Find more
        </CommandButton>
        <CommandButton
          command={{ name: "stop" }}
          name="Stop"
          hint="Stop searching and keep the finished rules"
          look="outlined"
          disabled={!status.busy && !playback.current}
        >
          <Icon name="stop" /> Stop
        </CommandButton>
        <CommandButton
          command={{ name: "undo" }}
          name="Undo"
          hint="Undo"
          disabled={!status.canUndo}
        >
          <Icon name="undo" />
        </CommandButton>
        <CommandButton
          command={{ name: "redo" }}
          name="Redo"
          hint="Redo"
          disabled={!status.canRedo}
        >
          <Icon name="redo" />
        </CommandButton>
        <Popover
          name="History"
          face="History"
          hint="Every step so far. Click one to go back to it."
        >
          {() => <History />}
        </Popover>
        <Popover
          name="Options"
          face="Options"
          hint="What later searches look for"
          disabled={status.closed}
        >
          {() => <Options />}
        </Popover>
        <Popover name="Export" face="Export" hint="Copy a rule as code, or download a report">
          {() => <Export rule={rule} />}
        </Popover>
      </div>
    </div>
  );
}

function headline({ status, unanswered }: Connection, playback: Playback): string {
  if (status.closed) return "This session is closed";
  if (unanswered) return "Waiting for the kernel, which is busy or gone";
  if (status.search?.phase === "loading") return "Loading the search…";
  if (status.search?.phase === "projecting") return `Preparing rule ${status.search.label}…`;
  if (status.search) return `Searching for rule ${status.search.label}…`;
  if (status.busy) return "Working…";
  if (playback.current) return "Replaying · click to skip";
  return status.stopped ? "Stopped" : "";
}
