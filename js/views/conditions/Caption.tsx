/** Shows a condition under its feature's name. The bounds of a range can be typed and locked. */

import { CommandButton } from "../../parts/CommandButton";
import { Field } from "../../parts/Field";
import { Icon } from "../../parts/Icon";
import { wraps } from "../../parts/snapGrid";
import type { Condition, Membership, Row, Rule, Side } from "../../protocol";
import { useSession } from "../../state/connection";

export const SIDES: Side[] = ["lower", "upper"];

export function canMove(rule: Rule, locked: Condition["locked"] | undefined, side: Side): boolean {
  return !rule.liked && locked !== "both" && locked !== side;
}

interface Props {
  row: Row;
  membership: Membership | null;
  rule: Rule | null;
}

export function Caption({ row, membership, rule }: Props) {
  const locked = row.condition?.locked;
  if (rule && membership?.signs && (membership.lower || membership.upper)) {
    const isOutside = wraps(membership) && !row.feature.isCyclic;
    const [first, second] = (isOutside ? [...SIDES].reverse() : SIDES).map((side) => (
      <TypedBound key={side} row={row} membership={membership} rule={rule} side={side} />
    ));
    const joint = wraps(membership) && <span key="or">or</span>;
    const feature = row.feature.name;
    return (
      <div class="sy-bounds">
        {[first, joint, second]}
        {membership.missing > 0 && <span>or missing</span>}
        {membership.lower && membership.upper && !locked && !rule.liked && (
          <CommandButton
            command={{ name: "invert", label: rule.label, feature }}
            name={`Invert the range of ${feature}`}
            hint="Take the values that this range leaves out, in the place of its own"
            look="small"
          >
            Invert
          </CommandButton>
        )}
      </div>
    );
  }
  const text = membership?.text ?? (rule && "not in the rule");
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

function TypedBound({
  row,
  membership,
  rule,
  side,
}: {
  row: Row;
  membership: Membership;
  rule: Rule;
  side: Side;
}) {
  const { send, isShared } = useSession();
  const [label, feature, locked] = [rule.label, row.feature.name, row.condition?.locked];
  const mark = membership[side];
  const isLocked = locked === "both" || locked === side;
  return (
    <span class="sy-typed" data-open={!mark} data-locked={isLocked}>
      {membership.signs?.[SIDES.indexOf(side)]}
      <Field
        aria-label={`Type the ${side} bound of ${feature}`}
        value={mark?.text ?? ""}
        placeholder="any"
        readOnly={isShared || !canMove(rule, locked, side)}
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
