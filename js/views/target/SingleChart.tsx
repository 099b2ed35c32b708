/** Draws a target of one column as a histogram. */

import { bisect, max } from "d3-array";
import { format } from "d3-format";
import { scaleLinear } from "d3-scale";
import { useMemo, useRef, useState } from "preact/hooks";
import { Axis, Pooled } from "../../parts/Axis";
import { Button } from "../../parts/Button";
import { axisScale, barSpans, textWidth } from "../../parts/geometry";
import { type Size, useSize } from "../../parts/useSize";
import type { CloseUp, Histogram, Profile, SingleTarget } from "../../protocol";
import { type Bars, type Brush, BrushOffer } from "./Brush";
import { ClassBars } from "./ClassBars";
import { Cumulative, CutBars, Flow, GroupedBars, Overlay } from "./Layers";
import { Medians } from "./Medians";
import { Readout } from "./Readout";
import { accumulated, type ChartProps, rareClass, sharesOn } from "./series";

type Props = ChartProps<SingleTarget>;

export type Panel = Pick<Props, "series" | "heading">;

const FOOT = 20;
const MARGIN = { top: 36, right: 2, bottom: 38, left: 36 };

interface Extras {
  /** These histograms are stacked, and share one scale. */
  panels?: Panel[];
  closeUp?: CloseUp;
}

/** Returns the chart on a close-up's finer bars, unless it has other rules, which lack those. */
function zoomed(props: Props, { axis, own, rest }: CloseUp): Props | null {
  if (props.series.some(({ role }) => role === "rival")) return null;
  const series = props.series.map((each) => {
    const profile = each.role === "subject" ? own : each.label === null ? axis.counts : rest;
    return { ...each, group: { ...each.group, profile } };
  });
  const target = { ...props.target, linear: axis, log: null };
  return { ...props, target, series, flow: null, path: [], canAsk: false };
}

export function SingleChart({ children, panels, closeUp, ...whole }: Props & Extras) {
  const [ref, size] = useSize();
  const [log, setLog] = useState(false);
  const [cumulative, setCumulative] = useState(false);
  const [zoom, setZoom] = useState(true);
  const close = closeUp && zoomed(whole, closeUp);
  const isZoomed = Boolean(close && zoom && !(log && whole.target.log));
  const props = close && isZoomed ? close : whole;
  const { target } = props;
  const axis = (log && target.log) || target.linear;
  const room = (size.width - MARGIN.left - MARGIN.right) / axis.labels.length;
  const namesFit = axis.labels.every((label) => textWidth(label) + 4 <= room);
  const [picked, setPicked] = useState<{ axis: Histogram; bars: Bars | null } | null>(null);
  const brush: Brush = {
    bars: picked?.axis === axis ? picked.bars : null,
    pick: (bars) => setPicked({ axis, bars }),
  };
  const shown = panels ?? [{ series: props.series }];
  const height = (size.height - FOOT) / shown.length;
  return (
    <div class="sy-canvas" ref={ref}>
      {size.width > 0 &&
        shown.map((panel, place) => {
          const own = { ...props, ...panel, brush, width: size.width, height: height + FOOT };
          return (
            <div key={place} class="sy-stacked" style={{ top: `${place * height}px` }}>
              {namesFit && rareClass(axis) === null ? (
                <Plot {...own} axis={axis} cumulative={cumulative} isZoomed={isZoomed} />
              ) : (
                <ClassBars {...own} />
              )}
            </div>
          );
        })}
      {props.canAsk && <BrushOffer axis={axis} {...brush} />}
      <div class="sy-chart-foot">
        {axis.kind !== "levels" && (
          <Button
            look="small"
            aria-pressed={cumulative}
            title="Show the share of rows below each value"
            onClick={() => setCumulative(!cumulative)}
          >
            Cumulative
          </Button>
        )}
        {close && (
          <Button
            look="small"
            aria-pressed={isZoomed}
            title="Show only the range of this rule’s rows, in finer bars"
            onClick={() => {
              setZoom(!isZoomed);
              setLog(false);
            }}
          >
            Close-up
          </Button>
        )}
        {whole.target.log && (
          <Button look="small" aria-pressed={log} onClick={() => setLog(!log)}>
            Log axis
          </Button>
        )}
        {!isZoomed && children}
        <span title={target.name}>
          {target.name}
          {target.unit && ` (${target.unit})`}
          {axis.kind !== "levels" && " →"}
        </span>
      </div>
    </div>
  );
}

interface PlotProps extends Props, Size {
  axis: Histogram;
  cumulative: boolean;
  isZoomed: boolean;
  brush: Brush;
}

function Plot(props: PlotProps) {
  const { target, series, flow, path = [], description, width, height, axis, cumulative } = props;
  const [bar, setBar] = useState<number | null>(null);
  const heights = (profile: Profile) => {
    const shares = sharesOn(target, axis, profile);
    return cumulative ? accumulated(shares) : shares;
  };
  const layers = series.map((each) => ({ ...each, shares: heights(each.group.profile) }));
  const fitted = flow ? heights(flow) : [];
  // In a close-up the other rows fill an end bar. It is cut short, and labelled with its share.
  const scaled = props.isZoomed && !cumulative ? layers.slice(0, 1) : layers;
  const peak = max([...scaled.map(({ shares }) => shares), ...path.map(heights), fitted].flat());

  const [right, base] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = axisScale(axis, MARGIN.left, right);
  const y = scaleLinear([0, peak || 1], [base, MARGIN.top]).clamp(true);
  const Layers = axis.kind === "levels" ? GroupedBars : cumulative ? Cumulative : Overlay;
  const { brush, canAsk } = props;
  const anchor = useRef<number | null>(null);
  const barAt = ({ clientX, currentTarget }: PointerEvent) => {
    const place = x.invert(clientX - (currentTarget as Element).getBoundingClientRect().left);
    return bisect(axis.edges, place, 1, axis.counts.length) - 1;
  };
  const [brushed = 0, brushedTo = 0] =
    brush.bars?.map((each, end) => x(axis.edges[each + end] ?? 0)) ?? [];
  const [from = 0, to = 0] = bar === null ? [] : axis.edges.slice(bar, bar + 2).map(x);
  const ticks = useMemo(
    () => <Axis histogram={axis} x={x} top={base} priority={axis.counts} />,
    [axis, width, height],
  );

  return (
    <>
      <svg
        width={width}
        height={height}
        role="img"
        aria-label={description}
        data-askable={canAsk}
        onPointerDown={(event) => {
          if (!canAsk || event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          anchor.current = barAt(event);
          brush.pick([anchor.current, anchor.current]);
        }}
        onPointerMove={(event) => {
          const [from, to] = [anchor.current, barAt(event)];
          setBar(to);
          if (from !== null) brush.pick([Math.min(from, to), Math.max(from, to)]);
        }}
        onLostPointerCapture={() => {
          anchor.current = null;
        }}
        onPointerLeave={() => setBar(null)}
      >
        <rect
          class="sy-hover"
          x={from}
          width={to - from}
          y={MARGIN.top}
          height={base - MARGIN.top}
        />
        <g class="sy-grid">
          {y.ticks(height < 170 ? 2 : height < 240 ? 3 : 4).map((share) => (
            <g key={share} transform={`translate(0,${Math.round(y(share)) + 0.5})`}>
              <line x1={MARGIN.left} x2={right} />
              <text x={MARGIN.left - 6} dy="0.32em">
                {format(".1~%")(share)}
              </text>
            </g>
          ))}
        </g>
        <Layers axis={axis} x={x} y={y} layers={layers} />
        {flow && <Flow axis={axis} x={x} y={y} shares={fitted} cumulative={cumulative} />}
        <Pooled histogram={axis} spans={barSpans(axis, x, Infinity)} top={MARGIN.top} base={base} />
        {canAsk && brush.bars && (
          <rect
            class="sy-brush"
            x={brushed}
            width={brushedTo - brushed}
            y={MARGIN.top}
            height={base - MARGIN.top}
          />
        )}
        {props.isZoomed && <CutBars axis={axis} x={x} y={y} layers={layers} />}
        {ticks}
        {axis.kind !== "levels" && (
          <Medians axis={axis} x={x} top={MARGIN.top} base={base} series={series} />
        )}
      </svg>
      <Readout
        axis={axis}
        bar={bar}
        layers={layers}
        cumulative={cumulative}
        heading={props.heading}
        hint={
          canAsk
            ? axis.kind === "levels"
              ? "Click a bar to ask about it"
              : "Drag to ask about a range"
            : undefined
        }
      />
    </>
  );
}
