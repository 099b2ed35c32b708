/** Finds the words or tags of one column, and gives the chosen one a row. */

import { useState } from "preact/hooks";
import { count, plural } from "../../format";
import { Button } from "../../parts/Button";
import { DropButton } from "../../parts/CommandButton";
import type { TermColumn } from "../../protocol";
import { useSession } from "../../state/connection";
import { useQuery } from "../../state/queries";

interface Props {
  column: TermColumn;
  /** It is null while no rule is at rest. */
  onChoose: ((feature: string) => void) | null;
}

export function TermSearch({ column: { name, kind }, onChoose }: Props) {
  const [text, setText] = useState("");
  const { answer } = useQuery("terms", { column: name, text }, useSession().results.step, name);
  return (
    <div class="sy-feature-chips">
      <input
        type="search"
        class="sy-input"
        aria-label={`Search the ${kind}s of ${name}`}
        placeholder={`Search ${kind}s`}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <ul class="sy-chips" aria-label={`The ${kind}s of ${name}`}>
        {answer?.map((term) => (
          <li key={term.feature} class="sy-chip">
            <Button
              aria-label={`Add ${term.text}`}
              title={`In ${plural(term.rows, "row")}. Give it a row above, to set a condition on it.`}
              disabled={!onChoose}
              onClick={() => onChoose?.(term.feature)}
            >
              <span>{term.text}</span> <span class="sy-aside">{count(term.rows)}</span>
            </Button>
          </li>
        ))}
        {answer?.length === 0 && <li>No {kind} like that is in five rows or more.</li>}
        <li>
          <DropButton feature={name} look="small">
            Drop all {kind}s
          </DropButton>
        </li>
      </ul>
    </div>
  );
}
