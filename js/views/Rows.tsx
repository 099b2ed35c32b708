/** Lists the rows of the selected rule. They leave the kernel only once this panel is unfolded. */

import { useState } from "preact/hooks";
import { count, plural, shortened } from "../format";
import { Button } from "../parts/Button";
import { Fold } from "../parts/Fold";
import { Icon } from "../parts/Icon";
import { Picture } from "../parts/Picture";
import type { Rule } from "../protocol";
import { useSession } from "../state/connection";
import { useQuery } from "../state/queries";
import { MovedNote } from "./MovedNote";

const LONGEST_NAME = 44;

interface Props {
  label: string | null;
  /** It is undefined while the first search for this label runs. */
  rule: Rule | undefined;
  alone: boolean;
}

export function Rows({ label, rule, alone }: Props) {
  const { table } = useSession();
  const [open, setOpen] = useState(alone);
  const [page, setPage] = useState({ code: "", start: 0 });
  const start = page.code === rule?.code ? page.start : 0;
  const question = open && rule ? { label: rule.label, start } : null;
  const { answer, problem } = useQuery("rows", question, rule?.code, rule?.code);
  const preview = question && answer;
  const names = preview?.columns.map(({ name }) => name);
  const turn = (rows: number) => setPage({ code: rule?.code ?? "", start: start + rows });
  return (
    <section class="sy-panel sy-rows" aria-label="Rows">
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          {label ? `Rows of ${label}` : "Rows"}
        </Fold>
        <MovedNote open={open} />
        {open && !preview && (
          <span class="sy-aside">
            {rule ? (problem ?? "Waiting for the kernel") : "There is no rule yet."}
          </span>
        )}
        {rule && preview && (
          <span class="sy-pager sy-at-rest-only">
            {count(preview.start + 1)}–{count(preview.start + preview.index.length)} of{" "}
            {count(rule.own.size)}
            {table.sampled !== null && " in the sample"}
            <Button
              aria-label="Previous rows"
              disabled={start === 0}
              onClick={() => turn(-preview.pageRows)}
            >
              <Icon name="back" />
            </Button>
            <Button
              aria-label="Next rows"
              disabled={start + preview.pageRows >= rule.own.size}
              onClick={() => turn(preview.pageRows)}
            >
              <Icon name="fold" />
            </Button>
          </span>
        )}
      </div>
      {preview && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div class="sy-table sy-at-rest-only" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <td />
                {table.target.kind === "images" && <th>image</th>}
                {preview.columns.map(({ name }) => (
                  <th key={name} title={name}>
                    <div>{shortened(name, LONGEST_NAME, names)}</div>
                  </th>
                ))}
                {preview.more > 0 && (
                  <th class="sy-aside">and {plural(preview.more, "more column")}</th>
                )}
              </tr>
            </thead>
            <tbody>
              {preview.index.map((name, row) => (
                <tr key={preview.start + row}>
                  <th scope="row">{name}</th>
                  {table.target.kind === "images" && (
                    <td>
                      <Picture shape={table.target} pixels={preview.pictures[row]} />
                    </td>
                  )}
                  {preview.columns.map(({ name: column, cells }) => (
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
