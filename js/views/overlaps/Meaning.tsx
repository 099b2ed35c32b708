/** One overlap: its target beside that of each rule's other rows, its meaning, and what to do. */

import { plural } from "../../format";
import { painted } from "../../parts/Badge";
import { Button } from "../../parts/Button";
import { CommandButton } from "../../parts/CommandButton";
import type { Overlap } from "../../protocol";
import { useSession } from "../../state/connection";
import { useQuery } from "../../state/queries";
import type { Series } from "../target/series";
import { TargetChart } from "../target/TargetChart";

const SHARED_COLOUR = "var(--sy-muted)";

export function Meaning({ pair }: { pair: Overlap }) {
  const { model, results } = useSession();
  const { a, b } = pair;
  const [first, second] = [a, b].map((name) => results.rules.find(({ label }) => label === name));
  const { answer, fresh } = useQuery(model, "overlap", { a, b }, [first?.code, second?.code]);
  if (!answer || !fresh || !first || !second) return <div class="sy-meaning" />;

  // Colours come round again after a few rules.
  const paler = `color-mix(in srgb, ${second.colour} 45%, var(--sy-paper))`;
  const colourOfB = second.colour === first.colour ? paler : second.colour;
  const parts = [
    { name: `${a} and ${b}`, colour: SHARED_COLOUR, group: answer.shared, role: "subject" },
    { name: `${a} only`, colour: first.colour, group: answer.onlyA, role: "rival" },
    { name: `${b} only`, colour: colourOfB, group: answer.onlyB, role: "rival" },
  ] as const satisfies Series[];
  const series = parts.filter(({ group }) => group.size > 0);
  return (
    <div class="sy-meaning">
      <p>
        <span>{answer.meaning}</span>
        <Offer pair={pair} />
      </p>
      <div class="sy-legend">
        {series.map(({ name, colour, group }) => (
          <span key={name} class="sy-key sy-key-rule" style={painted(colour)}>
            {name}: {plural(group.size, "row")}
          </span>
        ))}
      </div>
      <TargetChart series={series} description={answer.meaning} />
    </div>
  );
}

function Offer({ pair: { a, b, kind } }: { pair: Overlap }) {
  const { select } = useSession();
  if (kind === "uncertain") return null;
  if (kind === "redundant" || kind === "interaction") {
    const [command, text] =
      kind === "redundant"
        ? ([{ name: "remove", label: b }, `Remove ${b}`] as const)
        : ([{ name: "combine", first: a, second: b }, `Add “${a} and ${b}”`] as const);
    return (
      <CommandButton command={command} name={text} look="outlined">
        {text}
      </CommandButton>
    );
  }
  const label = kind === "exception" ? b : a;
  return (
    <Button look="outlined" onClick={() => select(label)}>
      Show {label}
    </Button>
  );
}
