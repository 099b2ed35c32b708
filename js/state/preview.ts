/**
 * What the views show while a bound is being moved. The page estimates nothing: it adds up counts,
 * which give the size and a sketch of the chart at once, and asks the kernel for every other figure.
 */

import { range, sum } from "d3-array";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type GridMark, wraps } from "../parts/snapGrid";
import type { Crosstab, Membership, MoveCommand, MovePreview, Profile, Side } from "../protocol";
import { useSession } from "./connection";
import { useQuery } from "./queries";
import { onShared, readShared, sharedName, writeShared } from "./shared";

/** How far a figure may trail the pointer. Without this grace, figures would blink at each step. */
const MOST_LAG_MS = 200;

/** The rows of a moved rule, added up from its crosstab. */
export interface Counts {
  size: number;
  share: number;
  profile: Profile;
  /** For each other rule, how many of these rows it holds. */
  shared: Record<string, number>;
}

export interface Move {
  label: string;
  /** Null until the crosstab has arrived or, if two features move, the kernel's answer. */
  counts: Counts | null;
  /** Null until the kernel has answered, and for good where there is no kernel to ask. */
  preview: MovePreview | null;
  /** Whether the answer for the bound's present place is still to come. */
  isWaiting: boolean;
}

function useMoveName(): string {
  return sharedName(useSession().table.id, "move");
}

/** Tells every view of this explorer about a move, including the parts that are shown alone. */
export function useBroadcast(move: Move | null): void {
  const name = useMoveName();
  useLayoutEffect(() => {
    if (!move) return;
    writeShared(name, move);
    return () => void (readShared(name) === move && writeShared(name, null));
  }, [name, move]);
}

/** Reads the move in progress. The component is drawn again only when what it reads changes. */
function useMoveAs<T>(read: (move: Move | null) => T): T {
  const name = useMoveName();
  const current = () => read(readShared<Move | null>(name) ?? null);
  const [, setCopy] = useState(current);
  useLayoutEffect(() => onShared(name, () => setCopy(current)), [name]);
  return current();
}

export function useMove(): Move | null {
  return useMoveAs((move) => move);
}

export function useIsMoving(): boolean {
  return useMoveAs((move) => move !== null);
}

/** Asks the kernel what a move would give. Once the move `isSent`, its last answer stays on show. */
export function usePreview(move: MoveCommand | null, isSent: boolean) {
  const { results, status } = useSession();
  // A busy kernel answers null, so the question is asked again when it has finished.
  const version = useRef<unknown>(null);
  if (!isSent) version.current = [results.step, status.busy];
  const { answer, fresh, key, answeredKey } = useQuery(
    "preview",
    move && { move },
    version.current,
    "",
  );
  const isRecent = useRecent(key, MOST_LAG_MS).includes(answeredKey);
  // An answer that is late on arrival would lapse before the next one came, and so would blink.
  const justNow = useRecent(key, MOST_LAG_MS / 2);
  const wasPrompt = useMemo(() => justNow.includes(answeredKey), [answeredKey]);
  const preview = move && (fresh || (isRecent && wasPrompt)) ? answer : null;
  return { preview, isWaiting: !fresh || (status.busy && !preview) };
}

/** The values that something has had within the last `milliseconds`. */
function useRecent(value: string | null, milliseconds: number): (string | null)[] {
  const [recent, setRecent] = useState<{ value: string }[]>([]);
  useEffect(() => {
    if (value === null) return;
    const entry = { value };
    const forget = () => setRecent((all) => all.filter((each) => each !== entry));
    setRecent((all) => [...all, entry]);
    return () => void setTimeout(forget, milliseconds);
  }, [value]);
  return recent.map((each) => each.value);
}

export function countsWithin(crosstab: Crosstab, membership: Membership): Counts {
  const { gridBins, sizes, shares, profiles, shared } = crosstab;
  const binAbove = (side: Side) => {
    const mark: Partial<GridMark> | null = membership[side];
    return mark && (mark.gridIndex === undefined ? crosstab[side] : gridBins[mark.gridIndex]);
  };
  const missing = sizes.length - 1;
  const [first, stop] = [binAbove("lower") ?? 0, binAbove("upper") ?? missing];
  const bins = wraps(membership) ? [...range(stop), ...range(first, missing)] : range(first, stop);
  if (membership.missing > 0) bins.push(missing);
  const total = (values: number[]) => sum(bins, (bin) => values[bin]);
  return {
    size: total(sizes),
    share: total(shares),
    profile: profiles[0]?.map((_, place) => sum(bins, (bin) => profiles[bin]?.[place])) ?? [],
    shared: Object.fromEntries(Object.entries(shared).map(([label, each]) => [label, total(each)])),
  };
}

/** No crosstab covers two features, so the counts of a moved box wait for the kernel. */
export function countsOf({ size, share, target }: MovePreview): Counts {
  return { size, share, profile: target.own.profile, shared: {} };
}

/** Whether another rule holds all of the moved rule's rows, and so may be its baseline. */
export function mayBeNested({ size, shared }: Counts): boolean {
  return Object.values(shared).includes(size);
}
