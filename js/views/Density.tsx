/** Chooses what the rule on show is compared with. `TargetChart` draws it. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Badge } from "../parts/Badge";
import { Button } from "../parts/Button";
import type { Rule, Target } from "../protocol";
import { useSession } from "../state/connection";
import { type Move, mayBeNested, useMove } from "../state/preview";
import { useQuery } from "../state/queries";
import { ruleAtRest, type Scene } from "../state/scene";
import { Replies } from "./Replies";
import { MOST_PANELS } from "./target/ArmsChart";
import type { Rows, Series } from "./target/series";
import { expectedOf, hasExpected, hasFlow, TargetChart, usePanel } from "./target/TargetChart";
import { Waterfall } from "./Waterfall";

const MOST_RIVALS = 6;
const [ALL, REST, OTHERS, EXPECTED] = ["all rows", "the rest", "the other rules", "expected"];
const NO_ROWS: Rows = { profile: [] };

/**
 * Shows the target's chart. For a change, the waterfall is shown first and the chart on request.
 */
export function Density({ scene }: { scene: Scene }) {
  const { waterfall } = useSession().results;
  const [showsPeriods, setShowsPeriods] = useState(false);
  const toggle = waterfall && (
    <Button look="small" onClick={() => setShowsPeriods(!showsPeriods)}>
      {showsPeriods ? "Waterfall" : "By period"}
    </Button>
  );
  if (!waterfall || showsPeriods) return <Comparison scene={scene}>{toggle}</Comparison>;
  return (
    <Waterfall waterfall={waterfall} shown={scene.kind === "empty" ? null : scene.label}>
      {toggle}
    </Waterfall>
  );
}

function Comparison({ scene, children }: { scene: Scene; children: ComponentChildren }) {
  const { table, results, status, isShared } = useSession();
  const rule = scene.kind === "rule" ? scene.rule : null;
  const anyMove = useMove();
  const move = anyMove?.label === rule?.label ? anyMove : null;
  const isSketch = move !== null && !move.preview;
  const rest = move ? restOf(move, table.target) : rule?.rest;
  const { target, narrowed, chooser } = usePanel(
    results.rules.find(({ label }) => scene.kind !== "empty" && label === scene.label),
    move?.preview?.target.panel,
  );

  const atRest = scene.kind === "annealing" ? scene.frame : rule?.own;
  const measured = move?.preview?.target.own ?? (move ? NO_ROWS : atRest);
  const expects = atRest !== undefined && hasExpected(target, narrowed(atRest));
  // The bars follow the pointer at once, though the kernel's answer may be a step behind.
  const counted = move?.counts && { profile: narrowed(move.counts).profile };
  const own = measured && { ...narrowed(measured), ...counted };

  const others = results.rules.filter(({ label }) => label !== rule?.label);
  const choices = [
    ...(expects ? [EXPECTED] : []),
    ALL,
    REST,
    ...(others.length > 1 ? [OTHERS] : []),
    ...others.map(nameOf),
  ];
  const [choice, setChoice] = useState("");
  // By default the chart has the same baseline as the card's sentence.
  const usual = expects ? EXPECTED : rule ? REST : ALL;
  const against = rule && choices.includes(choice) ? choice : usual;
  const wanted = others.filter((other) => against === OTHERS || against === nameOf(other));
  const hasPanels = target.kind === "single" && target.arms !== null;
  const rivals = wanted.slice(0, hasPanels ? MOST_PANELS - 1 : MOST_RIVALS);
  const finding = move ? move.preview?.findings.find(({ label }) => label === move.label) : rule;

  // The flow is on by default only for an annealed rule. For any other, fitting it would load
  // torch.
  const [flowChoice, setFlowWanted] = useState<boolean | null>(null);
  const isAnnealed = scene.kind === "annealing" || Boolean(rule?.objectives.length);
  const offersFlow =
    hasFlow(table.target) &&
    !expects &&
    (!isShared || (isAnnealed && target.kind === "single" && !results.target));
  const flowWanted = offersFlow && (flowChoice ?? isAnnealed);
  const fitted = flowWanted && !status.busy && ruleAtRest(scene);
  const question = fitted && target.kind === "single" ? { label: fitted.label } : null;
  const settled = useQuery("flow", question, rule?.code);
  const learning = flowWanted && scene.kind === "annealing" ? scene.frame.flow : null;

  const series: Series[] = rivals.map((rival) => {
    const { label, colour, own } = rival;
    return { name: label, label, colour, group: narrowed(own), role: "rival" };
  });
  if (rivals.length === 0) {
    const group =
      against === EXPECTED
        ? measured && expectedOf(target, narrowed(measured))
        : against === REST && rest && narrowed(rest);
    const rows = group ? { group, isSketch } : { group: target.all, label: null };
    series.push({ name: against, colour: null, ...rows, role: "backdrop" });
  }
  if (scene.kind !== "empty" && own) {
    const { label, colour } = scene;
    series.unshift({ name: label, label, colour, group: own, isSketch, role: "subject" });
  }

  const path = scene.kind === "empty" ? [] : rule && move ? [rule.own.profile] : scene.path;
  const isPreview = rule && !results.rules.some(({ code }) => code === rule.code);

  return (
    <section
      class="sy-panel sy-density"
      tabIndex={-1}
      aria-label="Target distribution"
      data-target={target.kind}
    >
      <div class="sy-title">
        {scene.kind === "empty" ? (
          <span class="sy-key">All rows</span>
        ) : (
          <span class="sy-against">
            <span class="sy-key sy-key-rule">{isPreview ? "Preview" : `Rule ${scene.label}`}</span>
            <span class="sy-joint">against</span>
            {rivals.length === 0 && <span class="sy-key" />}
            <select
              aria-label="Compare with"
              value={against}
              onChange={({ currentTarget }) => setChoice(currentTarget.value)}
            >
              {choices.map((each) => (
                <option key={each} value={each}>
                  {each === REST && finding?.parent ? `${REST} of ${finding.parent}` : each}
                </option>
              ))}
            </select>
            {chooser && <span class="sy-joint">in</span>}
            {chooser}
            {rivals.map(({ label, colour }) => (
              <Badge key={label} label={label} colour={colour} />
            ))}
            {wanted.length > rivals.length && (
              <span class="sy-aside">{wanted.length - rivals.length} more not drawn</span>
            )}
          </span>
        )}
        {children}
      </div>
      <Replies />
      <TargetChart
        target={target}
        series={series}
        flow={learning ?? (settled.fresh && !move ? settled.answer : null)}
        drawing={fitted && !move ? "now" : flowWanted || !rule ? "later" : "off"}
        path={path.map((profile) => narrowed({ profile }).profile)}
        canAsk={
          !isShared &&
          !status.closed &&
          table.target.kind === "single" &&
          !hasPanels &&
          !results.waterfall
        }
        description={`${target.name}: ${finding?.comparison || "its distribution"}`}
      >
        {offersFlow && (
          <Button
            look="small"
            aria-pressed={flowWanted}
            aria-busy={question !== null && !settled.fresh}
            title={
              target.kind === "images"
                ? "Draw new images from a flow fitted to each group"
                : "Draw the flow by which the search scores this rule, over its real histogram"
            }
            onClick={() => setFlowWanted(!flowWanted)}
          >
            Fitted flow
          </Button>
        )}
      </TargetChart>
    </section>
  );
}

/** The rows that a moved rule is compared with. Only the kernel knows those of a nested rule. */
function restOf({ preview, counts }: Move, { all }: Target): Rows {
  if (preview) return preview.target.rest;
  if (!counts || mayBeNested(counts)) return NO_ROWS;
  return { profile: all.profile.map((rows, place) => rows - (counts.profile[place] ?? 0)) };
}

function nameOf({ label }: Rule): string {
  return `rule ${label}`;
}
