/** Draws several groups on one axis: overlaid, cumulative, or as grouped bars. */

import { pairs } from "d3-array";
import { curveMonotoneX, line } from "d3-shape";
import { percent, percentAmong } from "../../format";
import { painted } from "../../parts/Badge";
import {
  barSpans,
  barsPath,
  middle,
  type Scale,
  type Span,
  snap,
  textWidth,
} from "../../parts/geometry";
import type { Histogram } from "../../protocol";
import type { Layer } from "./series";

interface Frame {
  axis: Histogram;
  x: Scale;
  y: Scale;
}

type Props = Frame & { layers: Layer[] };

const WIDEST_BAR = 60;

export function Overlay({ axis, x, y, layers }: Props) {
  const outline = (shares: number[]) => {
    const steps = pairs(axis.edges.map(x)).map(
      ([, right], bar) => `V${snap(y(shares[bar] ?? 0))}H${snap(right)}`,
    );
    return `M${x.range()[0]},${y(0)}${steps.join("")}V${y(0)}`;
  };
  return backToFront(layers).map(({ name, colour, role, shares }) =>
    colour ? (
      <path key={name} class={`sy-${role}`} style={painted(colour)} d={outline(shares)} />
    ) : (
      <path key={name} class="sy-population" d={barsPath(barSpans(axis, x, Infinity), shares, y)} />
    ),
  );
}

/** Marks each bar that is taller than the axis with a break. An end bar also gets its share. */
export function CutBars({ axis, x, y, layers }: Props) {
  const [peak = 1, top] = [y.domain()[1], y(Infinity)];
  const spans = barSpans(axis, x, Infinity);
  return layers.flatMap(({ name, shares }) =>
    spans.map(([left, right], bar) => {
      const share = shares[bar] ?? 0;
      const [isFirst, isLast] = [bar === 0, bar === spans.length - 1];
      return (
        share > peak && (
          <g key={`${name} ${bar}`} class="sy-cut">
            <path d={`M${left},${top + 10}L${right},${top + 6}`} />
            {(isFirst || isLast) && (
              <text
                x={isFirst ? right + 3 : left - 3}
                y={top + 9}
                text-anchor={isFirst ? "start" : "end"}
              >
                {percent(share)} of {name}
              </text>
            )}
          </g>
        )
      );
    }),
  );
}

export function Cumulative({ axis, x, y, layers }: Props) {
  return backToFront(layers).map(({ name, colour, role, shares }) => (
    <path
      key={name}
      class={`sy-curve sy-${role}`}
      style={painted(colour)}
      d={line().digits(1)(risingPoints({ axis, x, y }, shares)) ?? ""}
    />
  ));
}

export function GroupedBars({ axis, x, y, layers }: Props) {
  const groups = barSpans(axis, x, WIDEST_BAR * layers.length);
  return layers.map(({ name, colour, shares, isSketch }, place) => {
    const spans = groups.map(([left, right]): Span => {
      const width = (right - left) / layers.length;
      const gap = Math.min(0.5, width / 8);
      return [left + place * width + gap, left + (place + 1) * width - gap];
    });
    const roomy = spans.every(([left, right]) => right - left >= textWidth("0.0%"));
    return (
      <g key={name} style={painted(colour)}>
        <path class={colour ? "sy-members" : "sy-population"} d={barsPath(spans, shares, y)} />
        {roomy &&
          !isSketch &&
          spans.map((span, bar) => (
            <text key={span[0]} class="sy-value" x={middle(span)} y={y(shares[bar] ?? 0) - 4}>
              {percentAmong(
                shares[bar] ?? 0,
                layers.map((each) => each.shares[bar] ?? 0),
              )}
            </text>
          ))}
      </g>
    );
  });
}

/** Draws a fitted flow as a monotone curve, which cannot overshoot into impossible values. */
export function Flow({
  shares,
  cumulative,
  ...frame
}: Frame & { shares: number[]; cumulative: boolean }) {
  const centres = pairs(frame.axis.edges.map(frame.x)).map(middle);
  const points = cumulative
    ? risingPoints(frame, shares)
    : centres.map((at, bar): [number, number] => [at, frame.y(shares[bar] ?? 0)]);
  return <path class="sy-flow" d={line().curve(curveMonotoneX).digits(1)(points) ?? ""} />;
}

function risingPoints({ axis, x, y }: Frame, shares: number[]): [number, number][] {
  return axis.edges.map((edge, index) => [x(edge), y(shares[index - 1] ?? 0)]);
}

export function backToFront<Each>(layers: Each[]): Each[] {
  return [...layers].reverse();
}
