import { max } from "d3-array";
import { Badge } from "../parts/Badge";
import { Meter } from "../parts/Meter";
import type { Scene, Source } from "../state/scene";
import { FeatureRow } from "./FeatureRow";
import { OtherFeatures } from "./OtherFeatures";

export function Conditions({ scene }: { scene: Scene }) {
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
        <Progress scene={scene} />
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

const STAGES: Record<Source, string> = {
  replay: "Annealing, replayed",
  outdone: "Annealing; another start won",
  live: "Annealing",
  finishing: "Exact finish…",
};

function Progress({ scene }: { scene: Scene }) {
  if (scene.kind === "empty") return null;
  if (scene.kind === "rule") {
    return (
      <span class="sy-progress" data-fresh={scene.justFinished}>
        {scene.rule.provenance}
      </span>
    );
  }
  const { step, steps, temperature } = scene.frame;
  return (
    <span class="sy-progress">
      {STAGES[scene.source]}
      <Meter share={step / steps} />
      <abbr title="The bounds are soft while the temperature is high, and sharpen as it falls">
        temperature {temperature.toFixed(3)}
      </abbr>
    </span>
  );
}
