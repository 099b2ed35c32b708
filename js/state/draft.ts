/** A condition while a bound is dragged or stepped, until the kernel has taken it over. */

import { useMemo, useRef, useState } from "preact/hooks";
import type { Mark, Members, Membership, Row, Rule, Side } from "../protocol";
import { useSession } from "./connection";
import { groupWithin, useBroadcast } from "./preview";
import { useQuery } from "./queries";
import { useShared } from "./shared";

export interface Draft {
  /** Null while no bound is on the move. */
  membership: Membership | null;
  /** The rows that the rule's other conditions let in, once the kernel has said. */
  candidates: Members | null;
  move(side: Side, to: Mark | null): void;
  commit(): void;
  cancel(): void;
}

interface Move {
  label: string;
  side: Side;
  membership: Membership;
}

const OPEN: Membership = {
  values: null,
  missing: 0,
  lower: null,
  upper: null,
  isListed: false,
  signs: null,
  text: "",
  weight: null,
};

export function useDraft({ feature, condition }: Row, rule: Rule | null): Draft {
  const { table, send, isShared } = useSession();
  // A shared page keeps one moved bound on show, since there is no kernel to take it over.
  const [lastMoved, setLastMoved] = useShared(table.id, "moved", "");
  const [shown, setShown] = useState<Move | null>(null);
  const unsent = useRef<Move | null>(null);
  const question = rule && feature.snapGrid && { label: rule.label, feature: feature.name };
  const { answer, fresh } = useQuery("crosstab", question, rule?.code);
  const crosstab = fresh ? answer : null;
  const isPutBack = isShared && lastMoved !== feature.name;
  const move = shown?.label === rule?.label && !isPutBack ? shown : null;

  useBroadcast(
    useMemo(() => {
      if (!move || !crosstab) return null;
      // With both sides open the condition goes, and takes its bar on missing values with it.
      const { lower, upper } = move.membership;
      const membership = lower || upper ? move.membership : { ...OPEN, missing: 1 };
      return {
        label: move.label,
        feature: feature.name,
        membership,
        group: groupWithin(crosstab, membership),
      };
    }, [move, crosstab]),
  );

  return {
    membership: move?.membership ?? null,
    candidates: crosstab?.members ?? null,
    move(side, to) {
      const membership = move?.membership ?? condition?.membership ?? OPEN;
      if (!rule || membership[side]?.at === to?.at) return;
      const [above, below] = membership.signs ?? ["≥", "<"];
      const signs: Membership["signs"] = side === "lower" ? ["≥", below] : [above, "<"];
      const moved = { ...membership, [side]: to, values: null, signs, text: "any value" };
      unsent.current = { label: rule.label, side, membership: moved };
      setShown(unsent.current);
      if (isShared) setLastMoved(feature.name);
    },
    async commit() {
      const sent = unsent.current;
      if (!sent || isShared) return;
      unsent.current = null;
      const { label, side, membership } = sent;
      await send({
        name: "move",
        label,
        feature: feature.name,
        side,
        to: membership[side]?.value ?? null,
      });
      setShown((latest) => (latest === sent ? null : latest));
    },
    cancel() {
      if (unsent.current) setShown(null);
      unsent.current = null;
    },
  };
}
