/**
 * Draws one line for each class. If there are too many, it keeps those in which the groups differ
 * most. If one of two classes is rare, it draws only that one.
 */

import { max, range, sort } from "d3-array";
import { scaleLinear } from "d3-scale";
import { count, percentAmong, shortened } from "../../format";
import { painted } from "../../parts/Badge";
import { CHARACTER_WIDTH, pooledBar, textWidth } from "../../parts/geometry";
import type { Size } from "../../parts/useSize";
import type { SingleTarget } from "../../protocol";
import type { Brush } from "./Brush";
import { type ChartProps, rareClass, sharesOn } from "./series";

const MARGIN = { top: 20, bottom: 22 };
const LINE = { least: 17, most: 34, alone: 90 };
const FIGURE_WIDTH = 42;
const LEAST_BAR_ROOM = 60;
const NAMES_SHARE = 0.4;

export function ClassBars(props: ChartProps<SingleTarget> & Size & { brush: Brush }) {
  const { target, series, path = [], description, width, height } = props;
  const { labels } = target.linear;
  const shares = (profile: number[]) => sharesOn(target, target.linear, profile);
  const layers = series.map((each) => ({ ...each, shares: shares(each.group.profile) }));
  const [subject, ...others] = layers.map((layer) => layer.shares);

  const room = height - MARGIN.top - MARGIN.bottom;
  const fitting = Math.max(1, Math.floor(room / LINE.least));
  // Classes are ranked by the finished rule, so that they keep their order in a replay or a drag.
  const own = path[0] ? shares(path[0]) : (subject ?? []);
  const gap = (bar: number) =>
    max(others, (other) => Math.abs((own[bar] ?? 0) - (other[bar] ?? 0))) ?? own[bar] ?? 0;
  const rare = rareClass(target.linear);
  const all = rare === null ? range(labels.length) : [rare];
  const bars = all.length > fitting ? sort(all, (bar) => -gap(bar)).slice(0, fitting) : all;

  const figuresRoom = layers.length * FIGURE_WIDTH;
  const namesRoom = Math.min(NAMES_SHARE * width, width - figuresRoom - LEAST_BAR_ROOM);
  const longest = Math.max(4, Math.floor(namesRoom / CHARACTER_WIDTH));
  const names = bars.map((bar) => shortened(labels[bar] ?? "", longest, labels));
  const left = (max(names, textWidth) ?? 0) + 8;
  // The path has the other panels' profiles too, so that stacked panels share one scale.
  const peak = max([...layers.map((each) => each.shares), ...path.map(shares)], (each) =>
    max(bars, (bar) => each[bar]),
  );
  const length = scaleLinear([0, peak || 1], [0, Math.max(width - left - figuresRoom - 4, 0)]);
  const step = Math.min(room / bars.length, rare === null ? LINE.most : LINE.alone);
  const thickness = (0.75 * step) / layers.length;
  const pooled = pooledBar(target.linear);
  const choice = others.length > 0 ? "that differ most" : "most common";
  return (
    <>
      <svg width={width} height={height} role="img" aria-label={description}>
        {bars.map((bar, place) => (
          <g
            key={bar}
            class="sy-class"
            data-askable={props.canAsk}
            onPointerDown={() => props.brush.pick([bar, bar])}
            transform={`translate(0,${MARGIN.top + (place + 0.5) * step})`}
          >
            <title>{labels[bar]}</title>
            <rect
              class={props.canAsk && props.brush.bars?.[0] === bar ? "sy-brush" : "sy-clear-area"}
              y={-step / 2}
              width={width}
              height={step}
            />
            <text class="sy-class-name" data-pooled={bar === pooled} x={left - 8} dy="0.32em">
              {names[place]}
            </text>
            {layers.map(({ name, colour, shares, isSketch }, layer) => (
              <g key={name} style={painted(colour)}>
                <rect
                  class={colour ? "sy-members" : "sy-population"}
                  data-pooled={bar === pooled}
                  x={left}
                  y={(layer - layers.length / 2) * thickness}
                  width={length(shares[bar] ?? 0)}
                  height={Math.max(thickness - 0.5, 1)}
                />
                {!isSketch && (
                  <text
                    class={colour ? "sy-tinted" : ""}
                    x={width - (layers.length - layer - 1) * FIGURE_WIDTH}
                    dy="0.32em"
                  >
                    {percentAmong(
                      shares[bar] ?? 0,
                      layers.map((each) => each.shares[bar] ?? 0),
                    )}
                  </text>
                )}
              </g>
            ))}
          </g>
        ))}
      </svg>
      <div class="sy-readout">
        {props.heading ?? "Share of each group’s rows"}
        {bars.length < all.length && `, in the ${bars.length} of ${count(all.length)} ${choice}`}
      </div>
    </>
  );
}
