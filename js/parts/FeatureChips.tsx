import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format";

interface Props {
  name: string;
  features: string[];
  children(feature: string): ComponentChildren;
}

const MOST_LISTED = 100;
const FEW = 12;

/** A chip for each feature. Many get a filter, and only the first matches are drawn. */
export function FeatureChips({ name, features, children }: Props) {
  const [query, setQuery] = useState("");
  const searchable = features.length > FEW || query !== "";
  const matches = features.filter((each) =>
    each.toLowerCase().includes(query.trim().toLowerCase()),
  );
  return (
    <div class="sy-feature-chips">
      {searchable && (
        <input
          type="search"
          class="sy-input"
          aria-label="Filter features"
          placeholder="Filter features"
          data-first
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      )}
      <ul class="sy-chips" aria-label={name}>
        {matches.slice(0, MOST_LISTED).map((feature) => (
          <li key={feature} class="sy-chip">
            {children(feature)}
          </li>
        ))}
        {matches.length > MOST_LISTED && <li>and {count(matches.length - MOST_LISTED)} more</li>}
        {matches.length === 0 && <li>None of them has that name.</li>}
      </ul>
    </div>
  );
}
