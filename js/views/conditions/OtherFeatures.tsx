/** The features that have no row of their own: unused ones behind a fold, and dropped ones. */

import { useState } from "preact/hooks";
import { plural } from "../../format";
import { Button } from "../../parts/Button";
import { CommandButton, DropButton } from "../../parts/CommandButton";
import { FeatureChips } from "../../parts/FeatureChips";
import { Fold } from "../../parts/Fold";
import { Icon } from "../../parts/Icon";
import type { Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import { ruleAtRest, type Scene } from "../../state/scene";

export function OtherFeatures({ scene }: { scene: Scene }) {
  const { table, results } = useSession();
  const [open, setOpen] = useState(false);
  const elsewhere = new Set([...scene.rows.map((row) => row.feature.name), ...results.dropped]);
  const folded = table.features.filter((name) => !elsewhere.has(name));
  const more = scene.rows.some((row) => !row.condition) ? "more " : "";
  const noun = scene.kind === "rule" ? `${more}unused feature` : "more feature";
  return (
    <>
      <div class="sy-others">
        {folded.length > 0 && (
          <Fold open={open} onToggle={setOpen}>
            {plural(folded.length, noun)}
          </Fold>
        )}
        {results.dropped.length > 0 && <Dropped features={results.dropped} />}
      </div>
      {open && folded.length > 0 && <Unused features={folded} rule={ruleAtRest(scene)} />}
    </>
  );
}

function Dropped({ features }: { features: string[] }) {
  return (
    <ul class="sy-chips" aria-label="Dropped features">
      <li>Dropped:</li>
      {features.map((feature) => (
        <li key={feature} class="sy-chip">
          <s title={feature}>{feature}</s>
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

function Unused({ features, rule }: { features: string[]; rule: Rule | null }) {
  const { post } = useSession();
  return (
    <FeatureChips name="Unused features" features={features}>
      {(feature) => (
        <>
          {rule ? (
            <Button
              aria-label={`Add ${feature}`}
              title={`Give ${feature} a row above, where you can set a condition on it`}
              onClick={() => post({ type: "reveal", label: rule.label, feature })}
            >
              <Icon name="find" /> <span>{feature}</span>
            </Button>
          ) : (
            <span title={feature}>{feature}</span>
          )}
          <DropButton feature={feature} look="small">
            Drop
          </DropButton>
        </>
      )}
    </FeatureChips>
  );
}
