"""The payloads that the kernel sends. `python -m scripts.protocol` generates `js/protocol.ts`."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from syflow_widgets.search.options import Method
from syflow_widgets.search.request import Side as LockedSide
from syflow_widgets.stats.overlap import Kind as OverlapKind

Part = Literal["toolbar", "rules", "density", "conditions", "evidence", "overlaps", "rows", "notes"]
Side = Literal["lower", "upper"]
HistogramKind = Literal["number", "integer", "date", "time", "log", "logCount", "levels"]
Profile: TypeAlias = list[float]
"""The target of a group of rows, as a vector of sums over those rows."""
Packed: TypeAlias = str
"""Whole numbers from 0 to 255, in base 64."""


class Histogram(TypedDict):
    """All rows, counted in bins. Level i has the bin around i.

    Attributes:
        edges: Dates are in milliseconds since 1970, times of day in hours, and a log axis in powers
            of ten.
        tails: Whether the first and the last bin also hold a long tail. For levels, the second says
            whether the last bar pools the rare ones.
    """

    kind: HistogramKind
    edges: list[float]
    counts: list[float]
    labels: list[str]
    unit: str
    tails: tuple[bool, bool]


class Mark(TypedDict):
    """A place on a histogram's axis, with the value that it stands for."""

    at: float
    value: float
    text: str


class ColumnsDetail(TypedDict):
    """A group of rows, for a target of several columns.

    Attributes:
        counts: The histogram of each column.
        sample: For each column, the bars in which the same few rows fall.
        divergent: The columns that differ most from all rows. The first two are the pair that
            differs most.
        pairs: On a shared page this replaces `sample`. It has each drawn pair's sample, sorted so
            that rows cannot be matched across pairs.
    """

    counts: list[list[float]]
    sample: list[Packed]
    divergent: list[int]
    pairs: NotRequired[dict[str, list[Packed]]]


class ImagesDetail(TypedDict):
    mean: Packed
    examples: list[Packed]


class Exact(TypedDict):
    """The figures of a group that are not sums, so that only the kernel can give them.

    Attributes:
        survival: The survival curve at the edges of the steps, as far as it is known.
    """

    median: Mark | None
    survival: NotRequired[list[float]]


class CloseUp(TypedDict):
    """A rule's rows and the rest, counted in finer bars over the rule's own range."""

    axis: Histogram
    own: list[float]
    rest: list[float]


class Group(Exact):
    """The target of a group of rows.

    Attributes:
        detail: What a joint target's chart draws.
        twin: The exact figures for the second half of a twin profile.
        panels: The same rows in each of several charts.
        closeUp: A rule has one if its rows crowd into a bar or two of the histogram.
    """

    size: int
    profile: Profile
    detail: NotRequired[ColumnsDetail | ImagesDetail]
    twin: NotRequired[Exact]
    panels: NotRequired[list["Group"]]
    closeUp: NotRequired[CloseUp]


class OneColumn(TypedDict):
    """What all charts of one column share.

    A twin profile has two halves: one for each of the `arms`, or else the observed and the
    expected.
    """

    name: str
    arms: tuple[str, str] | None
    isAdjusted: bool
    all: Group


class SingleTarget(OneColumn):
    """A histogram. Its profile holds the counts in `linear`, and then those in `log`."""

    kind: Literal["single"]
    unit: str | None
    linear: Histogram
    log: Histogram | None


class RatesTarget(OneColumn):
    """A chart of rates. Its profile holds the events and the exposure, each over its mean."""

    kind: Literal["rates"]
    rate: float


class SurvivalTarget(OneColumn):
    """Survival curves. A profile holds the events in each step, then the rows that end in each.

    Both parts have one more entry, for the rows that outlast the steps.
    """

    kind: Literal["survival"]
    unit: str | None
    steps: Histogram


class TrendTarget(OneColumn):
    """A trend. Its profile holds Σw, Σwx and Σwy for each bin, and then Σwx², Σwxv and Σwv.

    x runs from 0 to 1 along the `axis`, and v is y with the other columns held equal.

    Attributes:
        across, upward: The titles of the horizontal and the vertical axis.
        units: The origin and the unit of y.
    """

    kind: Literal["trend"]
    across: str
    upward: str
    axis: Histogram
    bins: int
    units: tuple[float, float]


Panel: TypeAlias = SingleTarget | RatesTarget | SurvivalTarget | TrendTarget


class PanelsTarget(TypedDict):
    """Several charts, of which one is shown at a time. A profile concatenates theirs."""

    kind: Literal["panels"]
    name: str
    names: list[str]
    panels: list[Panel]
    all: Group


class Column(TypedDict):
    name: str
    unit: str | None
    axis: Histogram


class ColumnsTarget(TypedDict):
    """A target of several columns. Its profile holds the number of rows in each cluster.

    Attributes:
        clusters: The detail of each cluster. The page mixes these to sketch a group that has no
            detail of its own.
        width: How many columns the target has. `columns` may hold only some.
    """

    kind: Literal["columns"]
    name: str
    all: Group
    clusters: list[ColumnsDetail]
    columns: list[Column]
    width: int


class ImagesTarget(TypedDict):
    """A target of images. Its profile holds the number of rows in each cluster."""

    kind: Literal["images"]
    name: str
    all: Group
    clusters: list[ImagesDetail]
    height: int
    width: int


Target: TypeAlias = Panel | PanelsTarget | ColumnsTarget | ImagesTarget


class ColumnReading(TypedDict):
    """How one column was read, as in `Session.reading`."""

    name: str
    role: str
    readAs: str
    note: str


class TermColumn(TypedDict):
    """A column of words or tags. They are too many to list, so the page asks for those it needs."""

    name: str
    kind: Literal["word", "tag"]


class Table(TypedDict):
    """The part of the page's data that changes only with the question.

    Attributes:
        id: The id that an explorer shares with the parts taken from it.
        sampled: How many rows were fetched, if the table stays in its engine.
        optionNames: The name of each option on the page.
        reading: That of each of the `columns`, or in a wide table of the first ones.
    """

    revision: int
    id: str
    target: Target
    rows: int
    sampled: int | None
    isWeighted: bool
    features: list[str]
    termColumns: list[TermColumn]
    optionNames: dict[str, str]
    reading: list[ColumnReading]
    columns: int


class SnapGrid(TypedDict):
    """A dragged bound snaps to `step` times each of `first` to `last`.

    Attributes:
        offset: How far below its value a bound is drawn, to lie between two whole numbers' bars.
    """

    first: int
    last: int
    step: float
    offset: float


class Feature(TypedDict):
    """A feature and its histogram. Unordered levels have no `snapGrid`.

    Attributes:
        whole: The column that it is a part of, if it is one.
        isCyclic: Whether the ends of its axis meet, so that one bound may pass the other.
    """

    name: str
    whole: str | None
    isCyclic: bool
    histogram: Histogram
    snapGrid: SnapGrid | None
    missing: float


class Members(TypedDict):
    """The counts of a group of rows in each bin of a feature, and of those with a missing value."""

    counts: list[float]
    missing: float


class Membership(TypedDict):
    """Which values of one feature a rule lets in, from 0 to 1.

    Attributes:
        values: One for each level or stop. None for a crisp interval, which its bounds describe.
        lower, upper: Its bounds. In a range that wraps, the lower one lies above the upper one.
        isListed: Whether it lists values of an ordered feature, with gaps. It has no bounds then,
            and one of its `values` for each bar.
        signs: Those before the lower and the upper bound, if the condition is a range.
        weight: The feature's say in a soft rule. A crisp condition has none.
    """

    values: list[float] | None
    missing: float
    lower: Mark | None
    upper: Mark | None
    isListed: bool
    signs: tuple[str, str] | None
    text: str
    weight: float | None


class Contribution(TypedDict):
    """The figures of a rule without one of its conditions.

    Attributes:
        loss: The share of the score that would be lost.
        level: The mean or the rate, in words.
        supported: Whether the rule's rows differ, beyond chance, from those that only this
            condition excludes.
    """

    size: int
    loss: float
    level: str
    supported: bool | None


class Condition(TypedDict):
    membership: Membership
    locked: LockedSide | None
    without: Contribution | None


class Row(TypedDict):
    """One feature as the conditions panel shows it.

    Attributes:
        stops: Where on a continuous axis the `values` of a soft membership lie.
    """

    feature: Feature
    stops: list[float]
    condition: Condition | None
    members: Members | None


class Frame(TypedDict):
    """One state of a search.

    Attributes:
        step: The local refinement counts on from `steps`, where the annealing ends.
        reason: What a move of the local refinement did, and why.
        profile: The target of the rows, weighted by their membership and scaled to shares.
        flow: The same profile under the flow that scored the rule.
        memberships: One for each row of the panel, or None if its feature is not in the frame.
    """

    stage: Literal["annealing", "finish"]
    step: int
    steps: int
    reason: str
    temperature: float
    share: float
    objective: float
    profile: Profile
    flow: Profile | None
    memberships: list[Membership | None]


class Replay(TypedDict):
    """The kept frames of a search, and the features whose conditions were `held` still."""

    id: int
    frames: list[Frame]
    held: list[str]


class Suspicion(TypedDict):
    """A grouping that may be real: rows that are equal in some columns, or a series in them."""

    columns: list[str]
    isSeries: bool


class Evidence(TypedDict):
    """A verdict in words. It is "open" if it depends on whether the `suspicion` is true."""

    verdict: Literal["supported", "chance", "open", "untested"]
    text: str
    detail: str
    interval: str
    suspicion: Suspicion | None


class Finding(TypedDict):
    """What a rule's card says about its target.

    Attributes:
        parent: The label of the rule that holds this one, and within which it is tested.
        comparison: The rule's figure against its baseline, in words.
        otherArms: The same figures for each arm that `comparison` does not name.
        known: How many rows the figures rest on, if that is fewer than the rule has.
    """

    label: str
    parent: str | None
    comparison: str
    otherArms: list[str]
    known: int | None
    evidence: Evidence


class TargetSummary(TypedDict):
    """What the target's chart draws for one rule.

    Attributes:
        rest: The other rows of the rule's parent, or of the table if it has no parent.
        panel: The position of the chart that shows the rule's finding, if there are several.
    """

    own: Group
    rest: Group
    panel: int


class Rule(Finding, TargetSummary):
    """A finished rule.

    Attributes:
        share: Its share of all rows, by weight if they have weights.
        groups: How many groups it has rows of, if the rows come in groups.
        phrases: The conditions that its parent lacks, in plain words.
        code: The whole rule, as pandas reads it.
        effectName: What its score measures, besides its size.
        objectives: The objective at each kept frame of its search.
        replay: A search that no view has shown yet. It has no frames if it was shown live.
    """

    colour: str
    size: int
    share: float
    groups: int | None
    phrases: list[str]
    code: str
    liked: bool
    kl: float
    score: float
    effectName: str
    pValue: float | None
    rows: list[Row]
    provenance: str
    objectives: list[float]
    replay: Replay | None


class Overlap(TypedDict):
    """Two rules that share rows. `a` is the outer rule of a nested pair, or the dominant one.

    Attributes:
        shares: The overlap as a share of the rows of `a`, and of those of `b`.
    """

    a: str
    b: str
    size: int
    shares: tuple[float, float]
    kind: OverlapKind


class Bits(TypedDict):
    """A rule set's code length, and how much of it a step saved."""

    total: float
    saved: float


class Options(TypedDict):
    method: Method
    objective: str
    gamma: float
    direction: str
    positive: str | None
    min_size: float | None
    max_size: float | None
    budget: float | None
    max_conditions: int | None
    max_levels: int | None


class Objective(TypedDict):
    name: str
    text: str


class Note(TypedDict):
    """A note on the table or the session. `drop` names a feature that it advises to drop."""

    text: str
    drop: str | None


class WaterfallStep(TypedDict):
    """What some rows add to a change: by growing or shrinking, and by behaving differently."""

    mix: float
    rate: float


class Waterfall(TypedDict):
    """The change between two periods, broken down by rule.

    Attributes:
        rateName: What to call the part of a step that is not mix.
        ends: The figure of all rows in each period.
        steps: One for the rows that each rule is the first to hold, and then one for the rest.
    """

    title: str
    periods: tuple[str, str]
    rateName: str
    isPercentage: bool
    decimals: int
    ends: tuple[float, float]
    steps: list[WaterfallStep]


Asked: TypeAlias = dict[str, list[str]]
"""The column names, or the value, of the target and of each option of the question."""


class ForestLine(TypedDict):
    """An effect in one rule, or with no `label` in all rows. `text` has the `quoted` interval."""

    label: str | None
    name: str
    text: str
    value: float | None
    ordinary: tuple[float | None, float | None]
    quoted: tuple[float | None, float | None]


class Forest(TypedDict):
    """A forest plot of one effect, on an axis that has this `span`."""

    title: str
    isRatio: bool
    span: tuple[float, float]
    lines: list[ForestLine]


class Effects(TypedDict):
    """The effects of a treatment.

    Attributes:
        doubted: The features that change the overall effect by more than its error.
        key: How to read the `forests`.
    """

    treatment: str
    doubted: list[str]
    key: str
    forests: list[Forest]


class Results(TypedDict):
    """The present state of the session.

    Attributes:
        step: The state's position in the history.
        question: The question and its answer for all rows, in words. It is empty for a plain
            target.
        target: This replaces the table's target once the question's models are fitted.
        adjusted: The `dropped` features that are adjusted for.
        running: By label, what a rule and all those before it take in, if that is of interest.
        budget: The most rows that the rules may cover together, if there is such a limit.
        barred: Those, with the fields and the parts of dates within them.
        objectives: The objectives that suit this target.
        hasOrder: Whether the target can be high or low without a positive class.
        classes: The classes that can be the positive one.
        hasOnlyLeads: Whether the search gave all the rules, and chance could explain each.
        shortfall: Why the last step gave fewer rules than were asked for.
        preview: The rows of the conditions panel while there is no rule.
    """

    revision: int
    step: int
    rules: list[Rule]
    overlaps: list[Overlap]
    covered: int
    coveredShare: float
    uncovered: int
    uncoveredShare: float
    running: dict[str, str]
    budget: int | None
    asked: Asked
    question: str
    target: Target | None
    waterfall: Waterfall | None
    effects: Effects | None
    canAdjust: bool
    adjusted: list[str]
    hasOnlyLeads: bool
    reserve: int
    bits: Bits | None
    options: Options
    objectives: list[Objective]
    hasOrder: bool
    classes: list[str]
    device: str | None
    dropped: list[str]
    barred: list[str]
    notes: list[Note]
    shortfall: str | None
    preview: list[Row]


class LiveFrame(TypedDict):
    """The latest frame of a running search. `target` is as in `Results`."""

    target: Target | None
    rows: list[Row]
    frame: Frame


class Search(TypedDict):
    """A search under way. It is `live` only if it is slow enough to watch as it happens."""

    label: str
    colour: str
    phase: Literal["loading", "projecting", "annealing", "finishing"]
    device: str | None
    live: LiveFrame | None


class Resampling(TypedDict):
    """The latest check of stability. `problem` is why it failed."""

    running: bool
    done: int
    wanted: int
    problem: str | None


class Outcome(TypedDict):
    """The end of a command: a `problem` and no change, a `shortfall`, or plain success."""

    id: str
    problem: str | None
    shortfall: str | None


class Status(TypedDict):
    """What the session is doing.

    Attributes:
        task: The name of the slow query that is being answered. Stop ends it.
        awaited: Whether a cell waits for the session, so that the kernel may hear no click.
        paused: Whether its searches wait for somebody to look at them.
        error: Why the last command failed, if it came from Python and not from a click.
        fault: Why the page could not be brought up to date.
        setAside: How many undone steps the last command put out of Redo's reach.
        settled: The latest clicks that are over.
        standing: The ids of the clicks whose problem or shortfall is true of the present state.
    """

    revision: int
    busy: bool
    task: str | None
    awaited: bool
    paused: bool
    stopped: bool
    closed: bool
    error: str | None
    fault: str | None
    canUndo: bool
    canRedo: bool
    setAside: int
    search: Search | None
    resampling: Resampling | None
    settled: list[Outcome]
    standing: list[str]


class Change(TypedDict):
    label: str
    colour: str
    text: str
    score: float


class Step(TypedDict):
    """A step of the history. One that is `setAside` was undone, and another took its place."""

    title: str
    changes: list[Change]
    bits: Bits | None
    setAside: bool


class Export(TypedDict):
    """Code to copy, or else the `problem` that keeps it from being written."""

    text: str | None
    parts: NotRequired[list[str]]
    problem: str | None


class RuleExports(TypedDict):
    """One rule as `code` for the table's own library, and as `sql` in each dialect."""

    code: Export
    sql: dict[str, Export]


class Work(TypedDict):
    """The analyst's changes, which running the cell again would lose.

    Attributes:
        session: The present step, as JSON.
        undone: The step that Redo leads to in the end, as JSON, if that is another.
        options: The names of the options that were changed since the cell ran.
        question: The names of the question's arguments that were given on the page.
        rules: The rules of the present step, as text.
        step: The name of the present step, if it was the analyst's.
    """

    session: str
    undone: str | None
    options: list[str]
    question: list[str]
    rules: list[str]
    step: str | None


class Exports(TypedDict):
    """Data that is sent ahead of need, so that the page still has it when the kernel is gone.

    Attributes:
        resultsRevision: The revision of the results that all this describes.
        variable: The name under which the analyst passed the table, if it has one.
        session: The saved session, as JSON.
        fallback: The static table of the rules, by MIME type.
    """

    revision: int
    resultsRevision: int
    history: list[Step]
    library: str
    variable: str | None
    dialects: dict[str, str]
    dialect: str | None
    rules: dict[str, RuleExports]
    question: Export
    cell: Export
    session: Export
    work: Work | None
    fallback: dict[str, str]


class Origin(TypedDict):
    """Where an explorer comes from.

    Attributes:
        subject: The name of its first target. It is empty if the cell named none.
        madeAt: When it was made, in milliseconds since 1970.
        cell: The id of the notebook's cell, if the host gives it.
        position: Its position among the explorers that one run of that cell made.
    """

    id: str
    subject: str
    madeAt: float
    cell: str | None
    position: int


class Traits(TypedDict):
    """The widget's synchronised traits.

    `_exports` is None until after the first paint, and `_origin` is None on a shared page. Until
    there is a question, `_table`, `_results` and `_status` are empty.
    """

    selected: str | None
    _id: str
    _origin: Origin | None
    _parts: list[Part]
    _table: Table
    _results: Results
    _status: Status
    _exports: Exports | None
