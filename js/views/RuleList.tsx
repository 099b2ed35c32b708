import { plural, rowsOf } from "../format";
import { Meter } from "../parts/Meter";
import type { Rule, Search } from "../protocol";
import { useSession } from "../state/connection";
import type { Playback } from "../state/playback";
import type { Scene } from "../state/scene";
import { RuleCard } from "./RuleCard";

interface Props {
  scene: Scene;
  playback: Playback;
  onChoose(label: string): void;
}

export function RuleList({ scene, playback, onChoose }: Props) {
  const { table, results, status } = useSession();
  const onStage = scene.kind === "empty" ? null : scene.label;
  const searching = status.search?.label;
  const replaying = Boolean(playback.current?.frame) || playback.waiting.length > 0;
  const isNew = !results.rules.some(({ label }) => label === searching);

  const progress = (label: string) => {
    if (label === onStage && scene.kind === "annealing") {
      const size = Math.round(scene.frame.share * table.rows);
      // A later rule anneals on the rows that earlier ones leave, and counts only those.
      const isFirst = (results.rules[0]?.label ?? label) === label;
      return `Taking shape: about ${plural(size, isFirst ? "row" : "new row")}`;
    }
    if (label !== searching) return playback.waiting.includes(label) ? "Up next" : null;
    return status.search?.phase === "loading" ? "Loading the search…" : "Searching…";
  };
  const cardProps = ({ label, colour }: Rule | Search, depth: number) => ({
    label,
    colour,
    depth,
    current: label === onStage,
    progress: progress(label),
    onChoose,
  });

  return (
    <section class="sy-panel sy-rules" aria-label="Rules">
      <div class="sy-title">Rules</div>
      <Notice settled={!status.busy && !playback.current} />
      <div class="sy-rule-scroll">
        <ul>
          {nested(results.rules, null, 0).map(({ rule, depth }) => (
            <RuleCard key={rule.label} {...cardProps(rule, depth)} rule={rule} />
          ))}
          {status.search && isNew && (
            <RuleCard key={status.search.label} {...cardProps(status.search, 0)} rule={null} />
          )}
        </ul>
      </div>
      <div class="sy-uncovered">
        {results.rules.length > 0 && !replaying && (
          <>
            <span>In no rule: {rowsOf(results.uncovered, table.rows)}</span>
            <Meter share={results.uncovered / table.rows} />
          </>
        )}
      </div>
    </section>
  );
}

/** The rules in order of arrival, but with each exception right under its parent. */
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

function Notice({ settled }: { settled: boolean }) {
  const { results, status } = useSession();
  if (status.error) {
    return (
      <div class="sy-notice sy-failure" role="alert">
        <strong>That did not work, and nothing was changed.</strong> {status.error}
      </div>
    );
  }
  if (settled && results.nothingHeldUp) {
    return (
      <div class="sy-notice">
        <strong>Nothing held up on unseen rows.</strong> A search always finds something, even in
        noise, so take these rules as chance.
      </div>
    );
  }
  if (settled && results.rules.length === 0) {
    return (
      <div class="sy-empty">
        <strong>{status.stopped ? "Stopped before the first rule" : "No rules yet"}</strong>
        Find more looks for rows whose target is unusual, and describes them in a few conditions.
      </div>
    );
  }
  return null;
}
