import { useState } from "preact/hooks";
import { Button } from "../parts/Button";
import { Icon } from "../parts/Icon";
import { useSession } from "../state/connection";

/** Why the last command failed or was refused. */
export function Failure() {
  const { error, revision } = useSession().status;
  const [dismissed, setDismissed] = useState(0);
  if (!error || dismissed === revision) return null;
  return (
    <div class="sy-notice sy-failure" role="alert">
      <span>
        <strong>That did not work, and nothing was changed.</strong> {error}
      </span>
      <Button look="small" aria-label="Dismiss" onClick={() => setDismissed(revision)}>
        <Icon name="remove" />
      </Button>
    </div>
  );
}
