/** A peek at the selected rule's rows. They leave the kernel only once this is unfolded. */

import { useState } from "preact/hooks";
import { count } from "../format";
import { Button } from "../parts/Button";
import { Fold } from "../parts/Fold";
import { Icon } from "../parts/Icon";
import { Picture } from "../parts/Picture";
import type { Rule } from "../protocol";
import { useSession } from "../state/connection";
import { useQuery } from "../state/queries";

export function Rows({ rule, alone }: { rule: Rule | undefined; alone: boolean }) {
  const { model, table } = useSession();
  const [open, setOpen] = useState(alone);
  const [page, setPage] = useState({ code: "", start: 0 });
  const start = page.code === rule?.code ? page.start : 0;
  const question = open && rule ? { label: rule.label, start } : null;
  const { answer } = useQuery(model, "rows", question, rule?.code);
  const peek = question && answer;
  const turn = (rows: number) => setPage({ code: rule?.code ?? "", start: start + rows });
  return (
    <section class="sy-panel sy-rows" aria-label="Rows">
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          {rule ? `Rows of ${rule.label}` : "Rows"}
        </Fold>
        {open && !rule && <span class="sy-aside">There is no rule yet.</span>}
        {rule && peek && (
          <span class="sy-pager">
            {count(peek.start + 1)}–{count(peek.start + peek.index.length)} of{" "}
            {count(rule.own.size)}
            <Button
              aria-label="Previous rows"
              disabled={start === 0}
              onClick={() => turn(-peek.pageRows)}
            >
              <Icon name="back" />
            </Button>
            <Button
              aria-label="Next rows"
              disabled={start + peek.pageRows >= rule.own.size}
              onClick={() => turn(peek.pageRows)}
            >
              <Icon name="fold" />
            </Button>
          </span>
        )}
      </div>
      {peek && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div class="sy-table" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <td />
                {table.target.kind === "images" && <th>image</th>}
                {peek.columns.map(({ name }) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {peek.index.map((name, row) => (
                <tr key={peek.start + row}>
                  <th scope="row">{name}</th>
                  {table.target.kind === "images" && (
                    <td>
                      <Picture shape={table.target} pixels={peek.pictures[row]} />
                    </td>
                  )}
                  {peek.columns.map(({ name: column, cells }) => (
                    <td key={column}>{cells[row] ?? <span class="sy-aside">missing</span>}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}
