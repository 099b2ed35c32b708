/** Shows a treatment's effect in all rows and in each rule, and asks about doubtful features. */

import { scaleLinear, scaleLog } from "d3-scale";
import { useState } from "preact/hooks";
import { Badge, painted } from "../parts/Badge";
import { Button } from "../parts/Button";
import { Fold } from "../parts/Fold";
import { Notice } from "../parts/Notice";
import type { Forest, Effects as Payload } from "../protocol";
import { useSession } from "../state/connection";
import { MovedNote } from "./MovedNote";

export function Effects({ effects, shown }: { effects: Payload; shown: string | null }) {
  const [open, setOpen] = useState(true);
  return (
    <section class="sy-panel" tabIndex={-1} aria-label="Effects">
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          Effects
        </Fold>
        <MovedNote open={open} />
      </div>
      {open && (
        <div class="sy-forests sy-at-rest-only">
          {effects.forests.map((forest) => (
            <ForestPlot key={forest.title} forest={forest} shown={shown} />
          ))}
          <p class="sy-aside">{effects.key}</p>
        </div>
      )}
    </section>
  );
}

function ForestPlot({ forest, shown }: { forest: Forest; shown: string | null }) {
  const { rules } = useSession().results;
  const x = (forest.isRatio ? scaleLog : scaleLinear)(forest.span, [0, 100]);
  const mark = (kind: string, from: number | null, to = from) =>
    from !== null &&
    to !== null && (
      <span data-kind={kind} style={{ left: `${x(from)}%`, width: `${x(to) - x(from)}%` }} />
    );
  const tickText = x.tickFormat(4, forest.isRatio ? "~g" : undefined);
  return (
    <table>
      <caption>{forest.title}</caption>
      <tbody>
        {forest.lines.map(({ label, name, text, value, ordinary, quoted }) => (
          <tr
            key={label ?? name}
            data-current={label !== null && label === shown}
            style={painted(rules.find((rule) => rule.label === label)?.colour ?? "var(--sy-muted)")}
          >
            <th scope="row" title={name}>
              {label && <Badge label={label} />} {name}
            </th>
            <td class="sy-forest-marks">
              {mark("neutral", Number(forest.isRatio))}
              {mark("quoted", ...quoted)}
              {mark("ordinary", ...ordinary)}
              {mark("value", value)}
            </td>
            <td>{text}</td>
          </tr>
        ))}
        <tr aria-hidden="true" tabIndex={-1}>
          <td />
          <td class="sy-forest-marks">
            {x.ticks(4).map((at) => (
              <small key={at} style={{ left: `${x(at)}%` }}>
                {tickText(at)}
              </small>
            ))}
          </td>
        </tr>
      </tbody>
    </table>
  );
}

/** Only the analyst knows whether a column came before the treatment, so the page asks. */
export function KnownBeforehand({ effects }: { effects: Payload }) {
  const { results, status, isShared, send } = useSession();
  const [answered, setAnswered] = useState("");
  const { doubted, treatment } = effects;
  if (doubted.length === 0 || answered === doubted.join() || isShared || status.closed) return null;
  const ask = (changes: Record<string, string[]>) => {
    if (status.busy) send({ name: "stop" });
    send({ name: "ask", question: { ...results.asked, ...changes } });
  };
  const [verb, pronoun] = doubted.length > 1 ? ["Were", "them"] : ["Was", "it"];
  return (
    <div class="sy-banners">
      <Notice>
        <span>
          {verb} <strong>{new Intl.ListFormat("en-GB").format(doubted)}</strong> known before{" "}
          {treatment} was decided?
        </span>
        <Button look="outlined" onClick={() => setAnswered(doubted.join())}>
          Yes
        </Button>
        <Button
          look="outlined"
          onClick={() => ask({ ignore: [...(results.asked.ignore ?? []), ...doubted] })}
        >
          No, leave {pronoun} out
        </Button>
        <Button look="outlined" onClick={() => ask({ randomized: ["yes"] })}>
          It was randomised
        </Button>
      </Notice>
    </div>
  );
}
