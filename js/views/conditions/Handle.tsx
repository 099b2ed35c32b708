/** A handle for one bound, moved by pointer or keyboard. An open side has it at the axis's end. */

import { useRef } from "preact/hooks";
import { inPixels, type Scale, type Span } from "../../parts/geometry";
import { gridPointAt, markOf, pointNear, stepped, wraps } from "../../parts/snapGrid";
import { usePause } from "../../parts/usePause";
import type { Feature, Membership, Side, SnapGrid } from "../../protocol";
import type { Draft } from "../../state/draft";

interface Props {
  feature: Feature;
  snapGrid: SnapGrid;
  membership: Membership | null;
  side: Side;
  x: Scale;
  /** Null where the bound cannot be moved. */
  draft: Draft | null;
  /** On a map, the handle is an edge of a box, with this extent along the other axis. */
  edge?: { along: Span; isUpright: boolean };
}

const STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};
export const SLACK_PIXELS = 3;

export function Handle({ feature, snapGrid, membership, side, x, draft, edge }: Props) {
  const grip = useRef<{ pointer: number; from: number; moved: boolean } | null>(null);
  const afterPause = usePause();
  const [start = 0, end = 0] = x.domain();
  const mark = membership?.[side];
  const at = mark?.at ?? (side === "lower" ? start : end);

  const [point = null, other = null] = [
    mark,
    membership?.[side === "lower" ? "upper" : "lower"],
  ].map((each) => each && gridPointAt(snapGrid, each.at));
  const order = feature.isCyclic ? "anywhere" : wraps(membership) ? "above" : "below";
  const moveTo = (to: number | null) => {
    if (to !== point)
      draft?.move(side, to === null ? null : markOf(snapGrid, feature.histogram, to));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const steps = STEPS[event.key];
    if (steps) {
      moveTo(stepped(snapGrid, side, point, steps, other, order));
      afterPause(() => draft?.commit());
    } else if (event.key === "Enter") draft?.commit();
    else if (event.key === "Escape") {
      grip.current = null;
      draft?.cancel();
    } else return;
    event.preventDefault();
  };

  const pointerOf = ({ clientX, clientY }: PointerEvent) => (edge?.isUpright ? clientY : clientX);
  const onPointerMove = (event: PointerEvent) => {
    if (!grip.current) return;
    const travel = pointerOf(event) - grip.current.pointer;
    grip.current.moved ||= Math.abs(travel) >= SLACK_PIXELS;
    if (grip.current.moved)
      moveTo(pointNear(snapGrid, x, grip.current.from + travel, side, other, order));
  };
  const release = (finish: (() => void) | undefined) => {
    grip.current = null;
    finish?.();
  };

  const value = mark?.value ?? at;
  const [from = 0, to = 0] = edge?.along ?? [];
  const place = edge?.isUpright
    ? { top: x(at), left: from, width: to - from }
    : { left: x(at), ...(edge && { top: to, height: from - to }) };
  return (
    <div
      class="sy-bound"
      role="slider"
      tabIndex={0}
      data-open={!mark}
      aria-label={`${feature.name} ${side} bound`}
      aria-orientation={edge?.isUpright ? "vertical" : undefined}
      aria-readonly={!draft}
      aria-valuemin={Math.min(start, value)}
      aria-valuemax={Math.max(end, value)}
      aria-valuenow={value}
      aria-valuetext={mark?.text ?? "no bound"}
      title={
        mark
          ? undefined
          : `Drag to give ${feature.name} ${side === "lower" ? "a" : "an"} ${side} bound`
      }
      style={inPixels(place)}
      onKeyDown={onKeyDown}
      onBlur={() => draft?.commit()}
      onPointerDown={(event) => {
        if (!draft || event.button !== 0) return;
        afterPause(null);
        event.currentTarget.setPointerCapture(event.pointerId);
        grip.current = { pointer: pointerOf(event), from: x(at), moved: false };
      }}
      onPointerMove={onPointerMove}
      onPointerUp={() => release(draft?.commit)}
      onPointerCancel={() => release(draft?.cancel)}
    >
      {edge && mark && <span>{mark.text}</span>}
    </div>
  );
}
