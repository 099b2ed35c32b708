/** A question in plain words: a target, and what else to take into account. */

import { useState } from "preact/hooks";
import { Button } from "../../parts/Button";
import { Icon } from "../../parts/Icon";
import { Notice } from "../../parts/Notice";
import type { Asked, TableColumn } from "../../protocol";
import { CLAUSES, type Clause, choicesFor, takesSeveral, withColumn } from "../../state/question";

const AT_RANDOM = "randomised";

interface Props {
  columns: TableColumn[];
  asked: Asked;
  onChange(asked: Asked): void;
  /** Resolves with the problem, if there is one. */
  onAsk(): Promise<string | null>;
  disabled?: boolean;
}

export function QuestionForm({ columns, asked, onChange, onAsk, disabled }: Props) {
  const [tried, setTried] = useState<{ asked: Asked; problem?: string | null } | null>(null);
  const isWaiting = tried !== null && tried.problem === undefined;
  const submit = async () => {
    setTried({ asked });
    setTried({ asked, problem: await onAsk() });
  };
  const select = (
    name: string,
    value: string,
    choices: string[],
    empty: string | null,
    choose: (value: string) => void,
  ) => (
    <select
      class="sy-input"
      aria-label={name}
      value={value}
      data-empty={!value}
      onChange={({ currentTarget }) => choose(currentTarget.value)}
    >
      {empty !== null && <option value="">{empty}</option>}
      {(!value || choices.includes(value) ? choices : [value, ...choices]).map((each) => (
        <option key={each} value={each}>
          {each}
        </option>
      ))}
    </select>
  );
  const setting = (option: string) => (value: string) =>
    onChange({ ...asked, [option]: value ? [value] : [] });

  const line = (clause: Clause) => {
    const { option, words, hint } = clause;
    const [names, choices] = [asked[option] ?? [], choicesFor(clause, columns, asked)];
    if (names.length + choices.length === 0) return null;
    const choose = (name: string) => {
      const latest = option === "change" && columns.find((each) => each.name === name)?.latest;
      onChange({ ...withColumn(asked, option, name), ...(latest ? { periods: latest } : {}) });
    };
    const column = columns.find(({ name }) => name === names[0]);
    const [levels, direction] = [column?.levels ?? [], asked.direction?.[0] ?? "any"];
    const control = asked.control?.[0] ?? "";
    const [[from = control, to = ""], periods] = [asked.periods ?? [], column?.periods ?? []];
    const choosePeriod = (place: number) => (value: string) =>
      onChange({ ...asked, control: [], periods: place ? [from, value] : [value, to] });
    return (
      <div key={option} class="sy-clause">
        <span>{words}</span>
        <div>
          {takesSeveral(option) &&
            names.map((name) => (
              <Button
                key={name}
                look="outlined"
                aria-label={`${words} ${name} no longer`}
                onClick={() =>
                  onChange({ ...asked, [option]: names.filter((each) => each !== name) })
                }
              >
                {name} <Icon name="remove" />
              </Button>
            ))}
          {select(
            words,
            takesSeveral(option) ? "" : (names[0] ?? ""),
            choices,
            option === "target" && names[0] ? null : hint,
            choose,
          )}
          {option === "target" &&
            names[0] &&
            select(
              "Direction",
              direction === "any" ? "" : direction,
              ["high", "low"],
              "unusual in any way",
              setting("direction"),
            )}
          {option === "target" &&
            direction !== "any" &&
            column?.kind === "levels" &&
            select(
              "Class",
              asked.positive?.[0] ?? "",
              levels,
              "in which class?",
              setting("positive"),
            )}
          {option === "compare" && names[0] && (
            <>against {select("Control", control, levels, "the usual one", setting("control"))}</>
          )}
          {(option === "compare" || option === "slope") &&
            names[0] &&
            select(
              "Assignment",
              asked.randomized?.[0] ? AT_RANDOM : "",
              [AT_RANDOM],
              "not randomised",
              (value) => setting("randomized")(value && "yes"),
            )}
          {option === "change" && names[0] && (
            <>
              <div class="sy-periods">
                from {select("Earlier period", from, periods, "the earlier", choosePeriod(0))}
                to{" "}
                {select(
                  "Later period",
                  to,
                  periods,
                  from ? "all others" : "the later",
                  choosePeriod(1),
                )}
              </div>
              in the
              {select(
                "Figure",
                asked.aggregate?.[0] ?? "mean",
                ["mean", "sum"],
                null,
                setting("aggregate"),
              )}
            </>
          )}
        </div>
      </div>
    );
  };

  return (
    <div class="sy-ask">
      {CLAUSES.map(line)}
      {tried?.asked === asked && tried.problem && (
        <Notice role="alert" failed>
          <span>{tried.problem}</span>
        </Notice>
      )}
      <Button
        look="outlined"
        aria-busy={isWaiting}
        disabled={disabled || isWaiting || !asked.target?.[0]}
        onClick={submit}
      >
        Find rules
      </Button>
    </div>
  );
}
