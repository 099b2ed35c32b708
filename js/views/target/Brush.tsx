/** Offers to ask which rows end up in the bars that the analyst has picked. */

import { isLog } from "../../parts/Axis";
import { Button } from "../../parts/Button";
import { Dismiss } from "../../parts/Notice";
import type { Histogram } from "../../protocol";
import { useSession } from "../../state/connection";
import { barsText } from "./Readout";

export type Bars = [first: number, last: number];

export interface Brush {
  bars: Bars | null;
  pick(bars: Bars | null): void;
}

export function BrushOffer({ axis, bars, pick }: Brush & { axis: Histogram }) {
  const { send } = useSession();
  if (!bars || bars[1] - bars[0] + 1 === axis.counts.length) return null;
  const ask = () => {
    send({ name: "bars", first: bars[0], last: bars[1], isLog: isLog(axis.kind) });
    pick(null);
  };
  return (
    <div class="sy-bars-offer">
      <Button look="outlined" title="A new question, which Undo takes back." onClick={ask}>
        <strong>{barsText(axis, ...bars)}:</strong> which rows end up here?
      </Button>
      <Dismiss name="Clear the range" onClick={() => pick(null)} />
    </div>
  );
}
