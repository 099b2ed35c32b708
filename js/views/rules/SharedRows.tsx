/** Names the rules that hold most of this rule's rows, each with its share of them. */

import { percent, plural } from "../../format";
import { painted } from "../../parts/Badge";
import type { Rule } from "../../protocol";
import { useSession } from "../../state/connection";

const MOST_NAMED = 2;

export function SharedRows({ label, parent }: Pick<Rule, "label" | "parent">) {
  const { rules, overlaps } = useSession().results;
  const shared = overlaps
    .filter(({ a, b }) => a === label || b === label)
    .map(({ a, b, size, shares: [ofA, ofB] }) =>
      a === label ? { other: b, size, share: ofA } : { other: a, size, share: ofB },
    )
    .filter(({ other }) => other !== parent) // The card names its parent already.
    .sort((first, second) => second.share - first.share);
  if (shared.length === 0) return null;
  const parts = shared.map(
    ({ other, size, share }) => `${plural(size, "row")} (${percent(share)}) with ${other}`,
  );
  const colourOf = (other: string) => rules.find((rule) => rule.label === other)?.colour ?? null;
  return (
    <span class="sy-shares sy-at-rest-only" title={`Shares ${parts.join(", ")}`}>
      {shared.slice(0, MOST_NAMED).map(({ other, share }, place) => (
        <span key={other} style={painted(colourOf(other))}>
          {place > 0 && ", "}
          {percent(share)} {place === 0 && "also "}in <span class="sy-tinted">{other}</span>
        </span>
      ))}
      {shared.length > MOST_NAMED && `, some in ${shared.length - MOST_NAMED} more`}
    </span>
  );
}
