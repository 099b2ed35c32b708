/**
 * A rule's rows while one of its bounds is on the move. It travels as an event on the window,
 * since parts shown alone each run their own copy of this code.
 */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Crosstab, Gate, Group } from "../protocol";
import { useSession } from "./connection";

export interface Preview {
  label: string;
  feature: string;
  gate: Gate;
  group: Group;
}

function useEventName(): string {
  return `syflow-preview-${useSession().table.id}`;
}

export function useBroadcast(preview: Preview | null): void {
  const name = useEventName();
  useLayoutEffect(() => {
    if (!preview) return;
    const tell = (detail: Preview | null) => dispatchEvent(new CustomEvent(name, { detail }));
    tell(preview);
    return () => void tell(null);
  }, [name, preview]);
}

export function usePreview(label: string | null): Group | null {
  return useMove(label)?.group ?? null;
}

export function useMove(label: string | null): Preview | null {
  const name = useEventName();
  const [preview, setPreview] = useState<Preview | null>(null);
  useLayoutEffect(() => {
    const hear = (event: Event) => {
      const { detail } = event as CustomEvent<Preview | null>;
      setPreview(detail?.label === label ? detail : null);
    };
    addEventListener(name, hear);
    return () => removeEventListener(name, hear);
  }, [name, label]);
  return preview?.label === label ? preview : null;
}

export function groupWithin({ cuts, sizes, profiles }: Crosstab, gate: Gate): Group {
  const [low, high] = [gate.lower?.at ?? -Infinity, gate.upper?.at ?? Infinity];
  const isIn = (slot: number) =>
    slot > cuts.length
      ? gate.missing > 0
      : (cuts[slot - 1] ?? -Infinity) >= low && (cuts[slot] ?? Infinity) <= high;
  const group: Group = { size: 0, profile: profiles[0]?.map(() => 0) ?? [], median: null };
  for (const [slot, profile] of profiles.entries()) {
    if (!isIn(slot)) continue;
    group.size += sizes[slot] ?? 0;
    group.profile = group.profile.map((total, index) => total + (profile[index] ?? 0));
  }
  return group;
}
