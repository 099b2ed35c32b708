/** Plots the adjusted target against the column of a slope, as binned means and a fitted line. */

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

interface Trend {
  points: Span[];
  line: Span[];
}

export function TrendChart({ target, series, path = [], description }: ChartProps<TrendTarget>) {
  const [ref, { width, height }] = useSize();
  const [right, base] = [width - MARGIN.right, height - MARGIN.bottom];
  const trends = series.map((each) => ({ ...each, ...trendOf(target, each.group.profile) }));
  const passed = path.slice(0, 1).map((profile) => trendOf(target, profile));
  const every = [...trends, ...passed].flatMap(({ points, line }) => [...points, ...line]);
  const [low = 0, high = 1] = extent(every, ([, mean]) => mean);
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
          {backToFront(trends).map(({ name, colour, role, points, line }) => (
            <g key={name} class="sy-trend" style={painted(colour)}>
              <polyline
                class={`sy-curve sy-${role}`}
                points={line.map(([at, mean]) => `${x(at)},${y(mean)}`).join(" ")}
              />
              {points.map(([at, mean]) => (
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
      <div class="sy-readout">↑ {target.upward}</div>
      <div class="sy-chart-foot">
        <span title={target.across}>{target.across}, with the other columns held equal →</span>
      </div>
    </div>
  );
}

/** The mean of each bin, and the ends of the least-squares line through the rows themselves. */
function trendOf({ bins, axis, units: [origin, unit] }: TrendTarget, profile: Profile): Trend {
  const [low = 0, high = 1] = extent(axis.edges);
  const point = (x: number, y: number): Span => [low + x * (high - low), origin + unit * y];
  const sums = (part: number) => Array.from(profile.slice(part * bins, (part + 1) * bins));
  const [sizes, xs, ys] = [sums(0), sums(1), sums(2)];
  const [xx = 0, xv = 0, v = 0] = profile.slice(3 * bins);
  const means = sizes.flatMap((size, bin): Span[] =>
    size > LEAST_SHARE * sum(sizes) ? [[(xs[bin] ?? 0) / size, (ys[bin] ?? 0) / size]] : [],
  );
  const [centre, level] = [sum(xs) / sum(sizes), sum(ys) / sum(sizes)];
  const slope = (xv - centre * v) / (xx - centre * sum(xs));
  const shown = means.filter(([x]) => x >= 0 && x <= 1);
  const ends = shown.length > 1 ? (extent(shown, ([x]) => x) as Span) : [];
  return {
    points: shown.map(([x, y]) => point(x, y)),
    line: ends.map((x) => point(x, level + slope * (x - centre))),
  };
}
