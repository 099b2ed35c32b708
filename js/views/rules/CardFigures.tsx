/** The lines of a card below its rule: the finding, the verdict and the size. */

import { count, plural, rowsOf, sampledRows } from "../../format";
import { Icon } from "../../parts/Icon";
import type { Evidence, Finding, Results, Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import { type Move, useMove } from "../../state/preview";
import { SharedRows } from "./SharedRows";

/** The figures at rest stay in place during a move, hidden, so that the card does not shrink. */
export function CardFigures({ rule }: { rule: Rule }) {
  const { results } = useSession();
  const move = useMove();
  return (
    <span class="sy-card-figures">
      <span>
        <Comparison finding={rule} />
        <span class="sy-card-facts">
          <Verdict {...rule.evidence} />
          <Size rule={rule} />
          {rule.liked && (
            <span class="sy-evidence" title="No search or edit may change it">
              <Icon name="like" /> Liked
            </span>
          )}
          <SharedRows label={rule.label} parent={rule.parent} />
        </span>
        <OtherArms finding={rule} />
      </span>
      {move && isAffected(rule, move, results) && <MovedFigures rule={rule} move={move} />}
    </span>
  );
}

function MovedFigures({ rule, move }: { rule: Rule; move: Move }) {
  const { table, isShared } = useSession();
  const finding = findingOf(rule, move);
  const { counts, isWaiting } = move;
  const isComing = isWaiting && table.sampled === null;
  const excuse = isShared
    ? "This page has no figures for a moved bound"
    : isComing
      ? "Working out its figures…"
      : "Let go to see its figures";
  return (
    <span class="sy-moved" aria-busy={isWaiting}>
      <span class="sy-card-facts">
        {move.label === rule.label ? (
          counts && (
            <strong class="sy-tinted">
              {sampledRows(counts.size, counts.share, table)} with the moved bound
            </strong>
          )
        ) : (
          <Size rule={rule} />
        )}
        {move.label === rule.label && finding?.known != null && (
          <span>figures from {count(finding.known)} rows</span>
        )}
        {finding && <Verdict {...finding.evidence} />}
      </span>
      {finding ? <Comparison finding={finding} /> : <span class="sy-aside">{excuse}</span>}
      {finding && <OtherArms finding={finding} />}
    </span>
  );
}

function findingOf(rule: Rule, { preview }: Move): Finding | undefined {
  return preview?.findings.find(({ label }) => label === rule.label);
}

/**
 * Whether a move changes what a rule's card says. Until the kernel answers, assume that it does for
 * a rule inside the moved one, and for a later rule in a waterfall.
 */
function isAffected(rule: Rule, move: Move, { rules, waterfall }: Results): boolean {
  if (rule.label === move.label) return true;
  const finding = findingOf(rule, move);
  const words = (each: Finding) => JSON.stringify([each.comparison, each.otherArms, each.evidence]);
  if (finding) return words(finding) !== words(rule);
  const isInside = rule.parent === move.label || move.counts?.shared[rule.label] === rule.own.size;
  const isLater = rules.indexOf(rule) > rules.findIndex(({ label }) => label === move.label);
  return isInside || (waterfall !== null && isLater);
}

function Comparison({ finding }: { finding: Finding }) {
  return <span class="sy-card-finding">{finding.comparison || "Nothing to compare with"}</span>;
}

/** These lines come after the verdict, which is not about them. */
function OtherArms({ finding }: { finding: Finding }) {
  return finding.otherArms.map((line) => (
    <span key={line} class="sy-other-arm">
      {line}
    </span>
  ));
}

function Verdict({ verdict, text, detail, interval }: Evidence) {
  return (
    <>
      <span class="sy-evidence" data-verdict={verdict} title={detail}>
        <Icon name={verdict} /> {text}
      </span>
      {interval && (
        <span title="The 95% interval of the difference. It allows for how the rule was chosen, so quote this one.">
          95% interval: {interval}
        </span>
      )}
    </>
  );
}

function Size({ rule }: { rule: Rule }) {
  return (
    <span>
      {rowsOf(rule.size, rule.share, useSession().table)}
      {rule.known !== null && `, with figures from ${count(rule.known)}`}
      {rule.groups !== null && ` in ${plural(rule.groups, "group")}`}
    </span>
  );
}
