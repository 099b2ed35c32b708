import { useEffect } from "preact/hooks";
import { useSession } from "../state/connection";
import { updateFallback } from "../state/jupyter";

/** Keeps this explorer's static table up to date, out of sight. */
export function Fallback() {
  const { model, table, exports } = useSession();
  useEffect(() => {
    if (exports) updateFallback(model, classOf(table.id), exports.fallback);
  }, [exports]);
  return <HiddenFallback id={table.id} />;
}

/** Hides the table for as long as its explorer is on the page, and no other. */
export function HiddenFallback({ id }: { id: string }) {
  const name = classOf(id);
  return <style>{`.${name}, .jp-OutputArea-child:has(> * > .${name}) { display: none; }`}</style>;
}

function classOf(id: string): string {
  return `syflow-fallback-${id}`;
}
