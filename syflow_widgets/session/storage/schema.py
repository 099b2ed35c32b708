"""The present format of a session file, as the types that msgspec checks it against."""

import zlib
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from msgspec import Meta, Struct, structs

from syflow_widgets.arrays import Numbers
from syflow_widgets.questions import Goal
from syflow_widgets.search.options import Options, Schedule, check_choice
from syflow_widgets.search.request import Side
from syflow_widgets.session.batches import Batch
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.evaluator import Claim
from syflow_widgets.session.spec import Names, RuleJson, Spec, Values, Whole
from syflow_widgets.session.state import Entry, label_at
from syflow_widgets.session.storage.fingerprint import Fingerprint
from syflow_widgets.session.subgroup import Origin
from syflow_widgets.table.groups import Grouping

FORMAT = "syflow-widgets session"
VERSION = 4
MOST_UNPACKED_BYTES, PIECE_BYTES = 400_000_000, 1 << 20

Count: TypeAlias = Annotated[int, Meta(ge=0, le=50_000_000)]


class Packed(Struct, frozen=True, dict=True, tag="packed"):
    """A 32-bit whole number for each row, compressed with zlib."""

    data: bytes

    def __post_init__(self) -> None:
        _ = self.rows

    @classmethod
    def of(cls, values: Numbers) -> Self:
        return cls(zlib.compress(values.astype("<i4").tobytes()))

    @cached_property
    def rows(self) -> int:
        """The number of values. They are counted in pieces, so a huge claim takes no memory."""
        unpacker, left, size = zlib.decompressobj(), self.data, 0
        try:
            while not unpacker.eof and (piece := unpacker.decompress(left, PIECE_BYTES)):
                size, left = size + len(piece), unpacker.unconsumed_tail
                if size > MOST_UNPACKED_BYTES:
                    raise ValueError(f"It unpacks to more than {MOST_UNPACKED_BYTES:,} bytes")
        except zlib.error:
            raise ValueError("Its packed rows cannot be read") from None
        if not unpacker.eof or not size or size % 4:
            raise ValueError("Its packed rows are cut short")
        return size // 4

    def restored(self) -> Numbers:
        return np.frombuffer(zlib.decompress(self.data), dtype="<i4")


class FoundGroups(Struct, frozen=True, tag="found"):
    """A `Grouping` that was found in the data."""

    columns: list[str]
    are_blocks: bool

    def restored(self) -> Grouping:
        return Grouping(self.columns, self.are_blocks)


class SavedSplit(Struct, frozen=True, kw_only=True):
    """What it takes, beside the `Spec`, to group and split the same rows in the same way again.

    Attributes:
        held_out: Marks the held-out rows, unless the spec's share or rule picks them.
        reserved: Marks the reserved rows, if they were drawn at random.
        groups: Those at the start, unless the spec names them or there were none.
        regrouped: What `configure` has set the groups to since, if anything.
        copies: The columns in which the copies of a row are equal.
        sampled_by: The columns by whose whole groups a sample was drawn.
        is_sampled_by_position: Whether it was drawn as in version 3, and not by the rows' values.
        digest: A hash of which rows were held out.
    """

    held_out: Packed | None
    reserved: Packed | None
    groups: FoundGroups | Packed | None
    suspicions: list[FoundGroups]
    regrouped: Names | FoundGroups | Packed | bool | None
    copies: list[str]
    sampled_by: list[str]
    is_sampled_by_position: bool = False
    digest: str

    def fits(self, rows: int) -> bool:
        """Return whether what was saved row by row suits a table of this many rows."""
        return all(x.rows == rows for x in (self.held_out, self.groups) if isinstance(x, Packed))


class SavedEntry(Struct, frozen=True, kw_only=True):
    """An `Entry`, and the `size` of its rule, by which renamed levels are noticed."""

    label: Annotated[str, Meta(pattern=r"\A[A-Z]+\Z")]
    rule: RuleJson
    size: Whole
    origin: Origin
    goal: Goal
    locked: dict[str, Side]
    liked: bool
    note: str | None
    refines: str | None

    def __post_init__(self) -> None:
        features = [*map(str, self.rule.restored().subjects)]
        for name in self.locked:
            check_choice("A locked feature", name, features)

    @classmethod
    def of(cls, entry: Entry, size: int) -> Self:
        return cls(
            label=entry.label,
            rule=RuleJson.of(entry.rule),
            size=size,
            origin=entry.origin,
            goal=entry.goal,
            locked={str(name): side for name, side in entry.locked.items()},
            liked=entry.liked,
            note=entry.note,
            refines=entry.refines,
        )

    def restored(self) -> Entry:
        return Entry(
            self.label,
            self.rule.restored(),
            self.origin,
            self.goal,
            dict[Hashable, Side](self.locked.items()),
            note=self.note,
            liked=self.liked,
            refines=self.refines,
        )


class SavedClaim(Struct, frozen=True):
    """A `Claim`."""

    rule: RuleJson
    within: RuleJson
    goal: Goal

    @classmethod
    def of(cls, claim: Claim) -> Self:
        return cls(RuleJson.of(claim.rule), RuleJson.of(claim.within), claim.goal)

    def restored(self) -> Claim:
        return Claim(self.rule.restored(), self.within.restored(), self.goal)


class SavedConfirmation(Struct, frozen=True, kw_only=True):
    """A `Confirmation`. Its figures are text, since JSON has no NaN."""

    claim: SavedClaim
    adjusted: tuple[str, ...]
    is_reserve: bool
    rows: Whole
    verdict: bool | None
    is_doubted: bool
    figures: dict[str, str]
    lines: tuple[tuple[str, str, str], ...]

    def __post_init__(self) -> None:
        self.restored()

    @classmethod
    def of(cls, given: Confirmation) -> Self:
        own = vars(given).copy()
        own.update(claim=SavedClaim.of(given.claim), figures={x: repr(y) for x, y in given.figures})
        return cls(**own)

    def restored(self) -> Confirmation:
        figures = tuple((name, float(text)) for name, text in self.figures.items())
        own = structs.asdict(self)
        own.update(claim=self.claim.restored(), figures=figures)
        return Confirmation(**own)


class Document(Spec, frozen=True, kw_only=True):
    """A whole session: its `Spec`, and the work that was done. `State` explains the names.

    Attributes:
        options: The fields of `Options`, which checks them itself.
    """

    adjusted: list[str]
    fingerprint: Fingerprint
    split: SavedSplit
    options: dict[str, Any]
    rules: list[SavedEntry]
    dropped: list[str]
    disliked: list[RuleJson]
    tested: list[SavedClaim]
    confirmations: list[SavedConfirmation]
    spent: list[tuple[Batch, list[SavedConfirmation]]]
    untraced: Count
    steered: bool
    labels_used: Count

    def __post_init__(self) -> None:
        super().__post_init__()
        self.restored_options()
        _check_labels([each.label for each in self.rules], self.labels_used)
        if isinstance(self.holdout, Values) and not self.split.held_out:
            raise ValueError("It does not say which rows were held out.")
        if isinstance(self.groups, Values) != isinstance(self.split.groups, Packed):
            raise ValueError("It does not say which rows belong together.")

    def restored_options(self) -> Options:
        options = dict(self.options)
        options["schedule"] = Schedule(**options.get("schedule", {}))
        return Options(**options)


def _check_labels(labels: Collection[str], used: int) -> None:
    following = label_at(used)
    for label in labels:
        if (len(label), label) >= (len(following), following):
            raise ValueError(f"{label!r} is not among the first {used} labels.")
    if len(set(labels)) < len(labels):
        raise ValueError("Two rules have one label.")
