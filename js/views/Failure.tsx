import { useState } from "preact/hooks";
import { Button } from "../parts/Button";
import { Icon } from "../parts/Icon";
import { useSession } from "../state/connection";

/** Why the last command failed or was refused, or why its result cannot be shown. */
export function Failure() {
  const { error, fault, revision } = useSession().status;
  const [dismissed, setDismissed] = useState(0);
  if (fault) {
    return (
      <div class="sy-notice sy-failure" role="alert">
        <span>
          <strong>This view is out of date. The session in Python is intact.</strong> {fault}
        </span>
      </div>
    );
  }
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
