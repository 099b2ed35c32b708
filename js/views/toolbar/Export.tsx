import { useRef, useState } from "preact/hooks";
import { Button } from "../../parts/Button";
import { Icon } from "../../parts/Icon";
import type { Rule, RuleExports } from "../../protocol";
import { useSession } from "../../state/connection";
import { ask } from "../../state/queries";

type Form = keyof RuleExports | "cell";

const KEEP_DOWNLOAD_MS = 60_000;

export function Export({ rule }: { rule: Rule | undefined }) {
  const { model, table, results, exports, kernelIsGone } = useSession();
  const [wanted, setForm] = useState<Form>("pandas");
  const form = rule ? wanted : "cell";
  const code = form === "cell" ? exports?.cell : exports?.rules[rule?.label ?? ""]?.[form];
  const text = code?.text;
  const fresh = exports?.resultsRevision === results.revision || kernelIsGone;
  const [news, setNews] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);

  const choice = (each: Form, name: string) => (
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
  const download = (extension: string, contents?: string | null, problem?: string | null) => {
    if (contents) save(`${table.target.name}-subgroups.${extension}`, contents);
    setNews(problem ?? "");
  };
  const downloadReport = async () => {
    setNews("Waiting for the kernel…");
    const { answer, problem } = await ask(model, "report", {});
    download("html", answer, problem);
  };

  return (
    <div class="sy-export">
      <div>
        {rule && choice("pandas", `${rule.label} in pandas`)}
        {rule && choice("sql", `${rule.label} in SQL`)}
        {choice("cell", "All rules as a cell")}
      </div>
      <textarea
        ref={box}
        class="sy-input sy-code"
        aria-label="Code"
        readOnly
        value={text ?? code?.problem ?? ""}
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
          disabled={kernelIsGone}
          onClick={downloadReport}
        >
          <Icon name="download" /> Report
        </Button>
        <Button
          aria-label="Download the session"
          title="JSON for sw.load, with no rows of data"
          disabled={!fresh}
          onClick={() => download("json", exports?.session.text, exports?.session.problem)}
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
