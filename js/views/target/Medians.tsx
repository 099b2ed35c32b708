import { isLog } from "../../parts/Axis";
import { painted } from "../../parts/Badge";
import { keepInside, type Scale, type Span, textWidth } from "../../parts/geometry";
import type { Histogram } from "../../protocol";
import type { Series } from "./series";

interface Props {
  axis: Histogram;
  x: Scale;
  top: number;
  base: number;
  series: Series[];
}

const GAP = 8;

interface Marker {
  name: string;
  colour: string | null;
  at: number;
  text: string;
}

export function Medians({ axis, x, top, base, series }: Props) {
  const markers = series.slice(0, series.length > 2 ? 1 : 2).flatMap(({ name, colour, group }) => {
    const { median } = group;
    if (!median) return [];
    const at = x(isLog(axis.kind) ? Math.log10(median.value || 1e-300) : median.value);
    return [{ name, colour, at, text: `median ${median.text}` }];
  });
  return <MedianLines markers={markers} x={x} top={top} base={base} />;
}

/** Draws the medians of two groups as lines, with labels that do not overlap. */
export function MedianLines(props: Pick<Props, "x" | "top" | "base"> & { markers: Marker[] }) {
  const { x, top, base } = props;
  const markers = [...props.markers].sort((a, b) => a.at - b.at);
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
