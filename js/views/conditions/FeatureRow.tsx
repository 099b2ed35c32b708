import { useEffect, useRef } from "preact/hooks";
import { percent, plural } from "../../format";
import { Button } from "../../parts/Button";
import { AdjustButton, CommandButton, DropButton } from "../../parts/CommandButton";
import { Icon } from "../../parts/Icon";
import { Meter } from "../../parts/Meter";
import { reveal } from "../../parts/reveal";
import type { Command, Condition, Membership, Returns, Row } from "../../protocol";
import { useSession } from "../../state/connection";
import { useDraft } from "../../state/draft";
import { ruleAtRest, type Scene } from "../../state/scene";
import { useShared } from "../../state/shared";
import { Replies } from "../Replies";
import { Caption } from "./Caption";
import { FeaturePlot } from "./FeaturePlot";

interface Props {
  row: Row;
  scene: Scene;
  soft: Membership | null;
  /** The largest weight in this frame, which the other rows fade against. */
  heaviest: number;
  returns: Returns | null;
}

const FAINTEST = 0.4;

export function isAbout(command: Command, { feature }: Row, scene: Scene): boolean {
  const isShown =
    !("label" in command) || (scene.kind !== "empty" && command.label === scene.label);
  return isShown && "feature" in command && command.feature === feature.name;
}

export function FeatureRow({ row, scene, soft, heaviest, returns }: Props) {
  const { feature, condition } = row;
  const { table, status, isShared } = useSession();
  const rule = status.closed ? null : ruleAtRest(scene);
  const ref = useRef<HTMLLIElement>(null);
  const [revealed, setRevealed] = useShared(table.id, "revealed", "");
  useEffect(() => {
    if (revealed !== feature.name || !ref.current) return;
    reveal(ref.current);
    ref.current.focus({ preventScroll: true });
    setRevealed("");
  }, [revealed]);
  const draft = useDraft(row, rule);
  const membership = soft ?? draft.membership ?? condition?.membership ?? null;
  const used = condition !== null || draft.membership !== null || scene.kind === "empty";
  const weight = soft?.weight ?? null;
  const presence =
    weight === null ? Number(used || soft !== null) : Math.min(1, (2 * weight) / heaviest);
  const returned = returns?.conditions.find((each) => each.feature === feature.name);
  const ranges = returned?.bands.map(
    ({ side, low, high }) => ` Its ${side} bound mostly fell from ${low.text} to ${high.text}.`,
  );
  return (
    <li ref={ref} class="sy-row" tabIndex={-1} data-used={used || soft !== null}>
      <div class="sy-row-line">
        <strong>{feature.name}</strong>
        {isShared && draft.membership && (
          <Button look="small" onClick={draft.cancel}>
            Put the bound back
          </Button>
        )}
        {!isShared && <Actions row={row} scene={scene} />}
      </div>
      <Replies to={(command) => isAbout(command, row, scene)} />
      <div class="sy-row-line">
        <Caption row={row} membership={membership} rule={rule} />
        {returned && (
          <span
            class="sy-aside sy-returned sy-at-rest-only"
            title={`How often the closest rule of a half used this feature.${ranges?.join("")}`}
          >
            used in {returned.used} of {returns?.done}
          </span>
        )}
        {weight !== null && <Weight weight={weight} />}
        {condition?.without && scene.kind === "rule" && <Contribution {...condition.without} />}
        {rule && !used && !rule.liked && !isShared && (
          <span class="sy-aside sy-invitation">
            {feature.histogram.kind === "levels" ? "Click a level" : "Drag an end"} to add it
          </span>
        )}
      </div>
      <FeaturePlot
        row={row}
        membership={membership}
        opacity={FAINTEST + (1 - FAINTEST) * presence}
        rule={rule}
        draft={draft}
        bands={returned?.bands ?? []}
      />
    </li>
  );
}

function Weight({ weight }: { weight: number }) {
  return (
    <div
      class="sy-contribution"
      title="This feature's share of all that the soft rule shuts out. Features that do not help fade away."
    >
      <span>weight {percent(weight)}</span>
      <Meter share={weight} />
    </div>
  );
}

function Contribution({ size, loss, level, supported }: NonNullable<Condition["without"]>) {
  const change = `${percent(Math.abs(loss))} ${loss < 0 ? "higher" : "lower"}`;
  const verdict = supported ? "supported" : "chance";
  return (
    <div class="sy-contribution sy-at-rest-only">
      {supported !== null && (
        <span
          class="sy-evidence"
          data-verdict={verdict}
          title={`Chance ${supported ? "cannot" : "could"} explain how the rule’s rows differ from those that this condition alone shuts out`}
        >
          <Icon name={verdict} /> {supported ? "beyond chance" : "could be chance"}
        </span>
      )}
      <span
        title={`Without this condition the rule has ${plural(size, "row")} and scores ${change}`}
      >
        without it: {level || plural(size, "row")}
      </span>
      <Meter share={loss} />
    </div>
  );
}

function Actions({ row, scene }: Pick<Props, "row" | "scene">) {
  const feature = row.feature.name;
  const annealing = scene.kind === "annealing";
  const rule = scene.kind === "rule" ? scene.rule : null;
  const locked = row.condition?.locked;
  const isOnly = scene.rows.every((other) => other === row || !other.condition);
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
      {row.feature.whole && (
        <DropButton feature={row.feature.whole} disabled={annealing}>
          Drop column
        </DropButton>
      )}
      <AdjustButton feature={feature} disabled={annealing} />
      {scene.kind !== "empty" && (
        <CommandButton
          command={{ name: "rerun", label: scene.label, feature }}
          name={`Rerun ${feature}`}
          hint="Learn this feature's condition again, holding the others still"
          disabled={annealing || locked === "both" || rule?.liked}
        >
          Rerun
        </CommandButton>
      )}
      <span class="sy-clear">
        {rule && row.condition && (
          <CommandButton
            command={{ name: "clear", label: rule.label, feature }}
            name={`Remove the condition on ${feature}`}
            hint="Take this condition out of the rule, with no search"
            disabled={Boolean(locked) || rule.liked || isOnly}
          >
            <Icon name="remove" />
          </CommandButton>
        )}
      </span>
    </div>
  );
}
