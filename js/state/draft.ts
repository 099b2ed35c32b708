/** Holds conditions while their bounds are dragged or stepped, until the kernel has the move. */

import { useMemo, useRef, useState } from "preact/hooks";
import type { Mark, Members, Membership, MoveCommand, Row, Rule, Side } from "../protocol";
import { useSession } from "./connection";
import { countsOf, countsWithin, useBroadcast, usePreview } from "./preview";
import { useQuery } from "./queries";
import { useShared } from "./shared";

export interface Draft {
  /** It is null while no bound is being moved. */
  membership: Membership | null;
  /** The rows that meet the rule's other conditions, or null until the kernel has counted them. */
  candidates: Members | null;
  move(side: Side, to: Mark | null): void;
  commit(): void;
  cancel(): void;
}

export interface BoundMove {
  row: Row;
  side: Side;
  to: Mark | null;
}

/** By the name of their feature. */
type Memberships = Map<string, Membership>;

interface Edit {
  command: MoveCommand;
  memberships: Memberships;
  /** The moved memberships that were on show when this gesture began. */
  before: Memberships;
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

export function useDraft(row: Row, rule: Rule | null): Draft {
  return useDrafts([row], rule).drafts[0] as Draft;
}

/** Gives each row a draft. `moveAll` takes every move of a gesture, as one step to undo. */
export function useDrafts(rows: Row[], rule: Rule | null) {
  const { table, results, send, isShared } = useSession();
  // A shared page keeps one moved condition on show, since there is no kernel to take it over.
  const [lastMoved, setLastMoved] = useShared<unknown>(table.id, "moved", null);
  const [shown, setShown] = useState<Edit | null>(null);
  const unsent = useRef<Edit | null>(null);
  const isPutBack = isShared && lastMoved !== unsent;
  const edit = shown?.command.label === rule?.label && !isPutBack ? shown : null;
  const counted = rows.find((row) => edit?.memberships.has(row.feature.name)) ?? rows[0];
  const feature = counted?.feature.snapGrid ? counted.feature.name : null;
  const question = rule && feature !== null ? { label: rule.label, feature } : null;
  const { answer, fresh } = useQuery("crosstab", question, results.step);
  const crosstab = fresh ? answer : null;
  const { preview, isWaiting } = usePreview(edit?.command ?? null, edit !== unsent.current);

  useBroadcast(
    useMemo(() => {
      if (!edit) return null;
      const [only, other] = edit.memberships.values();
      // With both sides open a condition is removed, so missing values are included too.
      const kept = only?.lower || only?.upper ? only : { ...OPEN, missing: 1 };
      const counts = other
        ? preview && countsOf(preview)
        : crosstab && countsWithin(crosstab, kept);
      return { label: edit.command.label, counts, preview, isWaiting };
    }, [edit, crosstab, preview, isWaiting]),
  );

  const cancel = () => {
    if (unsent.current) setShown(null);
    unsent.current = null;
  };
  const commit = async () => {
    const sent = unsent.current;
    if (!sent || isShared) return;
    unsent.current = null;
    await send(sent.command);
    setShown((latest) => (latest === sent ? null : latest));
  };
  const show = (moves: BoundMove[], before: Memberships) => {
    const [first, ...also] = moves.map(({ row, side, to }) => ({
      feature: row.feature.name,
      side,
      to: to?.value ?? null,
    }));
    if (!rule || !first) return cancel();
    const command: MoveCommand = { name: "move", label: rule.label, ...first, also };
    unsent.current = { command, memberships: moves.reduce(withMove, new Map(before)), before };
    setShown(unsent.current);
    if (isShared) setLastMoved(unsent);
  };

  const present: Memberships = edit?.memberships ?? new Map();
  const drafts = rows.map((row): Draft => {
    const membership = present.get(row.feature.name) ?? null;
    return {
      membership,
      candidates: (row === counted && crosstab?.members) || null,
      move(side, to) {
        if ((membership ?? row.condition?.membership)?.[side]?.at === to?.at) return;
        show([{ row, side, to }], isShared && !membership ? new Map() : present);
      },
      commit,
      cancel,
    };
  });
  return {
    drafts,
    moveAll: (moves: BoundMove[]) => show(moves, unsent.current?.before ?? present),
  };
}

function withMove(memberships: Memberships, { row, side, to }: BoundMove): Memberships {
  const membership = memberships.get(row.feature.name) ?? row.condition?.membership ?? OPEN;
  const [above, below] = membership.signs ?? ["≥", "<"];
  const signs: Membership["signs"] = side === "lower" ? ["≥", below] : [above, "<"];
  const moved = { ...membership, [side]: to, values: null, signs, text: "any value" };
  return memberships.set(row.feature.name, moved);
}
