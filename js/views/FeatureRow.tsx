import { percent, plural } from "../format";
import { CommandButton, DropButton } from "../parts/CommandButton";
import { Icon } from "../parts/Icon";
import { Meter } from "../parts/Meter";
import type { Condition, Row, SoftGate } from "../protocol";
import type { Scene } from "../state/scene";
import { FeaturePlot } from "./FeaturePlot";

interface Props {
  row: Row;
  scene: Scene;
  soft: SoftGate | null;
  /** The largest weight in this frame, which the other rows fade against. */
  heaviest: number;
}

const FAINTEST = 0.4;

export function FeatureRow({ row, scene, soft, heaviest }: Props) {
  const { feature, condition } = row;
  const gate = soft ?? condition?.gate ?? null;
  const caption = gate?.text ?? (scene.kind === "rule" ? "not in the rule" : "");
  const used = condition !== null || scene.kind === "empty";
  const presence = soft ? Math.min(1, (2 * soft.weight) / heaviest) : Number(used);
  return (
    <li class="sy-row" data-used={used || soft !== null}>
      <div class="sy-row-name">
        <strong title={feature.name}>{feature.name}</strong>
        <span title={caption}>
          {condition?.locked && <LockSign side={condition.locked} />}
          {caption}
        </span>
      </div>
      <FeaturePlot row={row} gate={gate} opacity={FAINTEST + (1 - FAINTEST) * presence} />
      <div class="sy-row-worth">
        {soft ? <Weight weight={soft.weight} /> : <Worth without={condition?.without ?? null} />}
      </div>
      <Actions row={row} scene={scene} />
    </li>
  );
}

function LockSign({ side }: { side: NonNullable<Condition["locked"]> }) {
  return (
    <span class="sy-locked" title={side === "both" ? "Locked" : `The ${side} bound is locked`}>
      <Icon name="lock" />
      {side !== "both" && `${side}: `}
    </span>
  );
}

function Weight({ weight }: { weight: number }) {
  return (
    <div title="This feature's say in the soft rule. Features that do not help fade away.">
      <span>weight {percent(weight)}</span>
      <Meter share={weight} />
    </div>
  );
}

function Worth({ without }: Pick<Condition, "without">) {
  if (!without) return null;
  const { size, loss } = without;
  const change = `${percent(Math.abs(loss))} ${loss < 0 ? "higher" : "lower"}`;
  return (
    <div title={`Without this condition the rule has ${plural(size, "row")} and scores ${change}`}>
      <span>{loss > 0 ? `adds ${percent(loss)} of the score` : "adds nothing"}</span>
      <Meter share={loss} />
      <span class="sy-aside">{plural(size, "row")} without it</span>
    </div>
  );
}

function Actions({ row, scene }: Pick<Props, "row" | "scene">) {
  const feature = row.feature.name;
  const annealing = scene.kind === "annealing";
  const locked = row.condition?.locked;
  const toggle = locked ? "Unlock" : "Lock";
  return (
    <div class="sy-row-actions">
      {scene.kind !== "empty" && row.condition && (
        <CommandButton
          command={{ name: locked ? "unlock" : "lock", label: scene.label, feature }}
          name={`${toggle} ${feature}`}
          hint={locked ? "Let reruns change this condition" : "Keep this condition through reruns"}
          disabled={annealing}
        >
          {toggle}
        </CommandButton>
      )}
      <DropButton feature={feature} disabled={annealing}>
        Drop
      </DropButton>
      {scene.kind !== "empty" && (
        <CommandButton
          command={{ name: "rerun", label: scene.label, feature }}
          name={`Rerun ${feature}`}
          hint="Learn this feature's condition again, holding the others still"
          disabled={annealing || locked === "both"}
        >
          Rerun
        </CommandButton>
      )}
    </div>
  );
}
