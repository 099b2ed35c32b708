/** Lets the bounds and the density show the rule of the frontier's dot that is pointed at. */

import type { FrontierPoint } from "../protocol";
import { useSession } from "./connection";
import type { Scene } from "./scene";
import { useShared } from "./shared";

export function usePointed() {
  return useShared<FrontierPoint | null>(useSession().table.id, "pointed", null);
}

export function usePreviewed(scene: Scene): Scene {
  const [point] = usePointed();
  if (!point || scene.kind !== "rule" || point.code === scene.rule.code) return scene;
  const rule = { ...scene.rule, ...point, provenance: "A preview of another size" };
  return { ...scene, rule, rows: point.rows, justFinished: true };
}
