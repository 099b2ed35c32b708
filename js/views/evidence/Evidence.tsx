/** Shows the figures to quote for the selected rule. They are fetched once this is unfolded. */

import { useState } from "preact/hooks";
import { figure, plural, pValue } from "../../format";
import { Fold } from "../../parts/Fold";
import type { FigureTable, Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import { useQuery } from "../../state/queries";
import { MovedNote } from "../MovedNote";
import { Replies } from "../Replies";
import { Alternatives } from "./Alternatives";

interface Props {
  label: string | null;
  /** It is undefined while the first search for this label runs. */
  rule: Rule | undefined;
  alone: boolean;
}

export function Evidence({ label, rule, alone }: Props) {
  const { results, status, isShared } = useSession();
  const [open, setOpen] = useState(alone);
  const [showsMore, setShowsMore] = useState(false);
  const isLoading = status.search?.phase === "loading";
  const question = open && rule && !isLoading ? { label: rule.label } : null;
  const { answer, problem, fresh } = useQuery("evidence", question, results.step, rule?.code);
  return (
    <section class="sy-panel sy-trust" tabIndex={-1} aria-label="Evidence">
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          {label ? `Evidence for ${label}` : "Evidence"}
        </Fold>
        <MovedNote open={open} />
        <span class="sy-aside">
          {!open && `Figures to quote${isShared ? "" : ", and other ways to say it"}`}
          {open &&
            (rule
              ? answer
                ? null
                : (problem ?? "Waiting for the kernel")
              : "There is no rule yet.")}
        </span>
      </div>
      <Replies />
      {open && rule && (
        <div class="sy-trust-body sy-at-rest-only" aria-busy={!fresh}>
          <div class="sy-trust-words">
            {answer?.sentences.map((sentence) => (
              <p key={sentence}>{sentence}</p>
            ))}
            <p class="sy-aside">{rule.evidence.detail}</p>
            {!isShared && <Alternatives rule={rule} />}
          </div>
          <div class="sy-trust-figures">
            {answer?.tables.map((table) => (
              <Table key={table.sides[0]?.[0]} {...table} showsMore={showsMore} />
            ))}
            {answer && answer.more > 0 && (
              <p class="sy-aside">
                {plural(answer.more, "more column")} of the target, in which the rule differs less
              </p>
            )}
            <div class="sy-scores">
              <Fold open={showsMore} onToggle={setShowsMore}>
                More figures
              </Fold>
              {showsMore && <Scores rule={rule} />}
            </div>
          </div>
        </div>
      )}
    </section>
  );
}

function Scores({ rule }: { rule: Rule }) {
  const { gamma } = useSession().results.options;
  return (
    <ul>
      {rule.pValue !== null && (
        <li>
          <strong>{pValue(rule.pValue)}:</strong> how often chance would give such a difference,
          allowing for the rule’s choice.
        </li>
      )}
      <li>
        <strong>Score {figure(rule.score)}:</strong> what the search raises: the share of rows to
        the power {gamma}, times {rule.effectName}.
      </li>
      <li>
        <strong>KL {figure(rule.kl)}:</strong> how far the rule’s target is from that of all rows,
        in nats.
      </li>
    </ul>
  );
}

function Table(props: FigureTable & { showsMore: boolean }) {
  const [headings, ...sides] = props.sides;
  const contrasts = [...props.contrasts, ...(props.showsMore ? props.more : [])];
  return (
    <table>
      <thead>
        <tr>
          {headings?.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {sides.map(([name, own, rest]) => (
          <tr key={name}>
            <td>{name}</td>
            <td>
              <strong>{own}</strong>
            </td>
            <td>{rest}</td>
          </tr>
        ))}
        {contrasts.map(([name, figure, remark]) => (
          <tr key={name}>
            <td>{name}</td>
            <td colSpan={2}>
              <strong>{figure}</strong> <span class="sy-aside">{remark}</span>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
