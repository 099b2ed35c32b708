import { format } from "d3-format";
import { useId, useState } from "preact/hooks";
import { Field } from "../../parts/Field";
import { usePause } from "../../parts/usePause";
import type { ConfigureCommand } from "../../protocol";
import { useSession } from "../../state/connection";
import { Replies } from "../Replies";

export function Options() {
  const { table, results, send } = useSession();
  const { options, objectives, hasOrder, classes } = results;
  const [id, names] = [useId(), table.optionNames];
  const configure = (changes: ConfigureCommand["changes"]) => send({ name: "configure", changes });
  const typed = (name: "min_size" | "max_size" | "budget" | "max_conditions" | "max_levels") => ({
    id: `${id}-${name}`,
    value: String(options[name] ?? ""),
    placeholder: name === "max_size" || name === "budget" ? "no limit" : "automatic",
    onCommit: (text: string) => configure({ [name]: text || null }),
  });
  // Unordered classes have no direction until one of them is named as the positive class.
  const named: ConfigureCommand["changes"] = hasOrder
    ? {}
    : { positive: options.positive ?? classes.at(-1) ?? null };
  const size = (name: "min_size" | "max_size" | "budget") => {
    const share = options[name] !== null && options[name] < 1 ? options[name] : null;
    return (
      <>
        <label for={`${id}-${name}`}>{names[name]}</label>
        <span>
          <Field {...typed(name)} {...(share && { value: format("~%")(share) })} />{" "}
          {share ? "of the rows" : "rows, or a % of them"}
        </span>
      </>
    );
  };
  return (
    <div class="sy-options">
      {options.method === "syflow" && objectives.length > 1 && (
        <>
          <label for={`${id}-objective`}>{names.objective}</label>
          <select
            id={`${id}-objective`}
            class="sy-input"
            value={options.objective}
            onChange={({ currentTarget }) => configure({ objective: currentTarget.value })}
          >
            {objectives.map(({ name, text }) => (
              <option key={name} value={name}>
                {text}
              </option>
            ))}
          </select>
        </>
      )}
      {(hasOrder || classes.length > 0) && (
        <>
          <label for={`${id}-direction`}>{names.direction}</label>
          <select
            id={`${id}-direction`}
            class="sy-input"
            value={options.direction}
            onChange={({ currentTarget }) =>
              configure({ direction: currentTarget.value, ...named })
            }
          >
            <option value="any">unusual in any way</option>
            <option value="high">unusually high</option>
            <option value="low">unusually low</option>
          </select>
        </>
      )}
      {classes.length > 0 && options.direction !== "any" && (
        <>
          <label for={`${id}-positive`}>{names.positive}</label>
          <select
            id={`${id}-positive`}
            class="sy-input"
            value={classes.indexOf(options.positive ?? "")}
            onChange={({ currentTarget }) =>
              configure({ positive: classes[Number(currentTarget.value)] ?? null })
            }
          >
            {hasOrder && <option value={-1}>all, in their order</option>}
            {classes.map((name, place) => (
              <option key={name} value={place}>
                the share of {name}
              </option>
            ))}
          </select>
        </>
      )}
      {options.method === "syflow" && options.budget === null && (
        <Gamma
          id={`${id}-gamma`}
          name={names.gamma}
          value={options.gamma}
          onCommit={(gamma) => configure({ gamma })}
        />
      )}
      {size("min_size")}
      {size("max_size")}
      {options.method === "syflow" && size("budget")}
      <label for={`${id}-max_conditions`}>{names.max_conditions}</label>
      <span>
        <Field {...typed("max_conditions")} /> conditions
      </span>
      <label for={`${id}-max_levels`}>{names.max_levels}</label>
      <span>
        <Field {...typed("max_levels")} /> levels
      </span>
      <p class="sy-aside">These apply to the next search: find more, or rerun a rule.</p>
      <Replies to={({ name }) => name === "configure"} />
    </div>
  );
}

interface GammaProps {
  id: string;
  name?: string;
  value: number;
  onCommit(gamma: number): Promise<unknown>;
}

function Gamma({ id, name, value, onCommit }: GammaProps) {
  const [held, setHeld] = useState<number | null>(null);
  const afterPause = usePause();
  const commit = async (gamma: number) => {
    afterPause(null);
    await onCommit(gamma);
    setHeld((latest) => (latest === gamma ? null : latest));
  };
  return (
    <>
      <label for={id}>{name}</label>
      <span class="sy-gamma">
        <input
          id={id}
          type="range"
          min={0}
          max={Math.max(1, value)}
          step={0.05}
          value={held ?? value}
          onInput={({ currentTarget }) => setHeld(currentTarget.valueAsNumber)}
          onChange={({ currentTarget: { valueAsNumber } }) =>
            afterPause(() => commit(valueAsNumber))
          }
          onBlur={() => held === null || commit(held)}
        />
        <span>small, extreme</span>
        <abbr title="A rule's score is its share of rows to the power γ, times how much it differs">
          γ = {held ?? value}
        </abbr>
        <span>large</span>
      </span>
    </>
  );
}
