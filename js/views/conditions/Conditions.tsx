import { max } from "d3-array";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Badge } from "../../parts/Badge";
import { Button } from "../../parts/Button";
import { useSession } from "../../state/connection";
import { ruleAtRest, type Scene } from "../../state/scene";
import type { Scrub } from "../../state/scrub";
import { useShared } from "../../state/shared";
import { TargetMap, useMappable } from "../map/TargetMap";
import { Replies } from "../Replies";
import { Annealing } from "./Annealing";
import { FeatureRow, isAbout } from "./FeatureRow";
import { OtherFeatures } from "./OtherFeatures";
import { Stability, useReturns } from "./Stability";

export function Conditions({ scene, scrub }: { scene: Scene; scrub: Scrub | null }) {
  const memberships = scene.kind === "annealing" ? scene.frame.memberships : [];
  const heaviest = max(memberships, (membership) => membership?.weight) || 1;
  const rule = ruleAtRest(scene);
  const returns = useReturns(rule);
  const mappable = useMappable(scene);
  const [wantsMap, setWantsMap] = useShared(useSession().table.id, "map", false);
  const isMap = wantsMap && mappable.length > 1;
  const rows = isMap ? [] : scene.rows;
  // A rule's conditions are its first rows, so another rule starts at the top.
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => list.current?.scrollTo(0, 0), [scene.kind !== "empty" && scene.label]);
  return (
    <section class="sy-panel sy-conditions" tabIndex={-1} aria-label="Conditions">
      <div class="sy-title">
        {scene.kind === "empty" ? (
          "Features"
        ) : (
          <span class="sy-conditions-title">
            Conditions of <Badge label={scene.label} />
          </span>
        )}
        {mappable.length > 1 && (
          <Button
            look="small"
            aria-pressed={isMap}
            title="Draw two conditions as a box on a map of the target"
            onClick={() => setWantsMap(!isMap)}
          >
            Map
          </Button>
        )}
        {scene.kind !== "empty" && !isMap && (
          <span class="sy-legend">
            <span class="sy-key sy-key-membership">values let in</span>
            {scene.kind === "rule" && <span class="sy-key sy-key-rule">the rule’s rows</span>}
          </span>
        )}
      </div>
      <Annealing scene={scene} scrub={scrub} />
      <ul ref={list} class="sy-row-scroll" hidden={isMap}>
        {rows.map((row, index) => (
          <FeatureRow
            key={row.feature.name}
            row={row}
            scene={scene}
            soft={memberships[index] ?? null}
            heaviest={heaviest}
            returns={returns}
          />
        ))}
      </ul>
      {isMap && <TargetMap scene={scene} rows={mappable} />}
      <Replies to={(command) => !rows.some((row) => isAbout(command, row, scene))} />
      <OtherFeatures scene={scene} />
      <Stability rule={rule} returns={returns} />
    </section>
  );
}
