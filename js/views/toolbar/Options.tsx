import { useId, useState } from "preact/hooks";
import { Field } from "../../parts/Field";
import type { Options as Values } from "../../protocol";
import { useSession } from "../../state/connection";

export function Options() {
  const { results, send } = useSession();
  const { options, objectives, hasDirection } = results;
  const id = useId();
  const configure = (changes: Partial<Values>) => send({ name: "configure", changes });
  const whole = (name: "min_size" | "max_conditions") => ({
    id: `${id}-${name}`,
    value: String(options[name] ?? ""),
    placeholder: "automatic",
    // Text that is no number goes as it is, so that the refusal can quote it.
    onCommit: (text: string) =>
      configure({ [name]: /^\d+$/.test(text) ? Number(text) : text || null }),
  });
  return (
    <div class="sy-options">
      {options.method === "syflow" && objectives.length > 1 && (
        <>
          <label for={`${id}-objective`}>Subgroups differ in</label>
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
          <label for={`${id}-direction`}>Look for targets that are</label>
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
          value={options.gamma}
          onCommit={(gamma) => configure({ gamma })}
        />
      )}
      <label for={`${id}-min_size`}>Smallest subgroup</label>
      <span>
        <Field {...whole("min_size")} /> rows
      </span>
      <label for={`${id}-max_conditions`}>Longest rule</label>
      <span>
        <Field {...whole("max_conditions")} /> conditions
      </span>
      <p class="sy-aside">These apply to the next search: find more, or rerun a rule.</p>
    </div>
  );
}

function Gamma(props: { id: string; value: number; onCommit(gamma: number): Promise<unknown> }) {
  const { id, value, onCommit } = props;
  const [held, setHeld] = useState<number | null>(null);
  const commit = async (gamma: number) => {
    await onCommit(gamma);
    setHeld((latest) => (latest === gamma ? null : latest));
  };
  return (
    <>
      <label for={id}>Size of subgroups</label>
      <span class="sy-gamma">
        <input
          id={id}
          type="range"
          min={0}
          max={Math.max(1, value)}
          step={0.05}
          value={held ?? value}
          onInput={({ currentTarget }) => setHeld(currentTarget.valueAsNumber)}
          onChange={({ currentTarget }) => commit(currentTarget.valueAsNumber)}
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
