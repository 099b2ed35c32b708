/** The features that have no row of their own: unused ones behind a fold, and dropped ones. */

import { useState } from "preact/hooks";
import { plural } from "../../format";
import { Button } from "../../parts/Button";
import { AdjustButton, CommandButton, DropButton } from "../../parts/CommandButton";
import { FeatureChips } from "../../parts/FeatureChips";
import { Fold } from "../../parts/Fold";
import { Icon } from "../../parts/Icon";
import { useSession } from "../../state/connection";
import { ruleAtRest, type Scene } from "../../state/scene";
import { useShared } from "../../state/shared";
import { TermSearch } from "./TermSearch";

export function OtherFeatures({ scene }: { scene: Scene }) {
  const { table, results, isShared, post } = useSession();
  // It is the name of a column of words or tags, or empty for the other features.
  const [open, setOpen] = useState<string | null>(null);
  const [, setRevealed] = useShared(table.id, "revealed", "");
  const rule = ruleAtRest(scene);
  const reveal =
    rule &&
    ((feature: string) => {
      setRevealed(feature);
      post({ type: "reveal", label: rule.label, feature });
    });
  const elsewhere = new Set([...scene.rows.map((row) => row.feature.name), ...results.barred]);
  const texts = table.termColumns.filter(({ name }) => !isShared && !results.barred.includes(name));
  const folded = table.features.filter((name) => !isShared && !elsewhere.has(name));
  const more = scene.rows.some((row) => !row.condition) ? "more " : "";
  const noun = scene.kind === "rule" ? `${more}unused feature` : "more feature";
  return (
    <>
      <div class="sy-others">
        {folded.length > 0 && (
          <Fold open={open === ""} onToggle={(isOpen) => setOpen(isOpen ? "" : null)}>
            {plural(folded.length, noun)}
          </Fold>
        )}
        {texts.map(({ name, kind }) => (
          <Fold
            key={name}
            open={open === name}
            onToggle={(isOpen) => setOpen(isOpen ? name : null)}
          >
            {kind}s of {name}
          </Fold>
        ))}
        <SetAside name="Adjusted for" features={results.adjusted} />
        <SetAside
          name="Dropped"
          features={results.dropped.filter((name) => !results.adjusted.includes(name))}
        />
      </div>
      {open === "" && folded.length > 0 && <Unused features={folded} reveal={reveal} />}
      {texts.map(
        (each) =>
          open === each.name && <TermSearch key={each.name} column={each} onChoose={reveal} />,
      )}
    </>
  );
}

function SetAside({ name, features }: { name: string; features: string[] }) {
  if (features.length === 0) return null;
  return (
    <ul class="sy-chips" aria-label={`${name} features`}>
      <li>{name}:</li>
      {features.map((feature) => (
        <li key={feature} class="sy-chip">
          {name === "Dropped" ? <s title={feature}>{feature}</s> : <span>{feature}</span>}
          <CommandButton
            command={{ name: "restore", feature }}
            name={`Restore ${feature}`}
            hint="Let later searches use this feature again"
          >
            Restore
          </CommandButton>
        </li>
      ))}
    </ul>
  );
}

type Reveal = ((feature: string) => void) | null;

function Unused({ features, reveal }: { features: string[]; reveal: Reveal }) {
  return (
    <FeatureChips name="Unused features" features={features}>
      {(feature) => (
        <>
          {reveal ? (
            <Button
              aria-label={`Add ${feature}`}
              title={`Give ${feature} a row above, where you can set a condition on it`}
              onClick={() => reveal(feature)}
            >
              <Icon name="find" /> <span>{feature}</span>
            </Button>
          ) : (
            <span title={feature}>{feature}</span>
          )}
          <DropButton feature={feature} look="small">
            Drop
          </DropButton>
          <AdjustButton feature={feature} look="small" />
        </>
      )}
    </FeatureChips>
  );
}
