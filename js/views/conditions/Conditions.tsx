import { max } from "d3-array";
import { Badge } from "../../parts/Badge";
import type { Scene } from "../../state/scene";
import type { Scrub } from "../../state/scrub";
import { Annealing } from "./Annealing";
import { FeatureRow } from "./FeatureRow";
import { OtherFeatures } from "./OtherFeatures";

export function Conditions({ scene, scrub }: { scene: Scene; scrub: Scrub | null }) {
  const gates = scene.kind === "annealing" ? scene.frame.gates : [];
  const heaviest = max(gates, (gate) => gate?.weight) || 1;
  return (
    <section class="sy-panel sy-conditions" aria-label="Conditions">
      <div class="sy-title">
        {scene.kind === "empty" ? (
          "Features"
        ) : (
          <span class="sy-conditions-title">
            Conditions of <Badge label={scene.label} />
          </span>
        )}
        {scene.kind !== "empty" && (
          <span class="sy-legend">
            <span class="sy-key sy-key-gate">values let in</span>
            {scene.kind === "rule" && <span class="sy-key sy-key-rule">the rule’s rows</span>}
          </span>
        )}
        <Annealing scene={scene} scrub={scrub} />
      </div>
      <ul>
        {scene.rows.map((row, index) => (
          <FeatureRow
            key={row.feature.name}
            row={row}
            scene={scene}
            soft={gates[index] ?? null}
            heaviest={heaviest}
          />
        ))}
      </ul>
      <OtherFeatures scene={scene} />
    </section>
  );
}
