/** Shows the target's name as a button that opens the question for editing. */

import { useState } from "preact/hooks";
import { Icon } from "../../parts/Icon";
import { Popover } from "../../parts/Popover";
import { useSession } from "../../state/connection";
import { useQuery } from "../../state/queries";
import { QuestionForm } from "./QuestionForm";

export function Question() {
  const { table, results, status, isShared } = useSession();
  const name = <strong>{table.target.name}</strong>;
  if (isShared || status.closed) return name;
  return (
    <Popover
      name="Change the question"
      hint="Choose another target, or ask more of this one"
      face={
        <>
          {name} <Icon name="fold" />
        </>
      }
    >
      {(close) => <Form key={JSON.stringify(results.asked)} onDone={close} />}
    </Popover>
  );
}

function Form({ onDone }: { onDone(): void }) {
  const { results, sendFrom } = useSession();
  const [asked, setAsked] = useState(results.asked);
  const { answer } = useQuery("columns", {}, null);
  const ask = async () => {
    const { problem } = await sendFrom(null, { name: "ask", question: asked });
    if (!problem) onDone();
    return problem;
  };
  if (!answer) return <span class="sy-aside">Reading the columns…</span>;
  return (
    <QuestionForm
      columns={answer.columns}
      asked={asked}
      onChange={setAsked}
      onAsk={ask}
      disabled={asked === results.asked}
    />
  );
}
