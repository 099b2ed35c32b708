/** The rules as boxes on the scatter plot of a table's only two features. */

import { zip } from "d3-array";
import { useMemo } from "preact/hooks";
import { Axis, UprightAxis, uprightTicks } from "../parts/Axis";
import { painted } from "../parts/Badge";
import { axisScale, type Scale, type Span, snap, textWidth } from "../parts/geometry";
import { type Size, useSize } from "../parts/useSize";
import type { Gate, PlaneSide, Row } from "../protocol";
import { useSession } from "../state/connection";
import type { Playback } from "../state/playback";
import { useMove } from "../state/preview";
import type { Scene } from "../state/scene";

interface Props {
  sides: [across: PlaneSide, up: PlaneSide];
  scene: Scene;
  playback: Playback;
}

/** A rule, by its gate on each feature that it uses. */
interface Box {
  label: string;
  colour: string;
  gates: Map<string, Gate | undefined>;
  look: "other" | "current" | "soft";
}

const MARGIN = { top: 22, right: 2, bottom: 38 };

export function Plane({ sides, scene, playback }: Props) {
  const [ref, size] = useSize();
  const boxes = useBoxes(scene, playback);
  return (
    <section class="sy-panel sy-plane" aria-label="Rules as boxes">
      <div class="sy-title">Rules as boxes</div>
      <div class="sy-canvas" ref={ref}>
        {size.width > 0 && <Scatter sides={sides} boxes={boxes} {...size} />}
        <div class="sy-readout">↑ {sides[1].name}</div>
        <div class="sy-chart-foot">
          <span>{sides[0].name} →</span>
        </div>
      </div>
    </section>
  );
}

/** The rule on stage comes last, so that it is drawn on top. */
function useBoxes(scene: Scene, playback: Playback): Box[] {
  const { rules } = useSession().results;
  const onStage = scene.kind === "empty" ? null : scene.label;
  const move = useMove(onStage);
  const others = rules
    .filter(({ label }) => label !== onStage && !playback.waiting.includes(label))
    .map(
      ({ label, colour, rows }): Box => ({ label, colour, gates: gatesOf(rows), look: "other" }),
    );
  if (scene.kind === "empty") return others;
  const soft = scene.kind === "annealing" ? scene.frame.gates : null;
  const gates = gatesOf(scene.rows, soft ?? []);
  if (move) gates.set(move.feature, move.gate);
  const { label, colour } = scene;
  return [...others, { label, colour, gates, look: soft ? "soft" : "current" }];
}

function gatesOf(rows: Row[], soft: (Gate | null)[] = []): Box["gates"] {
  return new Map(rows.map((row, place) => [row.feature.name, soft[place] ?? row.condition?.gate]));
}

function Scatter({ sides, boxes, width, height }: Size & Pick<Props, "sides"> & { boxes: Box[] }) {
  const [across, up] = sides;
  const [top, right, base] = [MARGIN.top, width - MARGIN.right, height - MARGIN.bottom];
  const { ticks, room: left } = uprightTicks(up.axis, base - top);
  const [x, y] = [axisScale(across.axis, left, right), axisScale(up.axis, base, top)];
  const points = useMemo(
    () =>
      zip(across.places, up.places).map(([along = 0, high = 0]): [number, number] => [
        left + along * (right - left),
        base + high * (top - base),
      ]),
    [sides, width, height],
  );
  const description = `${up.name} against ${across.name}, with a box for each rule`;
  return (
    <svg width={width} height={height} role="img" aria-label={description}>
      <path class="sy-points" d={dots(points)} />
      {boxes.map(({ label, colour, gates, look }) => {
        const [wide, tall] = [extent(gates.get(across.name), x), extent(gates.get(up.name), y)];
        if (!wide || !tall) return null;
        const [[x0, x1], [y1, y0]] = [wide, tall];
        const inside = points.filter(([px, py]) => px >= x0 && px <= x1 && py >= y0 && py <= y1);
        return (
          <g key={label} class="sy-box" data-look={look} style={painted(colour)}>
            <path class="sy-points" d={dots(inside)} />
            <rect x={x0} y={y0} width={Math.max(x1 - x0, 1)} height={Math.max(y1 - y0, 1)} />
            <text class="sy-tinted" x={Math.min(x0 + 4, right - textWidth(label))} y={y0 + 13}>
              {label}
            </text>
          </g>
        );
      })}
      <Axis histogram={across.axis} x={x} top={base} />
      <UprightAxis ticks={ticks} left={left} top={top} base={base} />
    </svg>
  );
}

/** Null for a gate that lets in only missing values, which have no place here. */
function extent(gate: Gate | undefined, scale: Scale): Span | null {
  if (gate?.values?.length === 0) return null;
  const [start, end] = scale.range() as Span;
  return [gate?.lower ? scale(gate.lower.at) : start, gate?.upper ? scale(gate.upper.at) : end];
}

function dots(points: [number, number][]): string {
  return points.map(([x, y]) => `M${snap(x)},${snap(y)}h0`).join("");
}
