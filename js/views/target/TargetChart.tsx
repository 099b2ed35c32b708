/** Draws groups of rows by their target, with the chart that suits its kind. */

import { sum } from "d3-array";
import { useState } from "preact/hooks";
import type { PanelsTarget, Profile, Rule, Target } from "../../protocol";
import { useSession } from "../../state/connection";
import { ArmsChart } from "./ArmsChart";
import { ColumnsChart } from "./ColumnsChart";
import { ImagesChart } from "./ImagesChart";
import { RatesChart } from "./RatesChart";
import { SingleChart } from "./SingleChart";
import { SurvivalChart } from "./SurvivalChart";
import { type ChartProps, half, halfOf, isTwin, type Rows, type Series } from "./series";
import { TrendChart } from "./TrendChart";

export type Shown = Exclude<Target, PanelsTarget>;

/** Returns the chart to show. Among several, that is the `usual` one until another is chosen. */
export function usePanel(rule: Rule | undefined, usual = rule?.panel ?? 0) {
  const { target } = useSession().table;
  const [chosen, choose] = useState<{ code?: string; place: number } | null>(null);
  const place = chosen && chosen.code === rule?.code ? chosen.place : usual;
  if (target.kind !== "panels") return { target, narrowed: (rows: Rows) => rows, chooser: null };

  const lengths = (target.all.panels ?? []).map(({ profile }) => profile.length);
  const start = sum(lengths.slice(0, place));
  const narrowed = ({ panels, profile, median }: Rows): Rows =>
    panels?.[place] ?? { profile: profile.slice(start, start + (lengths[place] ?? 0)), median };
  const chooser = (
    <select
      aria-label="Chart of"
      value={place}
      onChange={({ currentTarget }) =>
        choose({ code: rule?.code, place: Number(currentTarget.value) })
      }
    >
      {target.names.map((name, index) => (
        <option key={name} value={index}>
          {name}
        </option>
      ))}
    </select>
  );
  return { target: target.panels[place] as Shown, narrowed, chooser };
}

export function hasFlow(target: Target): boolean {
  if (target.kind !== "single") return target.kind === "images";
  return target.linear.kind !== "levels" && !target.arms;
}

/** Whether the kernel also says what the given columns lead one to expect of these rows. */
export function hasExpected(target: Shown, rows: Rows): boolean {
  return "arms" in target && !target.arms && isTwin(target, rows.profile);
}

export function expectedOf(target: Shown, rows: Rows): Rows | null {
  return "arms" in target ? halfOf(target, rows, 1) : null;
}

export function TargetChart(props: ChartProps<Shown>) {
  const { target } = props;
  if (target.kind === "columns") return <ColumnsChart {...props} target={target} />;
  if (target.kind === "images") return <ImagesChart {...props} target={target} />;
  if (target.kind === "trend") return <TrendChart {...props} target={target} />;
  if (target.kind === "single" && target.arms) {
    return <ArmsChart {...props} target={target} arms={target.arms} />;
  }

  const series = props.series.flatMap((each): Series[] => {
    const first = { ...each, group: halfOf(target, each.group, 0) };
    if (!target.arms) return [first];
    const [control, arm] = target.arms.map((name) => `${each.name}, ${name}`) as [string, string];
    return [
      { ...each, name: arm, group: halfOf(target, each.group, 1) },
      { ...first, name: control, isControl: true },
    ];
  });
  const halves = (each: Profile) => [half(target, each, 0), half(target, each, 1)];
  const halved = { ...props, series, path: props.path?.flatMap(halves) };
  if (target.kind === "rates") return <RatesChart {...halved} target={target} />;
  if (target.kind === "survival") return <SurvivalChart {...halved} target={target} />;
  return <SingleChart {...halved} target={target} closeUp={props.series[0]?.group.closeUp} />;
}
