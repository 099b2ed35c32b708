/** Connects one view to the kernel: traits come in, and commands go out. */

import { createContext } from "preact";
import { useContext, useEffect, useMemo } from "preact/hooks";
import type { Command, Exports, Message, Outcome, Part, Results, Status, Table } from "../protocol";
import { useCatchUp } from "./catchUp";
import { type Commands, useCommands } from "./commands";
import { useKernelIsGone } from "./jupyter";
import type { Model, useTraits } from "./model";
import { onShared, readShared, sharedName, writeShared } from "./shared";

export interface Connection extends Commands {
  model: Model;
  table: Table;
  results: Results;
  status: Status;
  exports: Exports | null;
  selected: string | null;
  kernelIsGone: boolean;
  /** Whether this is a page that never had a kernel. */
  isShared: boolean;
  /** Whether an update is overdue, most likely because the kernel is running a cell. */
  unanswered: boolean;
  select(label: string): void;
  isPending(command: Command): boolean;
  post(message: Message): void;
}

export const ConnectionContext = createContext<Connection | null>(null);
/** The part of the explorer that a control is in. */
export const PartContext = createContext<Part | null>(null);

const ENDED = {
  closed: true,
  busy: false,
  task: null,
  search: null,
  canUndo: false,
  canRedo: false,
};

export function useSession(): Connection & { send(command: Command): Promise<Outcome> } {
  const [connection, part] = [useContext(ConnectionContext), useContext(PartContext)];
  if (!connection) throw new Error("A view needs a ConnectionContext above it.");
  return { ...connection, send: (command) => connection.sendFrom(part, command) };
}

export function useConnection(model: Model, all: ReturnType<typeof useTraits>): Connection {
  const { _table, _results: results, _exports: exports, ...traits } = all;
  const isShared = model.get("_origin") === null;
  const target = results.target ?? traits._status.search?.live?.target ?? _table.target;
  const table = useMemo(() => ({ ..._table, target }), [_table, target]);
  const kernelIsGone = useKernelIsGone(model, table.id);
  const status = kernelIsGone ? { ...traits._status, ...ENDED } : traits._status;
  const commands = useCommands(model, status, kernelIsGone);
  const isBehind = exports?.resultsRevision !== results.revision && !status.fault && !isShared;
  const isWorking = status.busy || status.task !== null || commands.pending.length > 0;
  const newsIsDue = !kernelIsGone && (isWorking || isBehind);

  // The other parts hear of a click at once, even while the kernel cannot pass it on.
  const clicked = sharedName(table.id, "clicked");
  useEffect(
    () => onShared(clicked, () => model.set("selected", readShared<string>(clicked) ?? null)),
    [model, clicked],
  );

  return {
    ...commands,
    model,
    table,
    results,
    status,
    exports,
    selected: traits.selected,
    kernelIsGone,
    isShared,
    unanswered: useCatchUp(model, newsIsDue, status.revision),
    select(label) {
      writeShared(clicked, label);
      if (!kernelIsGone) model.save_changes();
    },
    isPending: (command) =>
      commands.pending.some((each) => JSON.stringify(each) === JSON.stringify(command)),
    post: (message) => void (kernelIsGone || model.send(message)),
  };
}
