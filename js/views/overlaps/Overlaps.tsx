import { rollups } from "d3-array";
import { useMemo, useState } from "preact/hooks";
import { Button } from "../../parts/Button";
import { Fold } from "../../parts/Fold";
import type { OverlapKind } from "../../protocol";
import { useSession } from "../../state/connection";
import { MovedNote } from "../MovedNote";
import { Replies } from "../Replies";
import { Meaning } from "./Meaning";
import { keyOf, Pairs } from "./Pairs";

export function Overlaps({ alone, onChoose }: { alone: boolean; onChoose(label: string): void }) {
  const { rules, overlaps } = useSession().results;
  const [open, setOpen] = useState(alone);
  const [wantedKind, setKind] = useState<OverlapKind | null>(null);
  const [wantedPair, setPair] = useState("");

  const kinds = rollups(
    overlaps,
    (alike) => alike.length,
    ({ kind }) => kind,
  );
  const only = kinds.some(([kind]) => kind === wantedKind) ? wantedKind : null;
  const listed = overlaps.filter(({ kind }) => kind === (only ?? kind));
  const chosen = listed.find((pair) => keyOf(pair) === wantedPair) ?? listed[0];
  // Twenty rules make up to 190 rows, which a search's frames should not draw again.
  const list = useMemo(
    () => <Pairs rules={rules} pairs={listed} chosen={chosen} onChoose={setPair} />,
    [rules, only, chosen],
  );
  return (
    <section class="sy-panel sy-overlaps" tabIndex={-1} aria-label="Overlaps">
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          Overlaps
        </Fold>
        <MovedNote open={open} />
        {overlaps.length === 0 && (
          <span class="sy-aside sy-at-rest-only">No two rules share a row.</span>
        )}
        <span class="sy-kinds sy-at-rest-only">
          {kinds.map(([kind, pairs]) => (
            <Button
              key={kind}
              look="small"
              aria-pressed={open && kind === only}
              title={`List only the ${kind} overlaps`}
              onClick={() => {
                setKind(open && kind === only ? null : kind);
                setOpen(true);
              }}
            >
              {pairs} {kind === "too few rows" && "with "}
              {kind}
              {pairs > 1 && kind.endsWith("ion") && "s"}
            </Button>
          ))}
        </span>
      </div>
      <Replies />
      {open && chosen && (
        <div class="sy-overlap-body sy-at-rest-only">
          {list}
          <Meaning pair={chosen} onChoose={onChoose} />
        </div>
      )}
    </section>
  );
}
