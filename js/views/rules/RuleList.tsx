import { useState } from "preact/hooks";
import { bitsChange, count, plural, rowsOf } from "../../format";
import { Fold } from "../../parts/Fold";
import { Icon } from "../../parts/Icon";
import { Notice } from "../../parts/Notice";
import { Popover } from "../../parts/Popover";
import type { Bits, Rule, Search } from "../../protocol";
import { useSession } from "../../state/connection";
import type { Playback } from "../../state/playback";
import { ruleAtRest, type Scene } from "../../state/scene";
import { Failure, Replies } from "../Replies";
import { Feedback } from "./Feedback";
import { RuleCard } from "./RuleCard";
import { RuleEditor } from "./RuleEditor";

interface Props {
  scene: Scene;
  playback: Playback;
  onChoose(label: string): void;
}

const WAITS: Record<Search["phase"], string> = {
  loading: "Loading the search…",
  projecting: "Looking for ways in which the target differs…",
  annealing: "Searching…",
  finishing: "Searching…",
};

export function RuleList({ scene, playback, onChoose }: Props) {
  const { table, results, status, isShared } = useSession();
  const shown = scene.kind === "empty" ? null : scene.label;
  const searching = status.search?.label;
  const replaying = Boolean(playback.current?.frame) || playback.waiting.length > 0;
  const atRest = ruleAtRest(scene);
  const isNew = !results.rules.some(({ label }) => label === searching);
  const settled = !status.busy && !playback.current;
  const [showsLeads, setShowsLeads] = useState(false);
  const hasOnlyLeads = settled && results.hasOnlyLeads;

  const progress = (label: string) => {
    if (label === shown && scene.kind === "annealing") {
      const size = Math.round(scene.frame.share * table.rows);
      return `Taking shape: about ${plural(size, "row")}`;
    }
    if (label !== searching) return playback.waiting.includes(label) ? "Up next" : null;
    return WAITS[status.search?.phase ?? "annealing"];
  };
  const cardProps = ({ label, colour }: Rule | Search, depth: number) => ({
    label,
    colour,
    depth,
    current: label === shown,
    progress: progress(label),
    onChoose,
  });

  return (
    <section
      class="sy-panel sy-rules"
      tabIndex={-1}
      aria-label="Rules"
      data-phase={status.search?.phase}
    >
      <div class="sy-title">
        Rules
        <div class="sy-feedback">{atRest && !isShared && <Feedback rule={atRest} />}</div>
      </div>
      <Failure />
      <Replies />
      {settled && <Summary />}
      <div class="sy-rule-scroll">
        {hasOnlyLeads && (
          <Fold open={showsLeads} onToggle={setShowsLeads}>
            {plural(results.rules.length, "lead")}
          </Fold>
        )}
        <ul hidden={hasOnlyLeads && !showsLeads}>
          {nested(results.rules, null, 0).map(({ rule, depth }) => (
            <RuleCard key={rule.label} {...cardProps(rule, depth)} rule={rule} />
          ))}
          {status.search && isNew && (
            <RuleCard key={status.search.label} {...cardProps(status.search, 0)} rule={null} />
          )}
        </ul>
      </div>
      <div class="sy-rules-foot">
        {results.rules.length > 0 && !replaying && (
          <span class="sy-coverage sy-at-rest-only">
            <span>In any rule: {rowsOf(results.covered, results.coveredShare, table)}</span>
            {results.budget === null ? (
              <span>In no rule: {rowsOf(results.uncovered, results.uncoveredShare, table)}</span>
            ) : (
              <span>Budget: {plural(results.budget, "row")}</span>
            )}
          </span>
        )}
        {results.bits && <CodeLength bits={results.bits} />}
        {!isShared && (
          <Popover
            name="Write a rule"
            hint="Add a rule of your own"
            face={
              <>
                <Icon name="find" /> Write a rule
              </>
            }
            disabled={status.closed}
            lasting
          >
            {(close) => <RuleEditor onDone={close} />}
          </Popover>
        )}
      </div>
    </section>
  );
}

function CodeLength({ bits: { total, saved } }: { bits: Bits }) {
  const hint = `The rules describe the target in ${count(total)} bits, themselves included. Fewer is better.`;
  return (
    <abbr class="sy-bits sy-at-rest-only" title={hint} data-sign={Math.sign(saved)}>
      {saved === 0 ? `${count(total)} bits` : `Last step: ${bitsChange(saved)}`}
    </abbr>
  );
}

/** Orders the rules by arrival, but puts each nested rule directly under its parent. */
function nested(rules: Rule[], parent: string | null, depth: number): Entry[] {
  const parentOf = (rule: Rule) => rules.find(({ label }) => label === rule.parent)?.label ?? null;
  return rules
    .filter((rule) => parentOf(rule) === parent)
    .flatMap((rule) => [{ rule, depth }, ...nested(rules, rule.label, depth + 1)]);
}

interface Entry {
  rule: Rule;
  depth: number;
}

function Summary() {
  const { results, status } = useSession();
  if (results.hasOnlyLeads) {
    return (
      <Notice>
        <span>
          <strong>No rule is beyond chance.</strong> A search finds something even in noise, so its
          rules are only leads. That does not show that there are no differences.
        </span>
      </Notice>
    );
  }
  if (results.rules.length === 0) {
    return (
      <div class="sy-empty">
        <strong>{status.stopped ? "Stopped before the first rule" : "No rules yet"}</strong>
        {results.shortfall ??
          "Find more looks for rows whose target is unusual, and describes them in a few conditions."}
      </div>
    );
  }
  return null;
}
