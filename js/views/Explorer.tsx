import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { painted } from "../parts/Badge";
import { keepKeys, useFocusKeeper } from "../parts/keyboard";
import type { Part } from "../protocol";
import { ConnectionContext, PartContext, useConnection, useSession } from "../state/connection";
import { usePreviewed } from "../state/frontier";
import { type Model, useTraits } from "../state/model";
import { usePresence } from "../state/presence";
import { useIsMoving } from "../state/preview";
import { useScene } from "../state/scene";
import { Banners } from "./Banners";
import { Conditions } from "./conditions/Conditions";
import { Density } from "./Density";
import { Effects, KnownBeforehand } from "./Effects";
import { Evidence } from "./evidence/Evidence";
import { Fallback } from "./Fallback";
import { Frontier } from "./Frontier";
import { Notes } from "./Notes";
import { Overlaps } from "./overlaps/Overlaps";
import { Blank } from "./question/Blank";
import { Rows } from "./Rows";
import { RuleList } from "./rules/RuleList";
import { Toolbar } from "./toolbar/Toolbar";

export function Explorer({ model }: { model: Model }) {
  const [traits, origin] = [useTraits(model), model.get("_origin")];
  const isBlank = !(traits._table.revision && traits._results.revision && traits._status.revision);
  return isBlank && origin ? (
    <Blank model={model} origin={origin} />
  ) : (
    <Connected model={model} traits={traits} />
  );
}

/** Another question gets a layout of its own, so that nothing of the last one stays on show. */
function Connected({ model, traits }: { model: Model; traits: ReturnType<typeof useTraits> }) {
  return (
    <ConnectionContext.Provider value={useConnection(model, traits)}>
      <Layout key={traits._table.revision} parts={model.get("_parts")} />
    </ConnectionContext.Provider>
  );
}

function Layout({ parts }: { parts: Part[] }) {
  const { table, results, status, selected, pending, kernelIsGone } = useSession();
  const { scene: listed, playback, scrub, choose } = useScene();
  const scene = usePreviewed(listed);
  const root = useRef<HTMLElement>(null);
  useFocusKeeper(root);
  usePresence();
  const isMoving = useIsMoving();

  // A preview keeps the panels' height, or the frontier below would slip from under the pointer.
  const main = useRef<HTMLDivElement>(null);
  const height = useRef<number | undefined>(undefined);
  if (scene === listed) height.current = undefined;
  else height.current ??= main.current?.getBoundingClientRect().height;

  const shown = scene.kind === "empty" ? null : scene.label;
  const [rule, selectedRule] = [shown, selected].map((name) =>
    results.rules.find(({ label }) => label === name),
  );
  const has = (name: Part) => parts.includes(name);
  const part = (name: Part, view: ComponentChildren) =>
    has(name) && <PartContext.Provider value={name}>{view}</PartContext.Provider>;
  const chart = table.target.kind === "panels" ? table.target.panels[0] : table.target;
  const density = part("density", <Density scene={scene} />);
  const alone = parts.length === 1;
  const hasOverview = has("rules") || has("density");
  return (
    <section
      ref={root}
      class="syflow-explorer"
      tabIndex={-1}
      aria-label={`Subgroups of ${table.target.name}`}
      data-explorer={table.id}
      data-kernel-gone={kernelIsGone}
      data-scene={scene.kind}
      data-moving={isMoving}
      data-at-rest={!status.busy && pending.length === 0 && !playback.current}
      style={scene.kind === "empty" ? {} : painted(scene.colour)}
      onClickCapture={playback.skip}
      onKeyDown={keepKeys}
    >
      {part("toolbar", <Toolbar playback={playback} rule={rule ?? selectedRule} />)}
      <Banners offersEarlier={has("rules")} />
      {has("rules") && results.question && (
        <p class="sy-question" title={results.question}>
          {results.question}
        </p>
      )}
      {has("rules") && results.effects && <KnownBeforehand effects={results.effects} />}
      {(hasOverview || has("conditions")) && (
        <div
          ref={main}
          class="sy-main"
          style={height.current ? { height: `${height.current}px` } : undefined}
          data-target={
            chart?.kind === "single" && chart.arms && !results.waterfall ? "arms" : chart?.kind
          }
        >
          {hasOverview && (
            <div class="sy-overview">
              {results.waterfall && density}
              {part("rules", <RuleList scene={scene} playback={playback} onChoose={choose} />)}
              {!results.waterfall && density}
            </div>
          )}
          {part("conditions", <Conditions scene={scene} scrub={scene === listed ? scrub : null} />)}
        </div>
      )}
      {has("rules") && part("conditions", <Frontier rule={rule} />)}
      {results.effects && part("evidence", <Effects effects={results.effects} shown={shown} />)}
      {part("evidence", <Evidence label={shown} rule={rule} alone={alone} />)}
      {part("overlaps", <Overlaps alone={alone} onChoose={choose} />)}
      {part("rows", <Rows label={shown} rule={rule} alone={alone} />)}
      {part("notes", <Notes alone={alone} />)}
      <Fallback />
    </section>
  );
}
