/** An explorer that has no question yet: the table's columns, and the form to ask one. */

import { max } from "d3-array";
import { useEffect, useState } from "preact/hooks";
import { plural } from "../../format";
import { keepKeys } from "../../parts/keyboard";
import { Notice } from "../../parts/Notice";
import type { Asked, Columns, Message, Origin, TableColumn, Work } from "../../protocol";
import { type Earlier, useEarlier } from "../../state/earlier";
import { useKernelIsGone } from "../../state/jupyter";
import { type Model, newId } from "../../state/model";
import { ask } from "../../state/queries";
import { withColumn } from "../../state/question";
import { Offers } from "../Banners";
import { HiddenFallback } from "../Fallback";
import { QuestionForm } from "./QuestionForm";

const MOST_TILES = 60;

export function Blank({ model, origin }: { model: Model; origin: Origin }) {
  const [table, setTable] = useState<Columns | null>(null);
  const [changed, setAsked] = useState<Asked | null>(null);
  const [filter, setFilter] = useState("");
  const [refusal, setRefusal] = useState<string | null>(null);
  const { offers, forget, adopt } = useEarlier(model, origin);
  const isGone = useKernelIsGone(model, origin.id);
  useEffect(() => {
    if (!isGone) ask(model, "columns", {}).then(({ answer }) => setTable(answer));
  }, [model]);

  const [asked, columns] = [changed ?? table?.asked ?? {}, table?.columns ?? []];
  const open = async (work: Work | null) =>
    (await ask(model, "open", { question: asked, work })).problem;
  const recall = async (offer: Earlier) => {
    const problem = await open(offer.work);
    if (problem) return setRefusal(problem);
    adopt(offer);
    for (const command of offer.unfinished) {
      model.send({ type: "command", id: newId(), command } satisfies Message);
    }
  };
  const matches = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const size = table && `${plural(table.rows, "row")} · ${plural(columns.length, "column")}`;
  const news = isGone ? "The kernel is gone. Run the cell again to go on." : refusal;

  return (
    <section class="syflow-explorer" aria-label="Ask a question" onKeyDown={keepKeys}>
      <div class="sy-header">
        <div class="sy-heading">
          <strong>Which column do you want to understand?</strong>
          <span>{size ?? "Waiting for the kernel"}</span>
        </div>
        {columns.length > MOST_TILES && (
          <input
            type="search"
            class="sy-input"
            aria-label="Filter columns"
            placeholder="Filter columns"
            onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          />
        )}
      </div>
      {news && (
        <Notice role="alert">
          <span>{news}</span>
        </Notice>
      )}
      {!isGone && <Offers own={origin} offers={offers} onRecall={recall} onForget={forget} />}
      <div class="sy-blank">
        <ul class="sy-tiles" aria-label="Columns">
          {matches.slice(0, MOST_TILES).map((column) => (
            <li key={column.name}>
              <Tile
                column={column}
                chosen={asked.target?.[0] === column.name}
                onChoose={() => setAsked(withColumn(asked, "target", column.name))}
              />
            </li>
          ))}
          {matches.length > MOST_TILES && (
            <li>and {plural(matches.length - MOST_TILES, "more column")}</li>
          )}
        </ul>
        <QuestionForm
          columns={columns}
          asked={asked}
          onChange={setAsked}
          onAsk={() => open(null)}
          disabled={isGone}
        />
      </div>
      <HiddenFallback id={origin.id} />
    </section>
  );
}

function Tile(props: { column: TableColumn; chosen: boolean; onChoose(): void }) {
  const { name, kind, summary, counts } = props.column;
  const tallest = max(counts) || 1;
  return (
    <button
      type="button"
      class="sy-tile"
      aria-label={name}
      aria-pressed={props.chosen}
      title={`${name}: ${summary}`}
      data-kind={kind}
      disabled={kind === "other"}
      onClick={props.onChoose}
    >
      <strong>{name}</strong>
      <span class="sy-spark">
        {counts.map((rows, bar) => (
          <span key={bar} style={{ height: `${(100 * rows) / tallest}%` }} />
        ))}
      </span>
      <span class="sy-aside">{summary}</span>
    </button>
  );
}
