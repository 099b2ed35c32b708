/** Reads the kernel and the notebook through Jupyter's widget manager, which other hosts lack. */

import { useEffect, useState } from "preact/hooks";
import type { Model } from "./model";
import { useShared } from "./shared";

interface Signal<News> {
  connect(listener: (sender: unknown, news: News) => void): void;
  disconnect(listener: (sender: unknown, news: News) => void): void;
}

interface Kernel {
  clientId?: string;
  isDisposed?: boolean;
  iopubMessage?: Signal<{ header: { msg_type: string } }>;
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
  context?: {
    path?: string;
    sessionContext?: { session?: { id: string } | null };
    model?: { cells?: Iterable<{ id: string; outputs?: Outputs }> };
  };
  get_model?(id: string): Promise<{ comm_live?: boolean } | undefined>;
}

const ENDINGS = ["starting", "restarting", "autorestarting", "dead"];
const WIDGET_TYPE = "application/vnd.jupyter.widget-view+json";

function managerOf(model: Model): Manager {
  return (model.widget_manager ?? {}) as Manager;
}

/** Whether the kernel that held this explorer's session has ended. It never comes back. */
export function useKernelIsGone(model: Model, explorerId: string): boolean {
  // The flag is kept per connection, since closing a tab ends its connection but not its kernel.
  const [connection] = useState(() => managerOf(model).kernel?.clientId);
  const [isGone, setGone] = useShared(explorerId, `gone-${connection}`, false);
  useEffect(() => {
    const manager = managerOf(model);
    const { kernel } = manager;
    const end = () => setGone(true);
    const onStatus = (_: unknown, status: string) => ENDINGS.includes(status) && end();
    // This reply is the only sign of a restart that was requested from another page.
    const onMessage = (_: unknown, { header }: { header: { msg_type: string } }) =>
      header.msg_type === "shutdown_reply" && end();
    // A widget that was restored from the notebook's file has never had a kernel.
    const own = async () => manager.get_model?.(model.get("_id"));
    own().then(
      (widget) => widget?.comm_live === false && end(),
      () => {},
    );
    kernel?.statusChanged?.connect(onStatus);
    kernel?.disposed?.connect(end);
    kernel?.iopubMessage?.connect(onMessage);
    return () => {
      kernel?.statusChanged?.disconnect(onStatus);
      kernel?.disposed?.disconnect(end);
      kernel?.iopubMessage?.disconnect(onMessage);
    };
  }, [model]);
  return isGone;
}

/**
 * Interrupts the kernel, and resolves with whether that worked. Some hosts' method does nothing.
 */
export async function interruptKernel(model: Model): Promise<boolean> {
  const interrupted = managerOf(model).kernel?.interrupt?.();
  return (
    interrupted?.then(
      () => true,
      () => false,
    ) ?? false
  );
}

export function isConnected(model: Model): boolean {
  const { kernel } = managerOf(model);
  return kernel !== null && !kernel?.isDisposed;
}

/** A notebook's path outlasts its kernel, and the id of its session outlasts a change of name. */
export function notebookNames(model: Model): string[] {
  const { path, sessionContext } = managerOf(model).context ?? {};
  if (!path) return [location.pathname + location.search];
  return sessionContext?.session ? [path, sessionContext.session.id] : [path];
}

export function cellIds(model: Model): string[] | null {
  const cells = managerOf(model).context?.model?.cells;
  return cells ? Array.from(cells, ({ id }) => id) : null;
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
