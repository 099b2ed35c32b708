import { useRef, useState } from "preact/hooks";
import { Button } from "../../parts/Button";
import { Icon } from "../../parts/Icon";
import type { ExportForm, Rule } from "../../protocol";
import { useSession } from "../../state/connection";
import { ask, useQuery } from "../../state/queries";

const KEEP_DOWNLOAD_MS = 60_000;

export function Export({ rule }: { rule: Rule | undefined }) {
  const { model, table, results } = useSession();
  const [wanted, setForm] = useState<ExportForm>("pandas");
  const form = rule ? wanted : "code";
  const question = form === "code" ? { form } : { form, label: rule?.label };
  const { answer: text, problem, fresh } = useQuery(model, "export", question, results.revision);
  const [news, setNews] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);

  const choice = (each: ExportForm, name: string) => (
    <Button
      aria-pressed={form === each}
      onClick={() => {
        setForm(each);
        setNews("");
      }}
    >
      {name}
    </Button>
  );
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text ?? "");
      setNews("Copied");
    } catch {
      // Pages served over plain HTTP, and some hosts' frames, have no clipboard.
      box.current?.select();
      setNews("Selected: press Ctrl+C or ⌘C");
    }
  };
  const download = async (file: ExportForm, extension: string) => {
    const reply = await ask(model, "export", { form: file });
    if (reply.answer) save(`${table.target.name}-subgroups.${extension}`, reply.answer);
    setNews(reply.problem ?? "");
  };

  return (
    <div class="sy-export">
      <div>
        {rule && choice("pandas", `${rule.label} in pandas`)}
        {rule && choice("sql", `${rule.label} in SQL`)}
        {choice("code", "All rules as a cell")}
      </div>
      <textarea
        ref={box}
        class="sy-input sy-code"
        aria-label="Code"
        readOnly
        value={text ?? problem ?? ""}
      />
      <div>
        <Button look="outlined" disabled={!fresh || !text} onClick={copy}>
          <Icon name="copy" /> Copy
        </Button>
        <span class="sy-aside" aria-live="polite">
          {news}
        </span>
        <Button
          aria-label="Download the report"
          title="One HTML file that opens offline"
          onClick={() => download("report", "html")}
        >
          <Icon name="download" /> Report
        </Button>
        <Button
          aria-label="Download the session"
          title="JSON for sw.load, with no rows of data"
          onClick={() => download("session", "json")}
        >
          <Icon name="download" /> Session
        </Button>
      </div>
    </div>
  );
}

function save(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}
