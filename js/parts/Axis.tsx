import { cross, range } from "d3-array";
import { format } from "d3-format";
import { utcTicks } from "d3-time";
import { dateText, shortened, timeText } from "../format";
import type { Histogram } from "../protocol";
import {
  axisScale,
  CHARACTER_WIDTH,
  keepInside,
  pooledBar,
  type Scale,
  type Span,
  textWidth,
} from "./geometry";

interface Props {
  histogram: Histogram;
  x: Scale;
  top: number;
  /** The priority of each level's label, for when not all of them fit. */
  priority?: number[];
}

interface Tick {
  at: number;
  text: string;
}

interface UprightProps {
  ticks: Tick[];
  left: number;
  top: number;
  base: number;
}

const TICK_SPACING = 84;
const SHORTEST_LABEL = 5;
const LONGEST_LABEL = 14;
/** A level with this priority is never cut short. */
export const IN_FULL = Infinity;
const POOLED = Number.MAX_VALUE;

export function Axis({ histogram, x, top, priority }: Props) {
  const span = x.range() as Span;
  return (
    <g class="sy-axis" transform={`translate(0,${top})`}>
      <line x1={span[0]} x2={span[1]} y1={0.5} y2={0.5} />
      {ticksOn(histogram, x, priority).map(({ at, text }) => (
        <g key={at}>
          <line x1={at} x2={at} y2={3} />
          <text x={keepInside(at, text, span)} y={14}>
            {text}
          </text>
        </g>
      ))}
    </g>
  );
}

/** Sets the bar that pools the rare levels apart, by a line before it and stripes through it. */
export function Pooled(props: { histogram: Histogram; spans: Span[]; top: number; base: number }) {
  const { histogram, spans, top, base } = props;
  const [before, own] = spans.slice(-2);
  if (pooledBar(histogram) === undefined || !before || !own) return null;
  const stripes = range(base - 2.5, top, -4).map((y) => `M${own[0]},${y}H${own[1]}`);
  return (
    <g class="sy-pooled">
      <path d={stripes.join("")} />
      <line x1={(before[1] + own[0]) / 2} x2={(before[1] + own[0]) / 2} y1={top} y2={base} />
    </g>
  );
}

/** An axis that rises from `base`, with its labels to the left of `left`. */
export function UprightAxis({ ticks, left, top, base }: UprightProps) {
  return (
    <g class="sy-axis sy-upright" transform={`translate(${left},${base})`}>
      <line x1={-0.5} x2={-0.5} y2={top - base} />
      {ticks.map(({ at, text }) => (
        <g key={at} transform={`translate(0,${-at})`}>
          <line x2={-3} />
          <text x={-6} dy="0.32em">
            {text}
          </text>
        </g>
      ))}
    </g>
  );
}

/** The ticks of an upright axis, measured from its foot, and the room that their labels take. */
export function uprightTicks(histogram: Histogram, length: number) {
  // Labels are far wider than tall, so they are chosen as for a longer axis.
  const stretch = histogram.kind === "levels" ? 3 : 2;
  const lying = ticksOn(histogram, axisScale(histogram, 0, stretch * length), histogram.counts);
  const ticks = lying.map(({ at, text }) => ({
    at: at / stretch,
    text: shortened(
      text,
      LONGEST_LABEL,
      lying.map((tick) => tick.text),
    ),
  }));
  return { ticks, room: Math.max(0, ...ticks.map(({ text }) => textWidth(text))) + 8 };
}

function ticksOn(histogram: Histogram, x: Scale, priority?: number[]): Tick[] {
  const levels = histogram.kind === "levels";
  const ticks = levels ? levelTicks(histogram, x, priority) : valueTicks(histogram, x);
  return withoutCollisions(ticks, x.range() as Span);
}

/** Formats the value at a place on a numeric axis. */
export function edgeText({ kind, unit, edges }: Histogram, at: number): string {
  if (kind === "date") return dateText(at);
  if (kind === "time") return timeText(at);
  if (isLog(kind)) return format(",.3~r")(10 ** at);
  // Years read badly with a thousands separator.
  const [low = 0, high = 0] = [edges[0], edges.at(-1)];
  const digits = format(high - low >= 1000 || high >= 10_000 ? ",.12~g" : ".12~g");
  return `${digits(kind === "integer" ? Math.ceil(at) : at)} ${unit}`.trim();
}

export function isLog(kind: Histogram["kind"]): boolean {
  return kind === "log" || kind === "logCount";
}

function valueTicks(histogram: Histogram, x: Scale): Tick[] {
  const { kind, edges, tails } = histogram;
  const [left, right] = x.range() as Span;
  const wanted = Math.max(3, (right - left) / TICK_SPACING);
  if (kind === "date") return dateTicks(x, wanted);
  const places = isLog(kind)
    ? logPlaces(x.domain() as Span)
    : x.ticks(wanted).filter((value) => kind !== "integer" || Number.isInteger(value));
  const text = (at = 0) => edgeText(histogram, at);
  return [
    ...(tails[0] ? [{ at: left, text: `< ${text(edges[1])}` }] : []),
    ...(tails[1] ? [{ at: right, text: `≥ ${text(edges.at(-2))}` }] : []),
    ...places.map((at) => ({ at: x(at), text: text(at) })),
  ];
}

/** The powers of ten come first, so that they win where labels collide. */
function logPlaces([low, high]: Span): number[] {
  const factors = high - low > 4 ? [1] : high - low > 2 ? [1, 3] : [1, 5, 2];
  return cross(
    factors,
    range(Math.floor(low), high),
    (factor, power) => power + Math.log10(factor),
  ).filter((at) => at >= low && at <= high);
}

function dateTicks(x: Scale, wanted: number): Tick[] {
  const [first, last] = x.domain() as Span;
  const all = utcTicks(new Date(first), new Date(last), wanted);
  const dates = all.filter((_, index) => index % Math.ceil(all.length / (wanted + 1)) === 0);
  const stamps = dates.map((date) => date.toISOString().replace("T", " "));
  // Drop the trailing parts of the dates that are at their minimum on every tick, down to the year.
  const isBlankFrom = (end: number) =>
    stamps.every((stamp) => stamp.endsWith("0000-01-01 00:00:00.000Z".slice(end)));
  const end = [4, 7, 10, 16, 19].find(isBlankFrom) ?? 23;
  return dates.map((date, index) => {
    const stamp = stamps[index] ?? "";
    const sameDay = end > 10 && stamps[index - 1]?.startsWith(stamp.slice(0, 10));
    return { at: x(date), text: stamp.slice(sameDay ? 11 : 0, end) };
  });
}

function levelTicks(histogram: Histogram, x: Scale, priority: number[] = []): Tick[] {
  const { labels } = histogram;
  const pooled = pooledBar(histogram);
  const fitting = Math.floor((x(1) - x(0) - 4) / CHARACTER_WIDTH);
  const longest = labels.length > 1 && fitting >= SHORTEST_LABEL ? fitting : LONGEST_LABEL;
  return labels
    .map((label, level) => ({
      label,
      level,
      claim: level === pooled ? POOLED : (priority[level] ?? 0),
    }))
    .sort((a, b) => b.claim - a.claim)
    .map(({ label, level, claim }) => ({
      at: x(level),
      text: claim < POOLED ? shortened(label, longest, labels) : label,
    }));
}

/** Drops the ticks whose labels would overlap that of an earlier tick. */
function withoutCollisions(ticks: Tick[], span: Span): Tick[] {
  const centre = ({ at, text }: Tick) => keepInside(at, text, span);
  const apart = (a: Tick, b: Tick) =>
    Math.abs(centre(a) - centre(b)) >= (textWidth(a.text) + textWidth(b.text)) / 2 + 4;
  const kept: Tick[] = [];
  for (const tick of ticks) if (kept.every((other) => apart(tick, other))) kept.push(tick);
  return kept;
}
