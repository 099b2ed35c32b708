import { plural } from "../../format";
import { CommandButton } from "../../parts/CommandButton";
import { Icon } from "../../parts/Icon";
import { Popover } from "../../parts/Popover";
import type { Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import type { Playback } from "../../state/playback";
import { Question } from "../question/Question";
import { Export } from "./Export";
import { Headline } from "./Headline";
import { History } from "./History";
import { Options } from "./Options";

interface Props {
  playback: Playback;
  rule: Rule | undefined;
}

export function Toolbar({ playback, rule }: Props) {
  const { isShared } = useSession();
  return (
    <div class="sy-header">
      <div class="sy-heading">
        <Question />
        <Headline playback={playback} />
      </div>
      {!isShared && <Controls playback={playback} rule={rule} />}
    </div>
  );
}

function Controls({ playback, rule }: Props) {
  const { results, status } = useSession();
  return (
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
        disabled={!(status.busy || status.task || playback.current || status.resampling?.running)}
      >
        <Icon name="stop" /> Stop
      </CommandButton>
      {results.reserve > 0 && (
        <Popover
          name="Confirm"
          face="Confirm"
          hint="Test the rules as they stand on the reserved rows"
          disabled={status.busy || status.closed || results.rules.length === 0}
        >
          {() => (
            <div class="sy-confirm">
              <p>
                Nobody has seen the {plural(results.reserve, "reserved row")}. They can test your
                rules only once, so first remove any rule that you will not report.
              </p>
              <CommandButton
                command={{ name: "confirm" }}
                name="Use the reserve"
                hint="Undo cannot make these rows unseen again"
                look="outlined"
              >
                Use the reserve
              </CommandButton>
            </div>
          )}
        </Popover>
      )}
      <CommandButton
        command={{ name: "undo" }}
        name="Undo"
        hint={status.search ? "Stop this search and undo it" : "Undo"}
        disabled={!status.canUndo}
      >
        <Icon name="undo" />
      </CommandButton>
      <CommandButton command={{ name: "redo" }} name="Redo" hint="Redo" disabled={!status.canRedo}>
        <Icon name="redo" />
      </CommandButton>
      <Popover name="History" face="History" hint="Every step so far. Click one to go back to it.">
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
      <Popover name="Export" face="Export" hint="Copy a rule as code, or download a page to share">
        {() => <Export rule={rule} />}
      </Popover>
    </div>
  );
}
