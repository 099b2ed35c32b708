import { useContext, useState } from "preact/hooks";
import { Dismiss, Notice } from "../parts/Notice";
import type { Command } from "../protocol";
import { PartContext, useSession } from "../state/connection";

const MOST_SHOWN = 2;

/** Shows why clicks in this part were refused or found nothing, until each is dealt with. */
export function Replies({ to = () => true }: { to?(command: Command): boolean }) {
  const { replies, dismiss } = useSession();
  const part = useContext(PartContext);
  return replies
    .filter((reply) => reply.part === part && to(reply.command))
    .slice(-MOST_SHOWN)
    .map((reply) => <Message key={reply.id} {...reply} onDismiss={() => dismiss(reply)} />);
}

/** Shows the failure of a command that came from Python, such as the first search. */
export function Failure() {
  const { error } = useSession().status;
  const [dismissed, setDismissed] = useState<string | null>(null);
  if (!error || error === dismissed) return null;
  return <Message problem={error} shortfall={null} onDismiss={() => setDismissed(error)} />;
}

function Message(props: { problem: string | null; shortfall: string | null; onDismiss(): void }) {
  const { problem, shortfall, onDismiss } = props;
  return (
    <Notice role="alert" failed={problem !== null}>
      <span>
        {problem && <strong>Nothing was changed. </strong>}
        {problem ?? shortfall}
      </span>
      <Dismiss onClick={onDismiss} />
    </Notice>
  );
}
