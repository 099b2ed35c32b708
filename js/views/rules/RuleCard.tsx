import { Fragment } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Badge, painted } from "../../parts/Badge";
import { CommandButton } from "../../parts/CommandButton";
import { Icon } from "../../parts/Icon";
import { reveal } from "../../parts/reveal";
import type { Evidence, Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import { CardFigures } from "./CardFigures";

interface Props {
  label: string;
  colour: string;
  depth: number;
  current: boolean;
  /** Null until the first search for this label is over. */
  rule: Rule | null;
  /** Shown in the rule's place while it is being searched or replayed. */
  progress: string | null;
  onChoose(label: string): void;
}

const UNBROKEN_CHARACTERS = 32;

export function RuleCard({ label, colour, depth, current, rule, progress, onChoose }: Props) {
  const ref = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (!current || !ref.current) return;
    // A nested card gives only the conditions that its parent lacks, so show both if they fit.
    const parent = ref.current.parentElement?.querySelector<HTMLElement>(
      `.sy-card[data-label="${rule?.parent}"]`,
    );
    if (parent) reveal(parent);
    reveal(ref.current);
  }, [current]);
  return (
    <li
      ref={ref}
      class="sy-card"
      data-label={label}
      data-current={current}
      data-forming={progress !== null}
      style={{ ...painted(colour), "--sy-depth": depth }}
    >
      <button
        type="button"
        class="sy-choose"
        aria-current={current}
        onClick={() => onChoose(label)}
      >
        <Badge label={label} />
        {progress !== null && <span class="sy-forming">{progress}</span>}
        {rule && <Description rule={rule} />}
      </button>
      {rule && current && progress === null && <GroupsQuestion evidence={rule.evidence} />}
      {rule && <Actions label={label} disabled={progress !== null || rule.liked} />}
    </li>
  );
}

function Description({ rule }: { rule: Rule }) {
  const { results } = useSession();
  const { label } = rule;
  const running = results.running[label];
  const nesting = results.overlaps.find(({ a, b }) => a === rule.parent && b === label)?.kind;
  const isException = nesting === "exception" && rule.evidence.verdict === "supported";
  return (
    <span class="sy-card-text">
      <span class="sy-card-rule" title={rule.code}>
        {rule.parent && (
          <span class="sy-joint">
            {isException ? "Exception to" : "Inside"} {rule.parent}:{" "}
          </span>
        )}
        {rule.phrases.map((phrase, index) => (
          <Fragment key={phrase}>
            {index > 0 && <span class="sy-joint"> and </span>}
            <strong class={phrase.length <= UNBROKEN_CHARACTERS ? "sy-unbroken" : undefined}>
              {phrase}
            </strong>
          </Fragment>
        ))}
      </span>
      <CardFigures rule={rule} />
      {running && (results.budget !== null || label !== results.rules[0]?.label) && (
        <span class="sy-running sy-at-rest-only" title="This rule and all those before it">
          So far: {running}
        </span>
      )}
    </span>
  );
}

/** Asks whether a suspected grouping is real, when the verdict depends on it. */
function GroupsQuestion({ evidence: { suspicion, detail } }: { evidence: Evidence }) {
  const { isShared } = useSession();
  if (!suspicion) return null;
  const together = suspicion.isSeries ? "A series" : "Together";
  return (
    <div class="sy-suspicion">
      <span>
        {detail} {!isShared && "Which is it?"}
      </span>
      <CommandButton
        command={{ name: "groups", suspicion }}
        name={suspicion.isSeries ? "The rows are a series" : "The rows belong together"}
        look="outlined"
      >
        {together}
      </CommandButton>
      <CommandButton
        command={{ name: "groups", suspicion: null }}
        name="The rows are independent"
        look="outlined"
      >
        Independent
      </CommandButton>
    </div>
  );
}

function Actions({ label, disabled }: { label: string; disabled: boolean }) {
  return (
    <div class="sy-card-actions">
      <CommandButton
        command={{ name: "rerun", label }}
        name={`Rerun rule ${label}`}
        hint="Learn this rule again, keeping what is locked"
        disabled={disabled}
      >
        <Icon name="rerun" />
      </CommandButton>
      <CommandButton
        command={{ name: "remove", label }}
        name={`Remove rule ${label}`}
        hint="Remove this rule"
        disabled={disabled}
      >
        <Icon name="remove" />
      </CommandButton>
    </div>
  );
}
