"""The commands and queries that the page sends, and their answers. See `js/protocol.ts`."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from syflow_widgets.session.figures import FigureTable
from syflow_widgets.widgets.payloads import (
    Asked,
    Finding,
    Group,
    Mark,
    Members,
    Packed,
    Profile,
    Replay,
    Row,
    Side,
    Suspicion,
    TargetSummary,
    Waterfall,
    Work,
)


class PlainCommand(TypedDict):
    name: Literal["find", "confirm", "resample", "stop", "undo", "redo"]


class TravelCommand(TypedDict):
    name: Literal["travel"]
    to: int


class GroupsCommand(TypedDict):
    """Accepts a suspected grouping, or with None says that the rows are independent."""

    name: Literal["groups"]
    suspicion: Suspicion | None


class ConfigureCommand(TypedDict):
    """Changes options. A number may come as the text that was typed."""

    name: Literal["configure"]
    changes: dict[str, str | float | None]


class RecallCommand(TypedDict):
    name: Literal["recall"]
    session: str
    undone: str | None
    options: list[str]
    question: list[str]


class AskCommand(TypedDict):
    name: Literal["ask"]
    question: Asked


class BarsCommand(TypedDict):
    """Asks which rows end up in some bars of the target's chart."""

    name: Literal["bars"]
    first: int
    last: int
    isLog: bool


class AddCommand(TypedDict):
    name: Literal["add"]
    rule: str


class CombineCommand(TypedDict):
    name: Literal["combine"]
    first: str
    second: str


class FeatureCommand(TypedDict):
    name: Literal["drop", "adjust", "restore"]
    feature: str


class RuleCommand(TypedDict):
    name: Literal["remove", "dislike", "rerun"]
    label: str


class EditCommand(TypedDict):
    name: Literal["edit"]
    label: str
    rule: str


class LikeCommand(TypedDict):
    name: Literal["like"]
    label: str
    liked: bool


class RefineCommand(TypedDict):
    name: Literal["refine"]
    label: str
    features: list[str] | None


class ConditionCommand(TypedDict):
    name: Literal["lock", "unlock", "rerun", "clear", "toggleMissing", "invert"]
    label: str
    feature: str
    side: NotRequired[Side]


class ToggleLevelCommand(TypedDict):
    name: Literal["toggleLevel"]
    label: str
    feature: str
    bar: int


class BoundMove(TypedDict):
    """Moves a bound to a value of the snap grid or to typed text. None opens that side."""

    feature: str
    side: Side
    to: float | str | None


class MoveCommand(BoundMove):
    """Moves a bound. A box `also` moves others, in this order and in the same step."""

    name: Literal["move"]
    label: str
    also: NotRequired[list[BoundMove]]


Command: TypeAlias = (
    PlainCommand
    | TravelCommand
    | GroupsCommand
    | ConfigureCommand
    | RecallCommand
    | AskCommand
    | BarsCommand
    | AddCommand
    | CombineCommand
    | FeatureCommand
    | RuleCommand
    | EditCommand
    | LikeCommand
    | RefineCommand
    | ConditionCommand
    | ToggleLevelCommand
    | MoveCommand
)


class Crosstab(TypedDict):
    """The rows that meet a rule's other conditions, counted in the bins of one feature.

    A bound is identified by the first bin above it. The last bin holds the missing values.

    Attributes:
        gridBins: The first bin above each point of the snap grid.
        lower, upper: The first bin above each of the rule's present bounds.
        shares: Each bin's share of the whole table, by weight.
        profiles: The target of each bin's rows.
        shared: For each other rule, how many of each bin's rows it holds.
        members: The same rows, counted in the bars of the feature's histogram.
    """

    gridBins: list[int]
    lower: int | None
    upper: int | None
    sizes: list[int]
    shares: list[float]
    profiles: list[Profile]
    shared: dict[str, list[int]]
    members: Members


class MovePreview(TypedDict):
    """The figures that the page would show if a dragged bound were let go where it is.

    Attributes:
        size, share: Those of the moved rule.
        findings: One for each rule, since a move can change what other rules are compared with.
        target: The target of the moved rule, and of the rows that it is compared with.
    """

    size: int
    share: float
    findings: list[Finding]
    target: TargetSummary
    waterfall: Waterfall | None


MapCell: TypeAlias = tuple[int, int, int, int, str]
"""A cell's bin across, its bin up, its shade, its number of rows and its figure."""


class TargetMap(TypedDict):
    """The question's figure in the cells of a grid on two features.

    Attributes:
        isConditional: Whether it has only the rows that meet a rule's other conditions.
        edges: The places of the bins' edges on each axis. The outer bins hold any tails.
        sparse: The bins of the cells whose rows are too few for a figure.
        shades: How many lie on each side of 0, which is the figure of all the map's rows.
        scale: The figures at the lowest shade, at 0 and at the highest shade, as text.
    """

    title: str
    isConditional: bool
    edges: tuple[list[float], list[float]]
    cells: list[MapCell]
    sparse: list[tuple[int, int]]
    shades: int
    scale: list[str]


class Offer(TypedDict):
    """A command that would resolve an overlap. For a rule set, `saved` has the bits it saves."""

    command: Command
    text: str
    saved: float | None


class OverlapDetail(TypedDict):
    meaning: str
    offer: Offer | None
    shared: Group
    onlyA: Group
    onlyB: Group


class PreviewColumn(TypedDict):
    name: str
    cells: list[str | None]


class RowPreview(TypedDict):
    """One page of a rule's rows.

    Attributes:
        pictures: A thumbnail for each row, if the target is images.
        more: How many columns were left out.
    """

    start: int
    pageRows: int
    index: list[str | None]
    pictures: list[Packed]
    columns: list[PreviewColumn]
    more: int


class Mistake(TypedDict):
    text: str
    position: int | None


class Check(TypedDict):
    """The result of checking a typed rule. A completion replaces the text from `start` to `end`."""

    size: int | None
    share: float | None
    problem: Mistake | None
    completions: list[str]
    start: int
    end: int


class EvidenceDetail(TypedDict):
    """The contents of the Evidence panel.

    Attributes:
        sentences: The finding, and then the rule's comparison with each other baseline.
        more: How many columns of the target have no table.
    """

    sentences: list[str]
    tables: list[FigureTable]
    more: int


class TableColumn(TypedDict):
    """One column, as the question form shows it.

    Attributes:
        counts: The bars of a small histogram.
        levels: Its levels, or none if it has many.
        periods: The periods that it offers for a change, in the order of time if that is known.
        latest: The last two whole ones, or none.
    """

    name: str
    kind: Literal["number", "date", "levels", "other"]
    summary: str
    counts: list[int]
    levels: list[str]
    periods: list[str]
    latest: list[str]


class Columns(TypedDict):
    rows: int
    columns: list[TableColumn]
    asked: Asked


class Alternative(TypedDict):
    code: str
    phrases: list[str]
    size: int
    jaccard: float


class FrontierPoint(TargetSummary):
    """One rule of a frontier. Most of its fields can stand in for those of a listed rule.

    Attributes:
        value, interval: Its effect and the corrected interval, on the chart's scale.
    """

    code: str
    phrases: list[str]
    parent: str | None
    comparison: str
    size: int
    share: float
    rows: list[Row]
    value: float | None
    interval: tuple[float | None, float | None]
    quoted: str
    coverage: float | None
    supported: bool | None


class Frontier(TypedDict):
    """The rules like a listed one, which is among them, from the smallest to the largest."""

    title: str
    isRatio: bool
    points: list[FrontierPoint]


class Band(TypedDict):
    """The range in which a bound fell in most resamples."""

    side: Side
    low: Mark
    high: Mark


class ConditionReturns(TypedDict):
    feature: str
    used: int
    bands: list[Band]


class Returns(TypedDict):
    """How often a rule and its conditions were found again, in the resamples that are `done`."""

    code: str
    done: int
    found: int
    conditions: list[ConditionReturns]


class OfTable(TypedDict):
    pass


class OfRule(TypedDict):
    label: str


class OfCondition(OfRule):
    feature: str


class OfFeatures(TypedDict):
    label: str | None
    features: list[str]


class OfMove(TypedDict):
    move: MoveCommand


class OfPage(OfRule):
    start: int


class OfDraws(TypedDict):
    label: str | None
    count: int


class OfPair(TypedDict):
    a: str
    b: str


class OfText(TypedDict):
    text: str
    caret: int


class OfTerms(TypedDict):
    column: str
    text: str


class Term(TypedDict):
    """A word or a tag, the name of its feature, and how many rows have it."""

    text: str
    feature: str
    rows: int


class Opening(TypedDict):
    """The first question of a blank explorer, or else the earlier `work` to restore."""

    question: Asked
    work: Work | None


class Queries(TypedDict):
    """The arguments and the answer of each query, by which the page fetches what it needs."""

    crosstab: tuple[OfCondition, Crosstab]
    map: tuple[OfFeatures, TargetMap | None]
    preview: tuple[OfMove, MovePreview | None]
    annealing: tuple[OfRule, Replay | None]
    evidence: tuple[OfRule, EvidenceDetail]
    alternatives: tuple[OfRule, list[Alternative]]
    frontier: tuple[OfRule, Frontier]
    returns: tuple[OfRule, Returns | None]
    flow: tuple[OfRule, Profile]
    draws: tuple[OfDraws, list[Packed]]
    overlap: tuple[OfPair, OverlapDetail]
    rows: tuple[OfPage, RowPreview]
    check: tuple[OfText, Check]
    terms: tuple[OfTerms, list[Term]]
    report: tuple[OfTable, str]
    page: tuple[OfTable, str]
    columns: tuple[OfTable, Columns]
    open: tuple[Opening, Columns]


class CommandMessage(TypedDict):
    type: Literal["command"]
    id: str
    command: Command


class QueryMessage(TypedDict):
    """A request for data. `query` holds a `name` from `Queries`, and that query's arguments."""

    type: Literal["query"]
    id: str
    query: dict[str, Any]


class WatchedMessage(TypedDict):
    type: Literal["watched"]
    replays: list[int]


class RevealMessage(OfCondition):
    type: Literal["reveal"]


class FollowMessage(TypedDict):
    """Says whether the analyst is watching the running search, or has chosen a rule."""

    type: Literal["follow"]
    follows: bool


class PauseMessage(TypedDict):
    """Says that the explorer has left the page, or has come back."""

    type: Literal["pause"]
    paused: bool


class SyncMessage(TypedDict):
    """Asks for any trait that is newer than the page's revision of it."""

    type: Literal["sync"]
    revisions: dict[str, int]


Message: TypeAlias = (
    CommandMessage
    | QueryMessage
    | WatchedMessage
    | RevealMessage
    | FollowMessage
    | PauseMessage
    | SyncMessage
)


class Answer(TypedDict):
    type: Literal["answer"]
    id: str
    answer: Any
    problem: str | None


class Synced(TypedDict):
    type: Literal["synced"]


KernelMessage: TypeAlias = Answer | Synced
