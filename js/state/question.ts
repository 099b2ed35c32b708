/** The clauses that a question is made of, and which columns can stand in each. */

import type { Asked, TableColumn } from "../protocol";

export interface Clause {
  option: string;
  words: string;
  /** The placeholder that is shown until a column is chosen. */
  hint: string;
  takes(column: TableColumn): boolean;
}

const isUsable = ({ kind }: TableColumn) => kind !== "other";
const isNumber = ({ kind }: TableColumn) => kind === "number";
const hasLevels = ({ levels }: TableColumn) => levels.length > 1;
const hasPeriods = ({ periods }: TableColumn) => periods.length > 1;

export const CLAUSES: Clause[] = [
  { option: "target", words: "Target", hint: "choose a target", takes: isUsable },
  { option: "given", words: "Adjust for", hint: "what you know matters", takes: isUsable },
  { option: "compare", words: "Compare by", hint: "a treatment or group", takes: hasLevels },
  { option: "change", words: "Change between", hint: "two periods", takes: hasPeriods },
  { option: "slope", words: "Slope on", hint: "a price or dose", takes: isNumber },
  { option: "exposure", words: "For each", hint: "visit or year at risk", takes: isNumber },
  { option: "event", words: "Until", hint: "an event", takes: ({ levels }) => levels.length === 2 },
  { option: "ignore", words: "Leave out", hint: "what is known only later", takes: isUsable },
];

/** The options in each list exclude one another, so choosing one clears the others. */
const RIVALS = [
  ["compare", "change", "slope", "control", "periods", "aggregate", "randomized"],
  ["exposure", "event"],
  ["target", "direction", "positive"],
];

function isClause(name: string): boolean {
  return CLAUSES.some(({ option }) => option === name);
}

export function takesSeveral(option: string): boolean {
  return option === "given" || option === "ignore";
}

export function choicesFor({ option, takes }: Clause, columns: TableColumn[], asked: Asked) {
  const taken = [...(asked.target ?? []), ...(takesSeveral(option) ? (asked[option] ?? []) : [])];
  const target = columns.find(({ name }) => name === asked.target?.[0]);
  if (option === "event" && target?.kind === "levels") return [];
  return columns
    .filter((column) => takes(column) && (option === "target" || !taken.includes(column.name)))
    .map(({ name }) => name);
}

/** Puts a column in one clause, and takes it out of all others. An empty name clears the clause. */
export function withColumn(asked: Asked, option: string, name: string): Asked {
  const rivals = RIVALS.find((each) => each.includes(option)) ?? [];
  const others = Object.entries(asked)
    .filter(([other]) => !rivals.includes(other))
    .map(([other, names]): [string, string[]] => [
      other,
      names.filter((each) => each !== name || !isClause(other)),
    ]);
  const kept = takesSeveral(option) ? (asked[option] ?? []) : [];
  return { ...Object.fromEntries(others), [option]: name ? [...kept, name] : kept };
}
