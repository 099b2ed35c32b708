/** What passes between the kernel and the page. `syflow_widgets/widgets/` builds and reads it. */

export interface Traits {
  selected: string | null;
  _parts: Part[];
  _table: Table;
  _results: Results;
  _status: Status;
}

export type Part = "toolbar" | "rules" | "density" | "conditions" | "overlaps" | "rows" | "notes";
export type Side = "lower" | "upper";

/**
 * All rows, counted in bins. Level i is the bin around i, dates are milliseconds since 1970, and
 * the edges of a log axis are powers of ten.
 */
export interface Histogram {
  kind: "number" | "integer" | "date" | "log" | "levels";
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

/** The target of some rows, as numbers that add up over rows. Only `views/target/` reads one. */
export type Profile = number[];

/** Whole numbers from 0 to 255, in base 64. */
export type Packed = string;

export interface Group {
  size: number;
  profile: Profile;
  median: Mark | null;
  /** For a joint target, once the kernel has seen these rows. */
  detail?: ColumnsDetail | ImagesDetail;
}

/** A profile holds the counts in the bars of `linear`, then in those of `log`. */
export interface SingleTarget {
  kind: "single";
  name: string;
  unit: string | null;
  linear: Histogram;
  log: Histogram | null;
  all: Group;
}

/** A profile holds the rows in each cluster. Mixing the clusters so gives a rough detail. */
interface JointTarget<Detail> {
  name: string;
  all: Group;
  clusters: Detail[];
}

export interface Column {
  name: string;
  unit: string | null;
  axis: Histogram;
}

export interface ColumnsDetail {
  /** For each column, the rows in each bar. */
  counts: number[][];
  /** For each column, the bars of the same few rows. */
  sample: Packed[];
  /** The columns that differ most from those of all rows, led by the pair that does. */
  telling: number[];
}

export interface ColumnsTarget extends JointTarget<ColumnsDetail> {
  kind: "columns";
  columns: Column[];
  /** How many columns there are, of which `columns` may be only some. */
  width: number;
}

export interface ImagesDetail {
  mean: Packed;
  examples: Packed[];
}

export interface ImagesTarget extends JointTarget<ImagesDetail> {
  kind: "images";
  height: number;
  width: number;
}

export type Target = SingleTarget | ColumnsTarget | ImagesTarget;

/** One of the two features of a scatter plot, and how far along it each point lies, from 0 to 1. */
export interface PlaneSide {
  name: string;
  axis: Histogram;
  places: number[];
}

export interface Table {
  /** The same for an explorer and the parts taken from it. */
  id: string;
  target: Target;
  plane: [across: PlaneSide, up: PlaneSide] | null;
  rows: number;
  features: string[];
}

/** A dragged bound snaps to `step` times each of `first` to `last`, drawn `offset` below that. */
export interface Notches {
  first: number;
  last: number;
  step: number;
  offset: number;
}

export interface Feature {
  name: string;
  histogram: Histogram;
  /** Null for levels that have no order. */
  notches: Notches | null;
  missing: number;
}

export interface Members {
  counts: number[];
  missing: number;
}

/** Which values of one feature a rule lets in, from 0 to 1. */
export interface Gate {
  /** One for each level or stop. Null for a crisp interval, which its bounds describe. */
  values: number[] | null;
  missing: number;
  lower: Mark | null;
  upper: Mark | null;
  /** The signs before the lower and the upper bound, if the condition is written as a range. */
  signs: [string, string] | null;
  text: string;
}

/** A gate in a frame. The crisp ones of the finish have no weight. */
export interface FrameGate extends Gate {
  weight: number | null;
}

export interface Condition {
  gate: Gate;
  locked: "both" | Side | null;
  /** The rule without it, and the share of its score that would go. Null for its parent's own. */
  without: { size: number; loss: number } | null;
}

/** One feature as the conditions panel shows it. */
export interface Row {
  feature: Feature;
  /** Where on a continuous axis the `values` of a soft gate lie. */
  stops: number[];
  condition: Condition | null;
  /** The subgroup's own rows in each bin, and those with no value. */
  members: Members | null;
}

export interface Frame {
  stage: "annealing" | "finish";
  /** The finish counts on from `steps`, where the annealing ends. */
  step: number;
  steps: number;
  temperature: number;
  share: number;
  objective: number;
  /** The target of the subgroup's rows, each weighed by its membership. It sums to 1. */
  profile: Profile;
  /** One for each row; null where the feature has no part in the frame. */
  gates: (FrameGate | null)[];
}

/** The kept frames of a search. */
export interface Replay {
  id: number;
  frames: Frame[];
  /** The features whose conditions stood still. */
  held: string[];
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
  /** In plain words, the conditions that its parent lacks; and all of it as pandas reads it. */
  phrases: string[];
  code: string;
  liked: boolean;
  own: Group;
  /** The other rows: those of its parent, or else of the table. */
  rest: Group;
  comparison: string;
  evidence: Evidence;
  kl: number;
  score: number;
  /** What its score measures, besides its size. */
  effectName: string;
  pValue: number | null;
  rows: Row[];
  provenance: string;
  /** One for each kept frame of its search. */
  objectives: number[];
  /** A search that no view has shown yet. It has no frames if it was shown live. */
  replay: Replay | null;
}

export type OverlapKind = "exception" | "redundant" | "uncertain" | "dominated" | "interaction";

/** `a` is the outer rule of a nested pair, and the winner of a dominated one. */
export interface Overlap {
  a: string;
  b: string;
  size: number;
  kind: OverlapKind;
}

/** A rule set's code length, and how much of it the last step saved. */
export interface Bits {
  total: number;
  saved: number;
}

export interface Options {
  method: "syflow" | "mdl";
  objective: string;
  gamma: number;
  direction: string;
  min_size: number | null;
  max_conditions: number | null;
}

export interface Note {
  text: string;
  /** A feature that the note advises to drop. */
  drop: string | null;
}

export interface Results {
  revision: number;
  /** The present place in the history. */
  step: number;
  rules: Rule[];
  overlaps: Overlap[];
  uncovered: number;
  nothingHeldUp: boolean;
  bits: Bits | null;
  options: Options;
  /** The questions that can be asked of this target. */
  objectives: { name: string; text: string }[];
  /** Whether the target can be high or low. */
  hasDirection: boolean;
  device: string | null;
  dropped: string[];
  notes: Note[];
  /** What the conditions panel shows while there is no rule. */
  preview: Row[];
}

export interface Search {
  label: string;
  colour: string;
  phase: "loading" | "projecting" | "annealing" | "finishing";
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
  /** Why the page could not be brought up to date. */
  fault: string | null;
  canUndo: boolean;
  canRedo: boolean;
  search: Search | null;
  /** The ids of the latest commands that are over. */
  settled: string[];
}

export type Command =
  | { name: "find" | "stop" | "undo" | "redo" }
  | { name: "travel"; to: number }
  | { name: "configure"; changes: Partial<Options> }
  | { name: "add"; rule: string }
  | { name: "combine"; first: string; second: string }
  | { name: "edit"; label: string; rule: string }
  | { name: "remove" | "dislike"; label: string }
  | { name: "like"; label: string; liked: boolean }
  | { name: "refine"; label: string; features: string[] | null }
  | { name: "rerun"; label: string; feature?: string }
  | { name: "lock"; label: string; feature: string; side?: Side }
  | { name: "unlock" | "clear" | "toggleMissing"; label: string; feature: string }
  | { name: "toggleLevel"; label: string; feature: string; bar: number }
  /** To a notch's value, to typed text, or to null, which opens that side. */
  | { name: "move"; label: string; feature: string; side: Side; to: number | string | null }
  | { name: "drop" | "restore"; feature: string };

/**
 * The rows that a rule's other conditions let in, by slot of one feature. Slot i lies just below
 * cut i, the next lies above all cuts, and the last holds the rows with no value.
 */
export interface Crosstab {
  cuts: number[];
  sizes: number[];
  profiles: Profile[];
  members: Members;
}

export interface Step {
  title: string;
  changes: { label: string; colour: string; text: string; score: number }[];
  bits: Bits | null;
}

export interface Peek {
  start: number;
  pageRows: number;
  index: (string | null)[];
  /** One for each row, if the target is images. */
  pictures: Packed[];
  columns: { name: string; cells: (string | null)[] }[];
}

/** A completion replaces the text from `start` to `end`. */
export interface Check {
  size: number | null;
  problem: { text: string; position: number | null } | null;
  completions: string[];
  start: number;
  end: number;
}

export type ExportForm = "pandas" | "sql" | "code" | "report" | "session";

/** What the page fetches only when it needs it: each query's arguments and its answer. */
export interface Queries {
  crosstab: [{ label: string; feature: string }, Crosstab];
  annealing: [{ label: string }, Replay];
  flow: [{ label: string }, Profile];
  draws: [{ label: string | null; count: number }, Packed[]];
  overlap: [
    { a: string; b: string },
    { meaning: string; shared: Group; onlyA: Group; onlyB: Group },
  ];
  rows: [{ label: string; start: number }, Peek];
  history: [Record<string, never>, Step[]];
  check: [{ text: string; caret: number }, Check];
  export: [{ form: ExportForm; label?: string }, string];
}

export type Message =
  | { type: "command"; id: string; command: Command }
  | { type: "query"; id: string; query: { name: keyof Queries } }
  | { type: "watched"; replays: number[] }
  | { type: "reveal"; label: string; feature: string }
  | { type: "sync"; revisions: { _results: number; _status: number } };

export interface Reply<Answer> {
  answer: Answer | null;
  problem: string | null;
}

export type KernelMessage = { type: "synced" } | ({ type: "answer"; id: string } & Reply<unknown>);
