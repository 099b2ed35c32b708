/** What passes between the kernel and the page. `syflow_widgets/widgets/` builds and reads it. */

export interface Traits {
  selected: string | null;
  _table: Table;
  _results: Results;
  _status: Status;
}

/** All rows, counted in bins. Level i is the bin around i; dates are milliseconds since 1970. */
export interface Histogram {
  kind: "number" | "integer" | "date" | "levels";
  edges: number[];
  counts: number[];
  labels: string[];
  unit: string;
  /** Whether the first and the last bin also hold a long tail. */
  tails: [boolean, boolean];
}

/** A place on a histogram's axis, with the value that it stands for. */
export interface Mark {
  at: number;
  value: number;
  text: string;
}

export interface Table {
  target: string;
  histogram: Histogram;
  median: Mark | null;
  rows: number;
  features: string[];
}

export interface Feature {
  name: string;
  histogram: Histogram;
  missing: number;
}

/** Which values of one feature a rule lets in, from 0 to 1. */
export interface Gate {
  /** One for each level or stop. Null for a crisp interval, which its bounds describe. */
  values: number[] | null;
  missing: number;
  lower: Mark | null;
  upper: Mark | null;
  text: string;
}

export interface SoftGate extends Gate {
  weight: number;
}

export interface Condition {
  gate: Gate;
  locked: "both" | "lower" | "upper" | null;
  /** The rule without this condition, and the share of its score that would go with it. */
  without: { size: number; loss: number } | null;
}

/** One feature as the conditions panel shows it. */
export interface Row {
  feature: Feature;
  /** Where on a continuous axis the `values` of a soft gate lie. */
  stops: number[];
  condition: Condition | null;
  /** The subgroup's own rows in each bin, and those with no value. */
  members: { counts: number[]; missing: number } | null;
}

export interface Frame {
  step: number;
  steps: number;
  temperature: number;
  share: number;
  /** The subgroup's share in each bin of the target. */
  density: number[];
  /** One for each row; null where the feature is not being annealed. */
  gates: (SoftGate | null)[];
}

/** The kept frames of a search that no view has shown yet. None are sent if it was shown live. */
export interface Replay {
  id: number;
  frames: Frame[];
  /** The features whose conditions stood still. */
  held: string[];
  /** Whether the rule came from another start than these frames show. */
  outdone: boolean;
}

export interface Evidence {
  verdict: "held" | "failed" | "unknown" | "exploratory";
  text: string;
  detail: string;
}

export interface Rule {
  label: string;
  colour: string;
  parent: string | null;
  /** The conditions in plain words, and the rule as pandas reads it. */
  phrases: string[];
  code: string;
  size: number;
  comparison: string;
  evidence: Evidence;
  kl: number;
  score: number;
  pValue: number | null;
  shared: { label: string; size: number }[];
  density: number[];
  median: Mark | null;
  rows: Row[];
  provenance: string;
  replay: Replay | null;
}

export interface Note {
  text: string;
  /** A feature that the note advises to drop. */
  drop: string | null;
}

export interface Results {
  revision: number;
  rules: Rule[];
  uncovered: number;
  nothingHeldUp: boolean;
  gamma: number;
  device: string | null;
  dropped: string[];
  notes: Note[];
  /** What the conditions panel shows while there is no rule. */
  preview: Row[];
}

export interface Search {
  label: string;
  colour: string;
  phase: "loading" | "annealing" | "finishing";
  device: string | null;
  /** Only for a search that is slow enough to watch as it happens. */
  live: { rows: Row[]; frame: Frame } | null;
}

export interface Status {
  revision: number;
  busy: boolean;
  stopped: boolean;
  closed: boolean;
  error: string | null;
  canUndo: boolean;
  canRedo: boolean;
  search: Search | null;
  /** The ids of the latest commands that are over. */
  settled: string[];
}

export type Command =
  | { name: "find" | "stop" | "undo" | "redo" }
  | { name: "remove"; label: string }
  | { name: "rerun"; label: string; feature?: string }
  | { name: "lock" | "unlock"; label: string; feature: string }
  | { name: "drop" | "restore"; feature: string };

export type Message =
  | { type: "command"; id: string; command: Command }
  | { type: "watched"; replays: number[] }
  | { type: "sync"; revisions: { _results: number; _status: number } };
