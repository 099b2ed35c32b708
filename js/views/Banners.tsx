/** Shows notices about the whole explorer across its top. */

import { useState } from "preact/hooks";
import { plural } from "../format";
import { Button } from "../parts/Button";
import { Fold } from "../parts/Fold";
import { Dismiss, Notice } from "../parts/Notice";
import type { Command, Origin } from "../protocol";
import { PartContext, useSession } from "../state/connection";
import { type Earlier, useEarlier, useKeptWork } from "../state/earlier";
import { Replies } from "./Replies";

const OFFERS_SHOWN = 2;

export function Banners({ offersEarlier }: { offersEarlier: boolean }) {
  const { model, status, kernelIsGone } = useSession();
  const origin = model.get("_origin");
  return (
    <div class="sy-banners">
      {kernelIsGone && (
        <Notice role="alert">
          <span>
            <strong>The kernel is gone, so these rules can be read but not changed.</strong> Export
            still gives the cell and the session file. Run the cell again to go on.
          </span>
        </Notice>
      )}
      {status.fault && (
        <Notice role="alert" failed>
          <span>
            <strong>This view is out of date. The session in Python is intact.</strong>{" "}
            {status.fault}
          </span>
        </Notice>
      )}
      <PartContext.Provider value="toolbar">
        {origin && <Recall origin={origin} shown={offersEarlier && !status.closed} />}
        <Replies />
      </PartContext.Provider>
    </div>
  );
}

function Recall({ origin, shown }: { origin: Origin; shown: boolean }) {
  const { model, exports, send, isPending } = useSession();
  const { offers, forget, adopt } = useEarlier(model, origin);
  useKeptWork(origin);
  if (!shown) return null;

  const recall = async (offer: Earlier) => {
    const { session, undone, options, question } = offer.work;
    const command: Command = { name: "recall", session, undone, options, question };
    if (isPending(command) || (await send(command)).problem) return;
    adopt(offer);
    for (const click of offer.unfinished) send(click);
  };
  const isNews = ({ work, unfinished }: Earlier) =>
    work.session !== exports?.session.text || work.undone || unfinished.length > 0;
  return <Offers own={origin} offers={offers.filter(isNews)} onRecall={recall} onForget={forget} />;
}

interface OffersProps {
  own: Origin;
  offers: Earlier[];
  onRecall(offer: Earlier): void;
  onForget(offer: Earlier): void;
}

export function Offers({ own, offers, onRecall, onForget }: OffersProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      {(open ? offers : offers.slice(0, OFFERS_SHOWN)).map((offer) => (
        <Notice key={offer.origin.id}>
          <span>
            Your run at {clockTime(offer.origin.madeAt)}
            {own.subject && offer.origin.subject && own.subject !== offer.origin.subject
              ? `, on ${offer.origin.subject},`
              : ""}{" "}
            had{" "}
            <abbr title={offer.work.rules.join("\n")}>
              {plural(offer.work.rules.length, "rule")}
            </abbr>
            {details(offer)}
          </span>
          <Button look="outlined" onClick={() => onRecall(offer)}>
            Bring back the earlier rules
          </Button>
          <Dismiss name="Forget the earlier rules" onClick={() => onForget(offer)} />
        </Notice>
      ))}
      {offers.length > OFFERS_SHOWN && (
        <Fold open={open} onToggle={setOpen}>
          {plural(offers.length - OFFERS_SHOWN, "older run")}
        </Fold>
      )}
    </>
  );
}

function clockTime(milliseconds: number): string {
  return new Date(milliseconds).toLocaleTimeString([], { timeStyle: "short" });
}

function details({ work: { options, question, step, undone }, unfinished }: Earlier): string {
  const changed = [question.length > 0 && "question", options.length > 0 && "options"];
  const own = changed.filter(Boolean).join(" and ");
  return [
    own ? `, with your own ${own}.` : ".",
    step && `The last step was “${step}”.`,
    undone && "Redo will have what you undid.",
    unfinished.length > 0 && `It had ${plural(unfinished.length, "click")} still to carry out.`,
  ]
    .filter(Boolean)
    .join(" ");
}
