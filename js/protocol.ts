// Generated from the Python types by scripts/protocol.py. Do not edit.
// biome-ignore-all format: it is generated

export type Part = "toolbar" | "rules" | "density" | "conditions" | "evidence" | "overlaps" | "rows" | "notes";
export type Side = "lower" | "upper";
export type LockedSide = "lower" | "upper" | "both";
export type HistogramKind = "number" | "integer" | "date" | "time" | "log" | "logCount" | "levels";
export type OverlapKind = "exception" | "redundant" | "uncertain" | "dominated" | "interaction" | "too few rows";
export type Profile = number[];
export type Packed = string;
export type Target = SingleTarget | RatesTarget | SurvivalTarget | TrendTarget | PanelsTarget | ColumnsTarget | ImagesTarget;
export type Panel = SingleTarget | RatesTarget | SurvivalTarget | TrendTarget;
export type Asked = Record<string, string[]>;
export type Command = PlainCommand | TravelCommand | GroupsCommand | ConfigureCommand | RecallCommand | AskCommand | BarsCommand | AddCommand | CombineCommand | FeatureCommand | RuleCommand | EditCommand | LikeCommand | RefineCommand | ConditionCommand | ToggleLevelCommand | MoveCommand;
export type Message = CommandMessage | QueryMessage | WatchedMessage | RevealMessage | FollowMessage | PauseMessage | SyncMessage;
export type KernelMessage = Answer | Synced;

/**
 * All rows, counted in bins. Level i has the bin around i.
 *
 * Attributes:
 *     edges: Dates are in milliseconds since 1970, times of day in hours, and a log axis in powers
 *         of ten.
 *     tails: Whether the first and the last bin also hold a long tail. For levels, the second says
 *         whether the last bar pools the rare ones.
 */
export interface Histogram {
  kind: HistogramKind;
  edges: number[];
  counts: number[];
  labels: string[];
  unit: string;
  tails: [boolean, boolean];
}

/**
 * A place on a histogram's axis, with the value that it stands for.
 */
export interface Mark {
  at: number;
  value: number;
  text: string;
}

/**
 * A group of rows, for a target of several columns.
 *
 * Attributes:
 *     counts: The histogram of each column.
 *     sample: For each column, the bars in which the same few rows fall.
 *     divergent: The columns that differ most from all rows. The first two are the pair that
 *         differs most.
 *     pairs: On a shared page this replaces `sample`. It has each drawn pair's sample, sorted so
 *         that rows cannot be matched across pairs.
 */
export interface ColumnsDetail {
  counts: number[][];
  sample: string[];
  divergent: number[];
  pairs?: Record<string, string[]>;
}

export interface ImagesDetail {
  mean: string;
  examples: string[];
}

/**
 * The figures of a group that are not sums, so that only the kernel can give them.
 *
 * Attributes:
 *     survival: The survival curve at the edges of the steps, as far as it is known.
 */
export interface Exact {
  median: Mark | null;
  survival?: number[];
}

/**
 * A rule's rows and the rest, counted in finer bars over the rule's own range.
 */
export interface CloseUp {
  axis: Histogram;
  own: number[];
  rest: number[];
}

/**
 * The target of a group of rows.
 *
 * Attributes:
 *     detail: What a joint target's chart draws.
 *     twin: The exact figures for the second half of a twin profile.
 *     panels: The same rows in each of several charts.
 *     closeUp: A rule has one if its rows crowd into a bar or two of the histogram.
 */
export interface Group {
  median: Mark | null;
  survival?: number[];
  size: number;
  profile: number[];
  detail?: ColumnsDetail | ImagesDetail;
  twin?: Exact;
  panels?: Group[];
  closeUp?: CloseUp;
}

/**
 * What all charts of one column share.
 *
 * A twin profile has two halves: one for each of the `arms`, or else the observed and the
 * expected.
 */
export interface OneColumn {
  name: string;
  arms: [string, string] | null;
  isAdjusted: boolean;
  all: Group;
}

/**
 * A histogram. Its profile holds the counts in `linear`, and then those in `log`.
 */
export interface SingleTarget {
  name: string;
  arms: [string, string] | null;
  isAdjusted: boolean;
  all: Group;
  kind: "single";
  unit: string | null;
  linear: Histogram;
  log: Histogram | null;
}

/**
 * A chart of rates. Its profile holds the events and the exposure, each over its mean.
 */
export interface RatesTarget {
  name: string;
  arms: [string, string] | null;
  isAdjusted: boolean;
  all: Group;
  kind: "rates";
  rate: number;
}

/**
 * Survival curves. A profile holds the events in each step, then the rows that end in each.
 *
 * Both parts have one more entry, for the rows that outlast the steps.
 */
export interface SurvivalTarget {
  name: string;
  arms: [string, string] | null;
  isAdjusted: boolean;
  all: Group;
  kind: "survival";
  unit: string | null;
  steps: Histogram;
}

/**
 * A trend. Its profile holds Σw, Σwx and Σwy for each bin, and then Σwx², Σwxv and Σwv.
 *
 * x runs from 0 to 1 along the `axis`, and v is y with the other columns held equal.
 *
 * Attributes:
 *     across, upward: The titles of the horizontal and the vertical axis.
 *     units: The origin and the unit of y.
 */
export interface TrendTarget {
  name: string;
  arms: [string, string] | null;
  isAdjusted: boolean;
  all: Group;
  kind: "trend";
  across: string;
  upward: string;
  axis: Histogram;
  bins: number;
  units: [number, number];
}

/**
 * Several charts, of which one is shown at a time. A profile concatenates theirs.
 */
export interface PanelsTarget {
  kind: "panels";
  name: string;
  names: string[];
  panels: Panel[];
  all: Group;
}

export interface Column {
  name: string;
  unit: string | null;
  axis: Histogram;
}

/**
 * A target of several columns. Its profile holds the number of rows in each cluster.
 *
 * Attributes:
 *     clusters: The detail of each cluster. The page mixes these to sketch a group that has no
 *         detail of its own.
 *     width: How many columns the target has. `columns` may hold only some.
 */
export interface ColumnsTarget {
  kind: "columns";
  name: string;
  all: Group;
  clusters: ColumnsDetail[];
  columns: Column[];
  width: number;
}

/**
 * A target of images. Its profile holds the number of rows in each cluster.
 */
export interface ImagesTarget {
  kind: "images";
  name: string;
  all: Group;
  clusters: ImagesDetail[];
  height: number;
  width: number;
}

/**
 * How one column was read, as in `Session.reading`.
 */
export interface ColumnReading {
  name: string;
  role: string;
  readAs: string;
  note: string;
}

/**
 * A column of words or tags. They are too many to list, so the page asks for those it needs.
 */
export interface TermColumn {
  name: string;
  kind: "word" | "tag";
}

/**
 * The part of the page's data that changes only with the question.
 *
 * Attributes:
 *     id: The id that an explorer shares with the parts taken from it.
 *     sampled: How many rows were fetched, if the table stays in its engine.
 *     optionNames: The name of each option on the page.
 *     reading: That of each of the `columns`, or in a wide table of the first ones.
 */
export interface Table {
  revision: number;
  id: string;
  target: Target;
  rows: number;
  sampled: number | null;
  isWeighted: boolean;
  features: string[];
  termColumns: TermColumn[];
  optionNames: Record<string, string>;
  reading: ColumnReading[];
  columns: number;
}

/**
 * A dragged bound snaps to `step` times each of `first` to `last`.
 *
 * Attributes:
 *     offset: How far below its value a bound is drawn, to lie between two whole numbers' bars.
 */
export interface SnapGrid {
  first: number;
  last: number;
  step: number;
  offset: number;
}

/**
 * A feature and its histogram. Unordered levels have no `snapGrid`.
 *
 * Attributes:
 *     whole: The column that it is a part of, if it is one.
 *     isCyclic: Whether the ends of its axis meet, so that one bound may pass the other.
 */
export interface Feature {
  name: string;
  whole: string | null;
  isCyclic: boolean;
  histogram: Histogram;
  snapGrid: SnapGrid | null;
  missing: number;
}

/**
 * The counts of a group of rows in each bin of a feature, and of those with a missing value.
 */
export interface Members {
  counts: number[];
  missing: number;
}

/**
 * Which values of one feature a rule lets in, from 0 to 1.
 *
 * Attributes:
 *     values: One for each level or stop. None for a crisp interval, which its bounds describe.
 *     lower, upper: Its bounds. In a range that wraps, the lower one lies above the upper one.
 *     isListed: Whether it lists values of an ordered feature, with gaps. It has no bounds then,
 *         and one of its `values` for each bar.
 *     signs: Those before the lower and the upper bound, if the condition is a range.
 *     weight: The feature's say in a soft rule. A crisp condition has none.
 */
export interface Membership {
  values: number[] | null;
  missing: number;
  lower: Mark | null;
  upper: Mark | null;
  isListed: boolean;
  signs: [string, string] | null;
  text: string;
  weight: number | null;
}

/**
 * The figures of a rule without one of its conditions.
 *
 * Attributes:
 *     loss: The share of the score that would be lost.
 *     level: The mean or the rate, in words.
 *     supported: Whether the rule's rows differ, beyond chance, from those that only this
 *         condition excludes.
 */
export interface Contribution {
  size: number;
  loss: number;
  level: string;
  supported: boolean | null;
}

export interface Condition {
  membership: Membership;
  locked: LockedSide | null;
  without: Contribution | null;
}

/**
 * One feature as the conditions panel shows it.
 *
 * Attributes:
 *     stops: Where on a continuous axis the `values` of a soft membership lie.
 */
export interface Row {
  feature: Feature;
  stops: number[];
  condition: Condition | null;
  members: Members | null;
}

/**
 * One state of a search.
 *
 * Attributes:
 *     step: The local refinement counts on from `steps`, where the annealing ends.
 *     reason: What a move of the local refinement did, and why.
 *     profile: The target of the rows, weighted by their membership and scaled to shares.
 *     flow: The same profile under the flow that scored the rule.
 *     memberships: One for each row of the panel, or None if its feature is not in the frame.
 */
export interface Frame {
  stage: "annealing" | "finish";
  step: number;
  steps: number;
  reason: string;
  temperature: number;
  share: number;
  objective: number;
  profile: number[];
  flow: number[] | null;
  memberships: (Membership | null)[];
}

/**
 * The kept frames of a search, and the features whose conditions were `held` still.
 */
export interface Replay {
  id: number;
  frames: Frame[];
  held: string[];
}

/**
 * A grouping that may be real: rows that are equal in some columns, or a series in them.
 */
export interface Suspicion {
  columns: string[];
  isSeries: boolean;
}

/**
 * A verdict in words. It is "open" if it depends on whether the `suspicion` is true.
 */
export interface Evidence {
  verdict: "supported" | "chance" | "open" | "untested";
  text: string;
  detail: string;
  interval: string;
  suspicion: Suspicion | null;
}

/**
 * What a rule's card says about its target.
 *
 * Attributes:
 *     parent: The label of the rule that holds this one, and within which it is tested.
 *     comparison: The rule's figure against its baseline, in words.
 *     otherArms: The same figures for each arm that `comparison` does not name.
 *     known: How many rows the figures rest on, if that is fewer than the rule has.
 */
export interface Finding {
  label: string;
  parent: string | null;
  comparison: string;
  otherArms: string[];
  known: number | null;
  evidence: Evidence;
}

/**
 * What the target's chart draws for one rule.
 *
 * Attributes:
 *     rest: The other rows of the rule's parent, or of the table if it has no parent.
 *     panel: The position of the chart that shows the rule's finding, if there are several.
 */
export interface TargetSummary {
  own: Group;
  rest: Group;
  panel: number;
}

/**
 * A finished rule.
 *
 * Attributes:
 *     share: Its share of all rows, by weight if they have weights.
 *     groups: How many groups it has rows of, if the rows come in groups.
 *     phrases: The conditions that its parent lacks, in plain words.
 *     code: The whole rule, as pandas reads it.
 *     effectName: What its score measures, besides its size.
 *     objectives: The objective at each kept frame of its search.
 *     replay: A search that no view has shown yet. It has no frames if it was shown live.
 */
export interface Rule {
  label: string;
  parent: string | null;
  comparison: string;
  otherArms: string[];
  known: number | null;
  evidence: Evidence;
  own: Group;
  rest: Group;
  panel: number;
  colour: string;
  size: number;
  share: number;
  groups: number | null;
  phrases: string[];
  code: string;
  liked: boolean;
  kl: number;
  score: number;
  effectName: string;
  pValue: number | null;
  rows: Row[];
  provenance: string;
  objectives: number[];
  replay: Replay | null;
}

/**
 * Two rules that share rows. `a` is the outer rule of a nested pair, or the dominant one.
 *
 * Attributes:
 *     shares: The overlap as a share of the rows of `a`, and of those of `b`.
 */
export interface Overlap {
  a: string;
  b: string;
  size: number;
  shares: [number, number];
  kind: OverlapKind;
}

/**
 * A rule set's code length, and how much of it a step saved.
 */
export interface Bits {
  total: number;
  saved: number;
}

export interface Options {
  method: "syflow" | "mdl";
  objective: string;
  gamma: number;
  direction: string;
  positive: string | null;
  min_size: number | null;
  max_size: number | null;
  budget: number | null;
  max_conditions: number | null;
  max_levels: number | null;
}

export interface Objective {
  name: string;
  text: string;
}

/**
 * A note on the table or the session. `drop` names a feature that it advises to drop.
 */
export interface Note {
  text: string;
  drop: string | null;
}

/**
 * What some rows add to a change: by growing or shrinking, and by behaving differently.
 */
export interface WaterfallStep {
  mix: number;
  rate: number;
}

/**
 * The change between two periods, broken down by rule.
 *
 * Attributes:
 *     rateName: What to call the part of a step that is not mix.
 *     ends: The figure of all rows in each period.
 *     steps: One for the rows that each rule is the first to hold, and then one for the rest.
 */
export interface Waterfall {
  title: string;
  periods: [string, string];
  rateName: string;
  isPercentage: boolean;
  decimals: number;
  ends: [number, number];
  steps: WaterfallStep[];
}

/**
 * An effect in one rule, or with no `label` in all rows. `text` has the `quoted` interval.
 */
export interface ForestLine {
  label: string | null;
  name: string;
  text: string;
  value: number | null;
  ordinary: [number | null, number | null];
  quoted: [number | null, number | null];
}

/**
 * A forest plot of one effect, on an axis that has this `span`.
 */
export interface Forest {
  title: string;
  isRatio: boolean;
  span: [number, number];
  lines: ForestLine[];
}

/**
 * The effects of a treatment.
 *
 * Attributes:
 *     doubted: The features that change the overall effect by more than its error.
 *     key: How to read the `forests`.
 */
export interface Effects {
  treatment: string;
  doubted: string[];
  key: string;
  forests: Forest[];
}

/**
 * The present state of the session.
 *
 * Attributes:
 *     step: The state's position in the history.
 *     question: The question and its answer for all rows, in words. It is empty for a plain
 *         target.
 *     target: This replaces the table's target once the question's models are fitted.
 *     adjusted: The `dropped` features that are adjusted for.
 *     running: By label, what a rule and all those before it take in, if that is of interest.
 *     budget: The most rows that the rules may cover together, if there is such a limit.
 *     barred: Those, with the fields and the parts of dates within them.
 *     objectives: The objectives that suit this target.
 *     hasOrder: Whether the target can be high or low without a positive class.
 *     classes: The classes that can be the positive one.
 *     hasOnlyLeads: Whether the search gave all the rules, and chance could explain each.
 *     shortfall: Why the last step gave fewer rules than were asked for.
 *     preview: The rows of the conditions panel while there is no rule.
 */
export interface Results {
  revision: number;
  step: number;
  rules: Rule[];
  overlaps: Overlap[];
  covered: number;
  coveredShare: number;
  uncovered: number;
  uncoveredShare: number;
  running: Record<string, string>;
  budget: number | null;
  asked: Record<string, string[]>;
  question: string;
  target: SingleTarget | RatesTarget | SurvivalTarget | TrendTarget | PanelsTarget | ColumnsTarget | ImagesTarget | null;
  waterfall: Waterfall | null;
  effects: Effects | null;
  canAdjust: boolean;
  adjusted: string[];
  hasOnlyLeads: boolean;
  reserve: number;
  bits: Bits | null;
  options: Options;
  objectives: Objective[];
  hasOrder: boolean;
  classes: string[];
  device: string | null;
  dropped: string[];
  barred: string[];
  notes: Note[];
  shortfall: string | null;
  preview: Row[];
}

/**
 * The latest frame of a running search. `target` is as in `Results`.
 */
export interface LiveFrame {
  target: SingleTarget | RatesTarget | SurvivalTarget | TrendTarget | PanelsTarget | ColumnsTarget | ImagesTarget | null;
  rows: Row[];
  frame: Frame;
}

/**
 * A search under way. It is `live` only if it is slow enough to watch as it happens.
 */
export interface Search {
  label: string;
  colour: string;
  phase: "loading" | "projecting" | "annealing" | "finishing";
  device: string | null;
  live: LiveFrame | null;
}

/**
 * The latest check of stability. `problem` is why it failed.
 */
export interface Resampling {
  running: boolean;
  done: number;
  wanted: number;
  problem: string | null;
}

/**
 * The end of a command: a `problem` and no change, a `shortfall`, or plain success.
 */
export interface Outcome {
  id: string;
  problem: string | null;
  shortfall: string | null;
}

/**
 * What the session is doing.
 *
 * Attributes:
 *     task: The name of the slow query that is being answered. Stop ends it.
 *     awaited: Whether a cell waits for the session, so that the kernel may hear no click.
 *     paused: Whether its searches wait for somebody to look at them.
 *     error: Why the last command failed, if it came from Python and not from a click.
 *     fault: Why the page could not be brought up to date.
 *     setAside: How many undone steps the last command put out of Redo's reach.
 *     settled: The latest clicks that are over.
 *     standing: The ids of the clicks whose problem or shortfall is true of the present state.
 */
export interface Status {
  revision: number;
  busy: boolean;
  task: string | null;
  awaited: boolean;
  paused: boolean;
  stopped: boolean;
  closed: boolean;
  error: string | null;
  fault: string | null;
  canUndo: boolean;
  canRedo: boolean;
  setAside: number;
  search: Search | null;
  resampling: Resampling | null;
  settled: Outcome[];
  standing: string[];
}

export interface Change {
  label: string;
  colour: string;
  text: string;
  score: number;
}

/**
 * A step of the history. One that is `setAside` was undone, and another took its place.
 */
export interface Step {
  title: string;
  changes: Change[];
  bits: Bits | null;
  setAside: boolean;
}

/**
 * Code to copy, or else the `problem` that keeps it from being written.
 */
export interface Export {
  text: string | null;
  parts?: string[];
  problem: string | null;
}

/**
 * One rule as `code` for the table's own library, and as `sql` in each dialect.
 */
export interface RuleExports {
  code: Export;
  sql: Record<string, Export>;
}

/**
 * The analyst's changes, which running the cell again would lose.
 *
 * Attributes:
 *     session: The present step, as JSON.
 *     undone: The step that Redo leads to in the end, as JSON, if that is another.
 *     options: The names of the options that were changed since the cell ran.
 *     question: The names of the question's arguments that were given on the page.
 *     rules: The rules of the present step, as text.
 *     step: The name of the present step, if it was the analyst's.
 */
export interface Work {
  session: string;
  undone: string | null;
  options: string[];
  question: string[];
  rules: string[];
  step: string | null;
}

/**
 * Data that is sent ahead of need, so that the page still has it when the kernel is gone.
 *
 * Attributes:
 *     resultsRevision: The revision of the results that all this describes.
 *     variable: The name under which the analyst passed the table, if it has one.
 *     session: The saved session, as JSON.
 *     fallback: The static table of the rules, by MIME type.
 */
export interface Exports {
  revision: number;
  resultsRevision: number;
  history: Step[];
  library: string;
  variable: string | null;
  dialects: Record<string, string>;
  dialect: string | null;
  rules: Record<string, RuleExports>;
  question: Export;
  cell: Export;
  session: Export;
  work: Work | null;
  fallback: Record<string, string>;
}

/**
 * Where an explorer comes from.
 *
 * Attributes:
 *     subject: The name of its first target. It is empty if the cell named none.
 *     madeAt: When it was made, in milliseconds since 1970.
 *     cell: The id of the notebook's cell, if the host gives it.
 *     position: Its position among the explorers that one run of that cell made.
 */
export interface Origin {
  id: string;
  subject: string;
  madeAt: number;
  cell: string | null;
  position: number;
}

/**
 * The widget's synchronised traits.
 *
 * `_exports` is None until after the first paint, and `_origin` is None on a shared page. Until
 * there is a question, `_table`, `_results` and `_status` are empty.
 */
export interface Traits {
  selected: string | null;
  _id: string;
  _origin: Origin | null;
  _parts: Part[];
  _table: Table;
  _results: Results;
  _status: Status;
  _exports: Exports | null;
}

/**
 * One column of the target.
 *
 * Attributes:
 *     sides: Rows of a name, the subgroup's figure and the rest's. The first has the headings.
 *     contrasts: Rows of a name, a figure and a remark on it, for the difference to quote.
 *     more: Such rows for all further figures, which a reader unfolds.
 */
export interface FigureTable {
  sides: [string, string, string][];
  contrasts: [string, string, string][];
  more: [string, string, string][];
}

export interface PlainCommand {
  name: "find" | "confirm" | "resample" | "stop" | "undo" | "redo";
}

export interface TravelCommand {
  name: "travel";
  to: number;
}

/**
 * Accepts a suspected grouping, or with None says that the rows are independent.
 */
export interface GroupsCommand {
  name: "groups";
  suspicion: Suspicion | null;
}

/**
 * Changes options. A number may come as the text that was typed.
 */
export interface ConfigureCommand {
  name: "configure";
  changes: Record<string, string | number | null>;
}

export interface RecallCommand {
  name: "recall";
  session: string;
  undone: string | null;
  options: string[];
  question: string[];
}

export interface AskCommand {
  name: "ask";
  question: Record<string, string[]>;
}

/**
 * Asks which rows end up in some bars of the target's chart.
 */
export interface BarsCommand {
  name: "bars";
  first: number;
  last: number;
  isLog: boolean;
}

export interface AddCommand {
  name: "add";
  rule: string;
}

export interface CombineCommand {
  name: "combine";
  first: string;
  second: string;
}

export interface FeatureCommand {
  name: "drop" | "adjust" | "restore";
  feature: string;
}

export interface RuleCommand {
  name: "remove" | "dislike" | "rerun";
  label: string;
}

export interface EditCommand {
  name: "edit";
  label: string;
  rule: string;
}

export interface LikeCommand {
  name: "like";
  label: string;
  liked: boolean;
}

export interface RefineCommand {
  name: "refine";
  label: string;
  features: string[] | null;
}

export interface ConditionCommand {
  name: "lock" | "unlock" | "rerun" | "clear" | "toggleMissing" | "invert";
  label: string;
  feature: string;
  side?: Side;
}

export interface ToggleLevelCommand {
  name: "toggleLevel";
  label: string;
  feature: string;
  bar: number;
}

/**
 * Moves a bound to a value of the snap grid or to typed text. None opens that side.
 */
export interface BoundMove {
  feature: string;
  side: Side;
  to: number | string | null;
}

/**
 * Moves a bound. A box `also` moves others, in this order and in the same step.
 */
export interface MoveCommand {
  feature: string;
  side: Side;
  to: number | string | null;
  name: "move";
  label: string;
  also?: BoundMove[];
}

/**
 * The rows that meet a rule's other conditions, counted in the bins of one feature.
 *
 * A bound is identified by the first bin above it. The last bin holds the missing values.
 *
 * Attributes:
 *     gridBins: The first bin above each point of the snap grid.
 *     lower, upper: The first bin above each of the rule's present bounds.
 *     shares: Each bin's share of the whole table, by weight.
 *     profiles: The target of each bin's rows.
 *     shared: For each other rule, how many of each bin's rows it holds.
 *     members: The same rows, counted in the bars of the feature's histogram.
 */
export interface Crosstab {
  gridBins: number[];
  lower: number | null;
  upper: number | null;
  sizes: number[];
  shares: number[];
  profiles: number[][];
  shared: Record<string, number[]>;
  members: Members;
}

/**
 * The figures that the page would show if a dragged bound were let go where it is.
 *
 * Attributes:
 *     size, share: Those of the moved rule.
 *     findings: One for each rule, since a move can change what other rules are compared with.
 *     target: The target of the moved rule, and of the rows that it is compared with.
 */
export interface MovePreview {
  size: number;
  share: number;
  findings: Finding[];
  target: TargetSummary;
  waterfall: Waterfall | null;
}

/**
 * The question's figure in the cells of a grid on two features.
 *
 * Attributes:
 *     isConditional: Whether it has only the rows that meet a rule's other conditions.
 *     edges: The places of the bins' edges on each axis. The outer bins hold any tails.
 *     sparse: The bins of the cells whose rows are too few for a figure.
 *     shades: How many lie on each side of 0, which is the figure of all the map's rows.
 *     scale: The figures at the lowest shade, at 0 and at the highest shade, as text.
 */
export interface TargetMap {
  title: string;
  isConditional: boolean;
  edges: [number[], number[]];
  cells: [number, number, number, number, string][];
  sparse: [number, number][];
  shades: number;
  scale: string[];
}

/**
 * A command that would resolve an overlap. For a rule set, `saved` has the bits it saves.
 */
export interface Offer {
  command: Command;
  text: string;
  saved: number | null;
}

export interface OverlapDetail {
  meaning: string;
  offer: Offer | null;
  shared: Group;
  onlyA: Group;
  onlyB: Group;
}

export interface PreviewColumn {
  name: string;
  cells: (string | null)[];
}

/**
 * One page of a rule's rows.
 *
 * Attributes:
 *     pictures: A thumbnail for each row, if the target is images.
 *     more: How many columns were left out.
 */
export interface RowPreview {
  start: number;
  pageRows: number;
  index: (string | null)[];
  pictures: string[];
  columns: PreviewColumn[];
  more: number;
}

export interface Mistake {
  text: string;
  position: number | null;
}

/**
 * The result of checking a typed rule. A completion replaces the text from `start` to `end`.
 */
export interface Check {
  size: number | null;
  share: number | null;
  problem: Mistake | null;
  completions: string[];
  start: number;
  end: number;
}

/**
 * The contents of the Evidence panel.
 *
 * Attributes:
 *     sentences: The finding, and then the rule's comparison with each other baseline.
 *     more: How many columns of the target have no table.
 */
export interface EvidenceDetail {
  sentences: string[];
  tables: FigureTable[];
  more: number;
}

/**
 * One column, as the question form shows it.
 *
 * Attributes:
 *     counts: The bars of a small histogram.
 *     levels: Its levels, or none if it has many.
 *     periods: The periods that it offers for a change, in the order of time if that is known.
 *     latest: The last two whole ones, or none.
 */
export interface TableColumn {
  name: string;
  kind: "number" | "date" | "levels" | "other";
  summary: string;
  counts: number[];
  levels: string[];
  periods: string[];
  latest: string[];
}

export interface Columns {
  rows: number;
  columns: TableColumn[];
  asked: Record<string, string[]>;
}

export interface Alternative {
  code: string;
  phrases: string[];
  size: number;
  jaccard: number;
}

/**
 * One rule of a frontier. Most of its fields can stand in for those of a listed rule.
 *
 * Attributes:
 *     value, interval: Its effect and the corrected interval, on the chart's scale.
 */
export interface FrontierPoint {
  own: Group;
  rest: Group;
  panel: number;
  code: string;
  phrases: string[];
  parent: string | null;
  comparison: string;
  size: number;
  share: number;
  rows: Row[];
  value: number | null;
  interval: [number | null, number | null];
  quoted: string;
  coverage: number | null;
  supported: boolean | null;
}

/**
 * The rules like a listed one, which is among them, from the smallest to the largest.
 */
export interface Frontier {
  title: string;
  isRatio: boolean;
  points: FrontierPoint[];
}

/**
 * The range in which a bound fell in most resamples.
 */
export interface Band {
  side: Side;
  low: Mark;
  high: Mark;
}

export interface ConditionReturns {
  feature: string;
  used: number;
  bands: Band[];
}

/**
 * How often a rule and its conditions were found again, in the resamples that are `done`.
 */
export interface Returns {
  code: string;
  done: number;
  found: number;
  conditions: ConditionReturns[];
}

export type OfTable = Record<string, never>;

export interface OfRule {
  label: string;
}

export interface OfCondition {
  label: string;
  feature: string;
}

export interface OfFeatures {
  label: string | null;
  features: string[];
}

export interface OfMove {
  move: MoveCommand;
}

export interface OfPage {
  label: string;
  start: number;
}

export interface OfDraws {
  label: string | null;
  count: number;
}

export interface OfPair {
  a: string;
  b: string;
}

export interface OfText {
  text: string;
  caret: number;
}

export interface OfTerms {
  column: string;
  text: string;
}

/**
 * A word or a tag, the name of its feature, and how many rows have it.
 */
export interface Term {
  text: string;
  feature: string;
  rows: number;
}

/**
 * The first question of a blank explorer, or else the earlier `work` to restore.
 */
export interface Opening {
  question: Record<string, string[]>;
  work: Work | null;
}

/**
 * The arguments and the answer of each query, by which the page fetches what it needs.
 */
export interface Queries {
  crosstab: [OfCondition, Crosstab];
  map: [OfFeatures, TargetMap | null];
  preview: [OfMove, MovePreview | null];
  annealing: [OfRule, Replay | null];
  evidence: [OfRule, EvidenceDetail];
  alternatives: [OfRule, Alternative[]];
  frontier: [OfRule, Frontier];
  returns: [OfRule, Returns | null];
  flow: [OfRule, number[]];
  draws: [OfDraws, string[]];
  overlap: [OfPair, OverlapDetail];
  rows: [OfPage, RowPreview];
  check: [OfText, Check];
  terms: [OfTerms, Term[]];
  report: [OfTable, string];
  page: [OfTable, string];
  columns: [OfTable, Columns];
  open: [Opening, Columns];
}

export interface CommandMessage {
  type: "command";
  id: string;
  command: Command;
}

/**
 * A request for data. `query` holds a `name` from `Queries`, and that query's arguments.
 */
export interface QueryMessage {
  type: "query";
  id: string;
  query: Record<string, unknown>;
}

export interface WatchedMessage {
  type: "watched";
  replays: number[];
}

export interface RevealMessage {
  label: string;
  feature: string;
  type: "reveal";
}

/**
 * Says whether the analyst is watching the running search, or has chosen a rule.
 */
export interface FollowMessage {
  type: "follow";
  follows: boolean;
}

/**
 * Says that the explorer has left the page, or has come back.
 */
export interface PauseMessage {
  type: "pause";
  paused: boolean;
}

/**
 * Asks for any trait that is newer than the page's revision of it.
 */
export interface SyncMessage {
  type: "sync";
  revisions: Record<string, number>;
}

export interface Answer {
  type: "answer";
  id: string;
  answer: unknown;
  problem: string | null;
}

export interface Synced {
  type: "synced";
}
