/** What Jupyter's own widget manager knows of the kernel and the notebook. Other hosts lack it. */

import { useEffect } from "preact/hooks";
import type { Model } from "./model";
import { useShared } from "./shared";

interface Signal<News> {
  connect(listener: (sender: unknown, news: News) => void): void;
  disconnect(listener: (sender: unknown, news: News) => void): void;
}

interface Kernel {
  statusChanged?: Signal<string>;
  disposed?: Signal<void>;
  interrupt?(): Promise<void>;
}

interface Outputs {
  length: number;
  get(index: number): { toJSON(): { data?: Record<string, unknown> } };
  set(index: number, output: unknown): void;
}

interface Manager {
  kernel?: Kernel | null;
  context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } };
  get_model?(id: string): Promise<{ comm_live?: boolean } | undefined>;
}

const ENDINGS = ["restarting", "autorestarting", "dead"];
const WIDGET_TYPE = "application/vnd.jupyter.widget-view+json";

function managerOf(model: Model): Manager {
  return (model.widget_manager ?? {}) as Manager;
}

/** Whether the kernel that held this explorer's session has ended. It never comes back. */
export function useKernelIsGone(model: Model, explorerId: string): boolean {
  const [isGone, setGone] = useShared(explorerId, "gone", false);
  useEffect(() => {
    const manager = managerOf(model);
    const { kernel } = manager;
    const end = () => setGone(true);
    const onStatus = (_: unknown, status: string) => ENDINGS.includes(status) && end();
    // A widget that was restored from the notebook's file has never had a kernel.
    const own = async () => manager.get_model?.(model.get("_id"));
    own().then(
      (widget) => widget?.comm_live === false && end(),
      () => {},
    );
    kernel?.statusChanged?.connect(onStatus);
    kernel?.disposed?.connect(end);
    return () => {
      kernel?.statusChanged?.disconnect(onStatus);
      kernel?.disposed?.disconnect(end);
    };
  }, [model]);
  return isGone;
}

/** Returns whether this host can. */
export function interruptKernel(model: Model): boolean {
  return managerOf(model).kernel?.interrupt?.() !== undefined;
}

/**
 * Puts the static table into the notebook's outputs. The kernel does so too, but a page that was
 * reloaded no longer knows which output the kernel means.
 */
export function updateFallback(model: Model, className: string, data: Record<string, string>) {
  for (const { outputs } of managerOf(model).context?.model?.cells ?? []) {
    for (let index = 0; outputs && index < outputs.length; index++) {
      const output = outputs.get(index).toJSON();
      const html = String(output.data?.["text/html"]);
      const isOwn = html.includes(className) && !output.data?.[WIDGET_TYPE];
      if (isOwn && html !== data["text/html"]) outputs.set(index, { ...output, data });
    }
  }
}
