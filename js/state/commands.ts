/** Tracks the commands that are on their way to the kernel, and the replies to finished ones. */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Command, Message, Outcome, Part, Status } from "../protocol";
import { type Model, newId } from "./model";

/** A refusal, or a search that found nothing. It is shown in the part that was clicked. */
export interface Reply extends Outcome {
  command: Command;
  part: Part;
}

export interface Commands {
  pending: Command[];
  replies: Reply[];
  /** Resolves once the command's result is on the page. If `part` is null, no reply is shown. */
  sendFrom(part: Part | null, command: Command): Promise<Outcome>;
  dismiss(reply: Reply): void;
}

interface Sent {
  id: string;
  command: Command;
  resolve(outcome: Outcome): void;
}

export const KERNEL_IS_GONE = "The kernel is gone.";

export function useCommands(model: Model, status: Status, isGone: boolean): Commands {
  const { settled, standing } = status;
  const [sent, setSent] = useState<Sent[]>([]);
  const [replies, setReplies] = useState<Reply[]>([]);
  const outcomeOf = ({ id }: Sent) =>
    settled.find((each) => each.id === id) ??
    (isGone ? { id, problem: KERNEL_IS_GONE, shortfall: null } : null);

  // The kernel lists only its latest outcomes, so forget each command once it is listed.
  useLayoutEffect(() => {
    for (const each of sent) {
      const outcome = outcomeOf(each);
      if (!outcome) continue;
      each.resolve(outcome);
      setSent((all) => all.filter((other) => other !== each));
    }
  });

  return {
    pending: sent.filter((each) => !outcomeOf(each)).map(({ command }) => command),
    replies: replies.filter(({ id }) => standing.includes(id)),
    async sendFrom(part, command) {
      const outcome = await new Promise<Outcome>((resolve) => {
        const id = newId();
        setSent((all) => [...all, { id, command, resolve }]);
        if (!isGone) model.send({ type: "command", id, command } satisfies Message);
      });
      const news = part && (outcome.problem || outcome.shortfall);
      setReplies((all) => [
        ...all.filter((reply) => aimOf(reply.command) !== aimOf(command)),
        ...(news ? [{ ...outcome, command, part }] : []),
      ]);
      return outcome;
    },
    dismiss: (reply) => setReplies((all) => all.filter((other) => other !== reply)),
  };
}

/** Returns a key that identifies what a command changes, whatever value it tries. */
function aimOf(command: Command): string {
  const options = "changes" in command ? Object.keys(command.changes) : null;
  return JSON.stringify({ ...command, options }, ["name", "label", "feature", "side", "options"]);
}
