import { useId, useState } from "preact/hooks";
import { Field } from "../../parts/Field";
import { usePause } from "../../parts/usePause";
import type { ConfigureCommand } from "../../protocol";
import { useSession } from "../../state/connection";
import { Replies } from "../Replies";

export function Options() {
  const { table, results, send } = useSession();
  const { options, objectives, hasDirection } = results;
  const [id, names] = [useId(), table.optionNames];
  const configure = (changes: ConfigureCommand["changes"]) => send({ name: "configure", changes });
  const whole = (name: "min_size" | "max_conditions") => ({
    id: `${id}-${name}`,
    value: String(options[name] ?? ""),
    placeholder: "automatic",
    onCommit: (text: string) => configure({ [name]: text || null }),
  });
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
      {hasDirection && (
        <>
          <label for={`${id}-direction`}>{names.direction}</label>
          <select
            id={`${id}-direction`}
            class="sy-input"
            value={options.direction}
            onChange={({ currentTarget }) => configure({ direction: currentTarget.value })}
          >
            <option value="any">unusual in any way</option>
            <option value="high">unusually high</option>
            <option value="low">unusually low</option>
          </select>
        </>
      )}
      {options.method === "syflow" && (
        <Gamma
          id={`${id}-gamma`}
          name={names.gamma}
          value={options.gamma}
          onCommit={(gamma) => configure({ gamma })}
        />
      )}
      <label for={`${id}-min_size`}>{names.min_size}</label>
      <span>
        <Field {...whole("min_size")} /> rows
      </span>
      <label for={`${id}-max_conditions`}>{names.max_conditions}</label>
      <span>
        <Field {...whole("max_conditions")} /> conditions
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
