/** Stands in for the kernel on a shared page, with the answers that came with it. */

import type { KernelMessage, Message, Traits } from "../protocol";
import type { Model } from "./model";

export interface Contents {
  traits: Partial<Traits>;
  answers: { query: object; answer: unknown }[];
}

type Listener = (message?: KernelMessage) => void;

export function sharedModel({ traits, answers }: Contents): Model {
  const values: Record<string, unknown> = { ...traits };
  const listeners = new Map<string, Set<Listener>>();
  const of = (event: string) => listeners.get(event) ?? new Set<Listener>();
  const tell = (event: string, message?: KernelMessage) => {
    for (const listener of [...of(event)]) listener(message);
  };
  const textOf = (query: object) => JSON.stringify(query, Object.keys(query).sort());
  const known = new Map(answers.map(({ query, answer }) => [textOf(query), answer]));
  const model = {
    get: (name: string) => values[name],
    set(name: string, value: unknown) {
      values[name] = value;
      tell(`change:${name}`);
    },
    on: (event: string, listener: Listener) => listeners.set(event, of(event).add(listener)),
    off: (event: string, listener: Listener) => of(event).delete(listener),
    save_changes() {},
    send(message: Message) {
      if (message.type !== "query") return;
      const answer = known.get(textOf(message.query)) ?? null;
      tell("msg:custom", { type: "answer", id: message.id, answer, problem: null });
    },
  };
  return model as unknown as Model;
}
