/** Draws groups of rows by their target, with the chart that suits its kind. */

import type { Profile, Target } from "../../protocol";
import { useSession } from "../../state/connection";
import { ArmsChart } from "./ArmsChart";
import { ColumnsChart } from "./ColumnsChart";
import { ImagesChart } from "./ImagesChart";
import { RatesChart } from "./RatesChart";
import { SingleChart } from "./SingleChart";
import { SurvivalChart } from "./SurvivalChart";
import { type ChartProps, half, halfOf, isTwin, type Series } from "./series";

export function hasFlow(target: Target): boolean {
  if (target.kind !== "single") return target.kind === "images";
  return target.linear.kind !== "levels" && !target.arms;
}

/** What is expected of some rows, if the session has given columns. */
export function expectedOf(target: Target, group: Series["group"]): Series["group"] | null {
  const hasOne = target.kind === "single" && !target.arms && isTwin(target, group.profile);
  return hasOne ? halfOf(target, group, 1) : null;
}

/** Whether a rule is best set against the rest, since all rows would hide part of the contrast. */
export function prefersRest(target: Target): boolean {
  return target.kind === "single"
    ? target.arms !== null
    : ["rates", "survival"].includes(target.kind);
}

export function TargetChart(props: Omit<ChartProps<Target>, "target">) {
  const { target } = useSession().table;
  if (target.kind === "columns") return <ColumnsChart {...props} target={target} />;
  if (target.kind === "images") return <ImagesChart {...props} target={target} />;
  if (target.kind === "rates") return <RatesChart {...props} target={target} />;
  if (target.kind === "survival") return <SurvivalChart {...props} target={target} />;
  if (target.arms) return <ArmsChart {...props} target={target} arms={target.arms} />;
  const series = props.series.map((each) => ({ ...each, group: halfOf(target, each.group, 0) }));
  const halves = (each: Profile) => [half(target, each, 0), half(target, each, 1)];
  return (
    <SingleChart {...props} target={target} series={series} path={props.path?.flatMap(halves)} />
  );
}
