/** Draws groups of rows by their target, with the chart that suits its kind. */

import type { Target } from "../../protocol";
import { useSession } from "../../state/connection";
import { ColumnsChart } from "./ColumnsChart";
import { ImagesChart } from "./ImagesChart";
import { SingleChart } from "./SingleChart";
import type { ChartProps } from "./series";

export function hasFlow(target: Target): boolean {
  return target.kind === "single" ? target.linear.kind !== "levels" : target.kind === "images";
}

export function TargetChart(props: Omit<ChartProps<Target>, "target">) {
  const { target } = useSession().table;
  if (target.kind === "columns") return <ColumnsChart {...props} target={target} />;
  if (target.kind === "images") return <ImagesChart {...props} target={target} />;
  return <SingleChart {...props} target={target} />;
}
