import { max, pairs, sum } from "d3-array";
import { format } from "d3-format";
import { scaleLinear } from "d3-scale";
import { percent } from "../format";
import { Axis } from "../parts/Axis";
import {
  axisScale,
  barSpans,
  barsPath,
  middle,
  type Scale,
  type Span,
  snap,
  textWidth,
} from "../parts/geometry";
import { type Size, useSize } from "../parts/useSize";
import type { Histogram } from "../protocol";
import { useSession } from "../state/connection";
import type { Scene } from "../state/scene";
import { Figures } from "./Figures";
import { Medians } from "./Medians";

const MARGIN = { top: 38, right: 2, bottom: 36, left: 34 };
const WIDEST_PAIR = 120;

export function Density({ scene }: { scene: Scene }) {
  const [ref, size] = useSize();
  return (
    <section class="sy-panel sy-density" aria-label="Target distribution">
      <div class="sy-title">
        {scene.kind !== "empty" && <span class="sy-key sy-key-rule">Rule {scene.label}</span>}
        <span class="sy-key">All rows</span>
        {scene.kind === "rule" && <Figures rule={scene.rule} />}
      </div>
      <div class="sy-canvas" ref={ref}>
        {size.width > 0 && <Chart scene={scene} {...size} />}
      </div>
    </section>
  );
}

function Chart({ scene, width, height }: { scene: Scene } & Size) {
  const { target, histogram, median } = useSession().table;
  const total = sum(histogram.counts);
  const population = histogram.counts.map((rows) => rows / total);
  const subgroup = densityOf(scene);
  const peak = Math.max(max(population) ?? 0, scene.kind === "empty" ? 0 : scene.peak);

  const [right, base] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = axisScale(histogram, MARGIN.left, right);
  const y = scaleLinear([0, peak], [base, MARGIN.top]);
  const layers = { histogram, x, y, population, subgroup };
  const description =
    scene.kind === "rule" ? `${target}: ${scene.rule.comparison}` : `Distribution of ${target}`;

  return (
    <svg width={width} height={height} role="img" aria-label={description}>
      <g class="sy-grid">
        {y.ticks(4).map((share) => (
          <g key={share} transform={`translate(0,${Math.round(y(share)) + 0.5})`}>
            <line x1={MARGIN.left} x2={right} />
            <text x={MARGIN.left - 6} dy="0.32em">
              {format(".1~%")(share)}
            </text>
          </g>
        ))}
      </g>
      <text class="sy-axis-title" y={10}>
        ↑ Share of each group’s rows
      </text>
      {histogram.kind === "levels" ? <PairedBars {...layers} /> : <Overlay {...layers} />}
      <Axis histogram={histogram} x={x} top={base} priority={population} />
      {median && (
        <Medians
          x={x}
          top={MARGIN.top}
          base={base}
          all={median}
          own={scene.kind === "rule" ? scene.rule.median : null}
        />
      )}
      <text class="sy-axis-title" x={right} y={height - 4} text-anchor="end">
        {target}
        {histogram.kind !== "levels" && " →"}
      </text>
    </svg>
  );
}

function densityOf(scene: Scene): number[] | null {
  if (scene.kind === "empty") return null;
  return scene.kind === "rule" ? scene.rule.density : scene.frame.density;
}

interface Layers {
  histogram: Histogram;
  x: Scale;
  y: Scale;
  population: number[];
  subgroup: number[] | null;
}

function Overlay({ histogram, x, y, population, subgroup }: Layers) {
  const steps = pairs(histogram.edges.map(x)).map(
    ([, right], bin) => `V${snap(y(subgroup?.[bin] ?? 0))}H${snap(right)}`,
  );
  const outline = `M${x.range()[0]},${y(0)}${steps.join("")}V${y(0)}`;
  return (
    <>
      <path class="sy-population" d={barsPath(barSpans(histogram, x, 0), population, y)} />
      {subgroup && <path class="sy-outline" d={outline} />}
    </>
  );
}

function PairedBars({ histogram, x, y, population, subgroup }: Layers) {
  const spans = barSpans(histogram, x, WIDEST_PAIR);
  if (!subgroup) return <Bars look="sy-population" spans={spans} shares={population} y={y} />;
  const lefts = spans.map((span): Span => [span[0], middle(span) - 0.5]);
  const rights = spans.map((span): Span => [middle(span) + 0.5, span[1]]);
  return (
    <>
      <Bars look="sy-members" spans={lefts} shares={subgroup} y={y} />
      <Bars look="sy-population" spans={rights} shares={population} y={y} />
    </>
  );
}

function Bars(props: { look: string; spans: Span[]; shares: number[]; y: Scale }) {
  const { look, spans, shares, y } = props;
  const roomy = spans.every(([left, right]) => right - left >= textWidth("00%"));
  return (
    <>
      <path class={look} d={barsPath(spans, shares, y)} />
      {roomy &&
        spans.map((span, bin) => (
          <text key={span[0]} class="sy-value" x={middle(span)} y={y(shares[bin] ?? 0) - 4}>
            {percent(shares[bin] ?? 0)}
          </text>
        ))}
    </>
  );
}
