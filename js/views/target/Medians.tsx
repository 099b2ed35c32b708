import { format } from "d3-format";
import { painted } from "../../parts/Badge";
import { keepInside, type Scale, type Span, textWidth } from "../../parts/geometry";
import type { Histogram, SingleTarget } from "../../protocol";
import { accumulated, type Series, sharesOn } from "./series";

interface Props {
  target: SingleTarget;
  axis: Histogram;
  x: Scale;
  top: number;
  base: number;
  series: Series[];
}

const GAP = 8;

/** The medians of two groups, as lines whose labels make room for each other. */
export function Medians({ target, axis, x, top, base, series }: Props) {
  const markers = series
    .slice(0, series.length > 2 ? 1 : 2)
    .flatMap(({ name, colour, group }) => {
      const median = group.median === null ? estimate(target, group) : group.median;
      if (!median) return [];
      const at = x(axis.kind === "log" ? Math.log10(median.value || 1e-300) : median.value);
      return [{ name, colour, at, text: `median ${median.text}` }];
    })
    .sort((a, b) => a.at - b.at);
  const [left, right] = x.range() as Span;
  const [first, second] = markers;
  const fence =
    first && second
      ? Math.max(
          left + textWidth(first.text) + GAP / 2,
          Math.min(right - textWidth(second.text) - GAP / 2, (first.at + second.at) / 2),
        )
      : right + GAP / 2;
  return markers.map(({ name, colour, at, text }, index) => {
    const room: Span = index === 0 ? [left, fence - GAP / 2] : [fence + GAP / 2, right];
    return (
      <g key={name} class={`sy-median ${colour ? "sy-tinted" : ""}`} style={painted(colour)}>
        <line x1={at} x2={at} y1={top - 4} y2={base} />
        <text x={keepInside(at, text, room)} y={top - 8}>
          {text}
        </text>
      </g>
    );
  });
}

/** From the bars alone, for rows that the kernel has not yet seen. */
function estimate(target: SingleTarget, { profile }: Series["group"]) {
  const below = accumulated(sharesOn(target, target.linear, profile));
  const bar = below.findIndex((share) => share >= 0.5);
  if (bar < 0) return null;
  const [from = 0, to = 0] = target.linear.edges.slice(bar, bar + 2);
  const [start, end] = [below[bar - 1] ?? 0, below[bar] ?? 1];
  const value = from + ((to - from) * (0.5 - start)) / (end - start);
  return { value, text: `≈ ${format(",.3~r")(value)}` };
}
