/** An UpSet plot on its side: a column for each rule, and a row for each pair that shares rows. */

import { max } from "d3-array";
import { count, plural } from "../../format";
import { Badge, painted } from "../../parts/Badge";
import { Meter } from "../../parts/Meter";
import type { Overlap, Rule } from "../../protocol";

interface Props {
  rules: Rule[];
  pairs: Overlap[];
  chosen: Overlap | undefined;
  onChoose(key: string): void;
}

export function keyOf({ a, b }: Overlap): string {
  return `${a} ${b}`;
}

export function UpSet({ rules, pairs, chosen, onChoose }: Props) {
  const largestRule = max(rules, ({ own }) => own.size) ?? 1;
  const largestPair = max(pairs, ({ size }) => size) ?? 1;
  return (
    <div class="sy-upset" style={{ "--sy-rules": rules.length }}>
      <div class="sy-upset-row sy-upset-head" aria-hidden="true">
        <span class="sy-sets">
          {rules.map(({ label, colour, own }) => (
            <span
              key={label}
              style={painted(colour)}
              title={`${label}: ${plural(own.size, "row")}`}
            >
              <span class="sy-set-size" style={{ height: `${(20 * own.size) / largestRule}px` }} />
              <Badge label={label} />
            </span>
          ))}
        </span>
        <span class="sy-upset-heading">shared rows</span>
        <span>kind</span>
      </div>
      <ul>
        {pairs.map((pair) => (
          <li key={keyOf(pair)}>
            <button
              type="button"
              class="sy-upset-row"
              aria-label={`${pair.a} and ${pair.b}: ${plural(pair.size, "row")}, ${pair.kind}`}
              aria-current={pair === chosen}
              onClick={() => onChoose(keyOf(pair))}
            >
              <Dots rules={rules} pair={pair} />
              <span class="sy-upset-size">{count(pair.size)}</span>
              <Meter share={pair.size / largestPair} />
              <span>{pair.kind}</span>
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}

function Dots({ rules, pair }: { rules: Rule[]; pair: Overlap }) {
  const dots = rules.flatMap(({ label, colour }, column) =>
    label === pair.a || label === pair.b
      ? [{ label, colour, x: `${(100 * (column + 0.5)) / rules.length}%` }]
      : [],
  );
  return (
    <svg class="sy-dots" aria-hidden="true">
      <line x1={dots[0]?.x} x2={dots[1]?.x} y1="50%" y2="50%" />
      {dots.map(({ label, colour, x }) => (
        <circle key={label} cx={x} cy="50%" r={5} fill={colour} />
      ))}
    </svg>
  );
}
