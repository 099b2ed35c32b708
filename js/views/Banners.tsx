/** What concerns the whole explorer, shown across its top. */

import { plural } from "../format";
import { Button } from "../parts/Button";
import { Dismiss, Notice } from "../parts/Notice";
import { PartContext, useSession } from "../state/connection";
import { useEarlier } from "../state/earlier";
import { Replies } from "./Replies";

export function Banners({ offersEarlier }: { offersEarlier: boolean }) {
  const { status, kernelIsGone } = useSession();
  return (
    <div class="sy-banners">
      {kernelIsGone && (
        <Notice role="alert">
          <span>
            <strong>The kernel is gone, so these rules can be read but not changed.</strong> Export
            still gives the cell and the session file. Run the cell again to go on.
          </span>
        </Notice>
      )}
      {status.fault && (
        <Notice role="alert" failed>
          <span>
            <strong>This view is out of date. The session in Python is intact.</strong>{" "}
            {status.fault}
          </span>
        </Notice>
      )}
      <PartContext.Provider value="toolbar">
        <EarlierRules shown={offersEarlier && !status.closed} />
        <Replies />
      </PartContext.Provider>
    </div>
  );
}

function EarlierRules({ shown }: { shown: boolean }) {
  const { send } = useSession();
  const [earlier, forget] = useEarlier();
  if (!earlier || !shown) return null;
  const recall = async () => {
    send({ name: "stop" });
    const { problem } = await send({ name: "recall", session: earlier.session });
    if (!problem) forget();
  };
  return (
    <Notice>
      <span>
        You steered an earlier run on this table and target to{" "}
        <abbr title={earlier.rules.join("\n")}>{plural(earlier.rules.length, "rule")}</abbr>.
      </span>
      <Button look="outlined" onClick={recall}>
        Bring back the earlier rules
      </Button>
      <Dismiss name="Forget the earlier rules" onClick={forget} />
    </Notice>
  );
}
