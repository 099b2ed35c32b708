/** One view's line to the kernel: traits come in, commands go out. */

import type { AnyModel } from "@anywidget/types";
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Command, Message, Results, Status, Table, Traits } from "../protocol";

export type Model = AnyModel<Traits>;

export interface Connection {
  table: Table;
  results: Results;
  status: Status;
  selected: string | null;
  anyPending: boolean;
  /** A command has gone unanswered for a while: the kernel is running a cell, or is gone. */
  unanswered: boolean;
  select(label: string): void;
  send(command: Command): void;
  isPending(command: Command): boolean;
  reportWatched(replays: number[]): void;
}

const QUIET_MS = 500;
const PATIENCE_MS = 1500;

export const ConnectionContext = createContext<Connection | null>(null);

export function useSession(): Connection {
  const connection = useContext(ConnectionContext);
  if (!connection) throw new Error("A view needs a ConnectionContext above it.");
  return connection;
}

export function useConnection(model: Model): Connection {
  const { _table: table, _results: results, _status: status, selected } = useTraits(model);
  const [sent, setSent] = useState<{ id: string; key: string }[]>([]);
  const pending = sent.filter(({ id }) => !status.settled.includes(id));

  // The kernel lists only its latest acknowledgements, so forget each command once it is listed.
  useEffect(() => {
    setSent((all) => {
      const open = all.filter(({ id }) => !status.settled.includes(id));
      return open.length < all.length ? open : all;
    });
  }, [status.settled]);
  useCatchUp(model, status.busy || pending.length > 0, status.revision);

  return {
    table,
    results,
    status,
    selected,
    anyPending: pending.length > 0,
    unanswered: useLasting(pending.length > 0 && !status.busy, PATIENCE_MS),
    select(label) {
      model.set("selected", label);
      model.save_changes();
    },
    send(command) {
      const id = Math.random().toString(36).slice(2);
      setSent((all) => [...all, { id, key: JSON.stringify(command) }]);
      post(model, { type: "command", id, command });
    },
    isPending: (command) => pending.some(({ key }) => key === JSON.stringify(command)),
    reportWatched: (replays) => post(model, { type: "watched", replays }),
  };
}

function post(model: Model, message: Message): void {
  model.send(message);
}

function readTraits(model: Model): Traits {
  return {
    selected: model.get("selected"),
    _table: model.get("_table"),
    _results: model.get("_results"),
    _status: model.get("_status"),
  };
}

/** Read once for each paint, so that a slow page skips frames rather than falling behind. */
function useTraits(model: Model): Traits {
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

/** Colab and marimo drop what threads send, so ask whenever news is due and none arrives. */
function useCatchUp(model: Model, newsIsDue: boolean, revision: number): void {
  // One question at a time, or they would pile up behind a running cell.
  const asking = useRef(false);
  useEffect(() => {
    const answered = () => {
      asking.current = false;
    };
    model.on("msg:custom", answered);
    return () => model.off("msg:custom", answered);
  }, [model]);

  useEffect(() => {
    if (!newsIsDue) return;
    const timer = setInterval(() => {
      if (asking.current || document.hidden) return;
      asking.current = true;
      const revisions = {
        _results: model.get("_results").revision,
        _status: model.get("_status").revision,
      };
      post(model, { type: "sync", revisions });
    }, QUIET_MS);
    return () => clearInterval(timer);
  }, [model, newsIsDue, revision]);
}

/** Whether `condition` has been true for `milliseconds` on end. */
function useLasting(condition: boolean, milliseconds: number): boolean {
  const [lasted, setLasted] = useState(false);
  useEffect(() => {
    setLasted(false);
    if (!condition) return;
    const timer = setTimeout(() => setLasted(true), milliseconds);
    return () => clearTimeout(timer);
  }, [condition, milliseconds]);
  return condition && lasted;
}
