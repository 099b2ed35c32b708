import { format } from "d3-format";
import type { ComponentChildren } from "preact";
import { count } from "../../format";
import { edgeText } from "../../parts/Axis";
import { painted } from "../../parts/Badge";
import type { Histogram } from "../../protocol";
import type { Layer } from "./series";

interface Props {
  axis: Histogram;
  bar: number | null;
  layers: Layer[];
  cumulative: boolean;
  heading?: ComponentChildren;
  hint?: string;
}

/** The line above the chart: what its heights mean, or else their values under the pointer. */
export function Readout({ axis, bar, layers, cumulative, heading, hint }: Props) {
  if (bar === null && heading) return <div class="sy-readout">{heading}</div>;
  if (bar === null) {
    return (
      <div class="sy-readout">
        ↑ Share of each group’s rows{cumulative && " below each value"}
        <span class="sy-hint">{hint}</span>
      </div>
    );
  }
  return (
    <div class="sy-readout">
      <strong>{barText(axis, bar, cumulative)}</strong>
      {layers.map(
        ({ name, colour, shares, isSketch }) =>
          !isSketch && (
            <span key={name} class={colour ? "sy-tinted" : ""} style={painted(colour)}>
              {name}: {format(".1%")(shares[bar] ?? 0)}
            </span>
          ),
      )}
    </div>
  );
}

function barText(axis: Histogram, bar: number, cumulative: boolean): string {
  const { kind, labels, edges, tails } = axis;
  if (kind === "levels") return labels[bar] ?? "";
  const [from = 0, to = 0] = edges.slice(bar, bar + 2);
  if (tails[1] && bar === edges.length - 2) return cumulative ? "all" : `≥ ${edgeText(axis, from)}`;
  if (cumulative || (tails[0] && bar === 0)) return `< ${edgeText(axis, to)}`;
  return rangeText(axis, from, to);
}

/** Describes a run of bars. A run that reaches an end of the axis is open on that side. */
export function barsText(axis: Histogram, first: number, last: number): string {
  const { kind, labels, edges } = axis;
  if (kind === "levels") return [...new Set([labels[first], labels[last]])].join(" to ");
  const [from = 0, to = 0] = [edges[first], edges[last + 1]];
  if (first === 0) return `< ${edgeText(axis, to)}`;
  if (last === edges.length - 2) return `≥ ${edgeText(axis, from)}`;
  return rangeText(axis, from, to);
}

function rangeText(axis: Histogram, from: number, to: number): string {
  const ends =
    axis.kind === "logCount"
      ? [10 ** from, 10 ** to - 1].map(count)
      : [from, axis.kind === "integer" ? to - 1 : to].map((edge) => edgeText(axis, edge));
  return [...new Set(ends)].join(" to ");
}
