/** One view's line to the kernel: traits come in, commands go out. */

import type { AnyModel } from "@anywidget/types";
import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Command, Message, Results, Status, Table, Traits } from "../protocol";
import { useCatchUp } from "./catchUp";

export type Model = AnyModel<Traits>;

export interface Connection {
  model: Model;
  table: Table;
  results: Results;
  status: Status;
  selected: string | null;
  anyPending: boolean;
  /** News has been due for a while: the kernel is running a cell, or is gone. */
  unanswered: boolean;
  select(label: string): void;
  /** Resolves when the command is over and its result is on the page, to whether it worked. */
  send(command: Command): Promise<boolean>;
  isPending(command: Command): boolean;
  post(message: Message): void;
}

interface Sent {
  id: string;
  key: string;
  resolve(worked: boolean): void;
}

export const ConnectionContext = createContext<Connection | null>(null);

export function useSession(): Connection {
  const connection = useContext(ConnectionContext);
  if (!connection) throw new Error("A view needs a ConnectionContext above it.");
  return connection;
}

export function newId(): string {
  return Math.random().toString(36).slice(2);
}

export function useConnection(model: Model): Connection {
  const { _table: table, _results: results, _status: status, selected } = useTraits(model);
  const [sent, setSent] = useState<Sent[]>([]);
  const pending = sent.filter(({ id }) => !status.settled.includes(id));
  const post = (message: Message) => model.send(message);

  // The kernel lists only its latest acknowledgements, so forget each command once it is listed.
  useLayoutEffect(() => {
    const over = sent.filter((each) => !pending.includes(each));
    for (const { resolve } of over) resolve(status.error === null);
    if (over.length > 0) setSent((all) => all.filter((each) => !over.includes(each)));
  });

  return {
    model,
    table,
    results,
    status,
    selected,
    post,
    anyPending: pending.length > 0,
    unanswered: useCatchUp(model, status.busy || pending.length > 0, status.revision),
    select(label) {
      model.set("selected", label);
      model.save_changes();
    },
    send: (command) =>
      new Promise((resolve) => {
        const id = newId();
        setSent((all) => [...all, { id, key: JSON.stringify(command), resolve }]);
        post({ type: "command", id, command });
      }),
    isPending: (command) => pending.some(({ key }) => key === JSON.stringify(command)),
  };
}

function readTraits(model: Model): Omit<Traits, "_parts"> {
  return {
    selected: model.get("selected"),
    _table: model.get("_table"),
    _results: model.get("_results"),
    _status: model.get("_status"),
  };
}

/** Read once for each paint, so that a slow page skips frames rather than falling behind. */
function useTraits(model: Model) {
  const [traits, setTraits] = useState(() => readTraits(model));
  useEffect(() => {
    let request = 0;
    const refresh = () => {
      request ||= requestAnimationFrame(() => {
        request = 0;
        setTraits(readTraits(model));
      });
    };
    const events = Object.keys(readTraits(model)).map((name) => `change:${name}`);
    for (const event of events) model.on(event, refresh);
    refresh();
    return () => {
      cancelAnimationFrame(request);
      for (const event of events) model.off(event, refresh);
    };
  }, [model]);
  return traits;
}
