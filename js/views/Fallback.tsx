import { useEffect } from "preact/hooks";
import { useSession } from "../state/connection";
import { updateFallback } from "../state/jupyter";

/** Hides this explorer's static table for as long as the explorer is on the page, and no other. */
export function Fallback() {
  const { model, table, exports } = useSession();
  const name = `syflow-fallback-${table.id}`;
  useEffect(() => {
    if (exports) updateFallback(model, name, exports.fallback);
  }, [exports]);
  return <style>{`.${name}, .jp-OutputArea-child:has(> * > .${name}) { display: none; }`}</style>;
}
