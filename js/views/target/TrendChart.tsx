/** The target against the column of a slope, with all else held equal: means, and their line. */

import { extent, sum } from "d3-array";
import { scaleLinear } from "d3-scale";
import { Axis } from "../../parts/Axis";
import { painted } from "../../parts/Badge";
import { axisScale, type Span } from "../../parts/geometry";
import { useSize } from "../../parts/useSize";
import type { Profile, TrendTarget } from "../../protocol";
import { backToFront } from "./Layers";
import type { ChartProps } from "./series";

const MARGIN = { top: 26, right: 2, bottom: 38, left: 46 };
/** A mean is drawn only if it rests on this share of the group's rows. */
const LEAST_SHARE = 0.02;

interface Point {
  at: number;
  mean: number;
  size: number;
}

export function TrendChart({ target, series, path = [], description }: ChartProps<TrendTarget>) {
  const [ref, { width, height }] = useSize();
  const [right, base] = [width - MARGIN.right, height - MARGIN.bottom];
  const trends = series.map((each) => ({ ...each, points: pointsOf(target, each.group.profile) }));
  const passed = path.slice(0, 1).map((profile) => pointsOf(target, profile));
  const every = [...trends.map(({ points }) => points), ...passed].flat();
  const [low = 0, high = 1] = extent(every, ({ mean }) => mean);
  const x = axisScale(target.axis, MARGIN.left, right);
  const y = scaleLinear([low, high], [base - 6, MARGIN.top]).nice(4);

  return (
    <div class="sy-canvas" ref={ref}>
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label={description}>
          <g class="sy-grid">
            {y.ticks(4).map((value) => (
              <g key={value} transform={`translate(0,${Math.round(y(value)) + 0.5})`}>
                <line x1={MARGIN.left} x2={right} />
                <text x={MARGIN.left - 6} dy="0.32em">
                  {y.tickFormat(4)(value)}
                </text>
              </g>
            ))}
          </g>
          {backToFront(trends).map(({ name, colour, role, points }) => (
            <g key={name} class="sy-trend" style={painted(colour)}>
              <polyline
                class={`sy-curve sy-${role}`}
                points={fittedLine(points)
                  .map(([at, mean]) => `${x(at)},${y(mean)}`)
                  .join(" ")}
              />
              {points.map(({ at, mean }) => (
                <circle
                  key={at}
                  class={colour ? "sy-members" : "sy-population"}
                  cx={x(at)}
                  cy={y(mean)}
                  r={3.5}
                />
              ))}
            </g>
          ))}
          <Axis histogram={target.axis} x={x} top={base} />
        </svg>
      )}
      <div class="sy-readout">↑ {target.name}, with the other columns held equal</div>
      <div class="sy-chart-foot">
        <span title={target.across}>{target.across} →</span>
      </div>
    </div>
  );
}

function pointsOf({ places, units: [origin, unit] }: TrendTarget, profile: Profile): Point[] {
  const sizes = profile.slice(places.length);
  return places.flatMap((at, place) => {
    const size = sizes[place] ?? 0;
    const mean = origin + (unit * (profile[place] ?? 0)) / size;
    return size > LEAST_SHARE * sum(sizes) ? [{ at, mean, size }] : [];
  });
}

/** The ends of the weighted least-squares line. */
function fittedLine(points: Point[]): Span[] {
  const average = (of: (point: Point) => number) =>
    sum(points, (point) => point.size * of(point)) / sum(points, ({ size }) => size);
  const [centre, level] = [average(({ at }) => at), average(({ mean }) => mean)];
  const slope =
    average(({ at, mean }) => (at - centre) * mean) / average(({ at }) => (at - centre) ** 2);
  if (points.length < 2) return [];
  return (extent(points, ({ at }) => at) as Span).map((at) => [at, level + slope * (at - centre)]);
}
