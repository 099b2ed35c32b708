/** What a condition says, under its feature's name. A range's bounds can be typed and locked. */

import { CommandButton } from "../../parts/CommandButton";
import { Field } from "../../parts/Field";
import { Icon } from "../../parts/Icon";
import type { Condition, Gate, Row, Rule, Side } from "../../protocol";
import { useSession } from "../../state/connection";

export const SIDES: Side[] = ["lower", "upper"];

export function canMove(rule: Rule, locked: Condition["locked"] | undefined, side: Side): boolean {
  return !rule.liked && locked !== "both" && locked !== side;
}

interface Props {
  row: Row;
  gate: Gate | null;
  rule: Rule | null;
}

export function Caption({ row, gate, rule }: Props) {
  const locked = row.condition?.locked;
  if (rule && gate?.signs && (gate.lower || gate.upper)) {
    return (
      <div class="sy-bounds">
        {SIDES.map((side) => (
          <TypedBound key={side} row={row} gate={gate} rule={rule} side={side} />
        ))}
        {gate.missing > 0 && <span>or missing</span>}
      </div>
    );
  }
  const text = gate?.text ?? (rule && "not in the rule");
  return (
    <span class="sy-caption" title={text ?? undefined}>
      {locked && (
        <span
          class="sy-locked"
          title={locked === "both" ? "Locked" : `The ${locked} bound is locked`}
        >
          <Icon name="lock" />
        </span>
      )}
      {text}
    </span>
  );
}

function TypedBound({ row, gate, rule, side }: { row: Row; gate: Gate; rule: Rule; side: Side }) {
  const { send } = useSession();
  const [label, feature, locked] = [rule.label, row.feature.name, row.condition?.locked];
  const mark = gate[side];
  const isLocked = locked === "both" || locked === side;
  return (
    <span class="sy-typed" data-open={!mark} data-locked={isLocked}>
      {gate.signs?.[SIDES.indexOf(side)]}
      <Field
        aria-label={`Type the ${side} bound of ${feature}`}
        value={mark?.text ?? ""}
        placeholder="any"
        readOnly={!canMove(rule, locked, side)}
        onCommit={(text) => send({ name: "move", label, feature, side, to: text || null })}
      />
      {mark && (
        <CommandButton
          command={
            isLocked ? { name: "unlock", label, feature } : { name: "lock", label, feature, side }
          }
          name={`${isLocked ? "Unlock" : "Lock"} the ${side} bound of ${feature}`}
          hint={
            isLocked
              ? `Unlock ${feature}`
              : "Keep this bound, and let a rerun learn the rest around it"
          }
          look="small"
        >
          <Icon name={isLocked ? "lock" : "unlocked"} />
        </CommandButton>
      )}
    </span>
  );
}
