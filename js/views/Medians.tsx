import { keepInside, type Scale, type Span, textWidth } from "../parts/geometry";
import type { Mark } from "../protocol";

interface Props {
  x: Scale;
  top: number;
  base: number;
  all: Mark;
  own: Mark | null;
}

const GAP = 8;

/** The medians of all rows and of the rule, as lines whose labels make room for each other. */
export function Medians({ x, top, base, all, own }: Props) {
  const markers = (own ? [all, own] : [all])
    .map((mark) => ({ own: mark === own, at: x(mark.at), text: `median ${mark.text}` }))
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
  return (
    <>
      {markers.map(({ own, at, text }, index) => {
        const room: Span = index === 0 ? [left, fence - GAP / 2] : [fence + GAP / 2, right];
        return (
          <g key={own} class={own ? "sy-median sy-own" : "sy-median"}>
            <line x1={at} x2={at} y1={top - 4} y2={base} />
            <text x={keepInside(at, text, room)} y={top - 8}>
              {text}
            </text>
          </g>
        );
      })}
    </>
  );
}
