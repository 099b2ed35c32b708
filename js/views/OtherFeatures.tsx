/** The features that have no row of their own: unused ones behind a fold, and dropped ones. */

import { useState } from "preact/hooks";
import { count, plural } from "../format";
import { CommandButton, DropButton } from "../parts/CommandButton";
import { Fold } from "../parts/Fold";
import { useSession } from "../state/connection";
import type { Scene } from "../state/scene";

const MOST_LISTED = 30;

export function OtherFeatures({ scene }: { scene: Scene }) {
  const { table, results } = useSession();
  const [open, setOpen] = useState(false);
  const elsewhere = new Set([...scene.rows.map((row) => row.feature.name), ...results.dropped]);
  const folded = table.features.filter((name) => !elsewhere.has(name));
  const more = scene.rows.some((row) => !row.condition) ? "more " : "";
  const noun = scene.kind === "rule" ? `${more}unused feature` : "more feature";
  return (
    <>
      <div class="sy-others">
        {folded.length > 0 && (
          <Fold open={open} onToggle={setOpen}>
            {plural(folded.length, noun)}
          </Fold>
        )}
        {results.dropped.length > 0 && <Dropped features={results.dropped} />}
      </div>
      {open && folded.length > 0 && <Unused features={folded} />}
    </>
  );
}

function Dropped({ features }: { features: string[] }) {
  return (
    <ul class="sy-chips" aria-label="Dropped features">
      <li>Dropped:</li>
      {features.map((feature) => (
        <li key={feature} class="sy-chip">
          <s title={feature}>{feature}</s>
          <CommandButton
            command={{ name: "restore", feature }}
            name={`Restore ${feature}`}
            hint="Let later searches use this feature again"
          >
            Restore
          </CommandButton>
        </li>
      ))}
    </ul>
  );
}

function Unused({ features }: { features: string[] }) {
  const [query, setQuery] = useState("");
  const searchable = features.length > MOST_LISTED;
  const needle = searchable ? query.trim().toLowerCase() : "";
  const matches = features.filter((name) => name.toLowerCase().includes(needle));
  return (
    <div class="sy-unused">
      {searchable && (
        <input
          type="search"
          data-lm-suppress-shortcuts="true"
          aria-label="Filter features"
          placeholder="Filter features"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      )}
      <ul class="sy-chips" aria-label="Unused features">
        {matches.slice(0, MOST_LISTED).map((feature) => (
          <li key={feature} class="sy-chip">
            <span title={feature}>{feature}</span>
            <DropButton feature={feature}>Drop</DropButton>
          </li>
        ))}
        {matches.length > MOST_LISTED && <li>and {count(matches.length - MOST_LISTED)} more</li>}
        {matches.length === 0 && <li>No unused feature has that name.</li>}
      </ul>
    </div>
  );
}
