"""A change between two periods, as sums that split into each rule's contribution, and in words."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.measures import Measure
from syflow_widgets.stats.decomposition import breakdown, split, sums_by
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.table import Target
from syflow_widgets.table.cells import Cells
from syflow_widgets.table.formatting import all_of, number, percent, plural, significant
from syflow_widgets.table.periods import Periods

NEARLY = 0.1  # A contribution this close to the change is nearly all of it.
MINOR = 0.1  # Mix or rate goes unsaid if it is less than this share of the other.
FEW_ROWS = 10
# Periods are of unlike length if they differ by this share: for a total, and for other figures.
UNLIKE_TOTALS, UNLIKE_OTHERS = 0.01, 0.15


class Breakdown:
    """The change in one figure of a target. Of several later periods, all count as one.

    Any set of rows has four sums: its exposure and its target in the earlier period, and the same
    in the later one.
    """

    def __init__(
        self, target: Target, periods: Periods, measure: Measure, observed: Scores
    ) -> None:
        self.target, self.input, self.measure, self._observed = target, periods, measure, observed

    @property
    def is_total(self) -> bool:
        return self.input.aggregate == "sum"

    @property
    def periods(self) -> tuple[str, str]:
        """The names of the earlier period and of the later one."""
        return self.input.titles

    @cached_property
    def sums(self) -> Floats:
        """Each row's four sums: [rows, 4]. The later total of several periods is their average."""
        later, known = self.target.later_rows, self.target.known
        assert later is not None
        own = self._observed
        pair = np.column_stack([own.sizes, own.values]) * known[:, None]
        return np.hstack([pair * ~later[:, None], pair * later[:, None] / self.later_count])

    @property
    def later_count(self) -> int:
        return self.input.later_count if self.is_total else 1

    @cached_property
    def whole(self) -> Floats:
        """The sums of all rows. For a sample, the session puts the engine's in their place."""
        return np.asarray(self.parts([])[0, 0])

    def parts(self, masks: Sequence[Bools], bins: Ints | None = None, count: int = 1) -> Floats:
        """Return the sums of the rows that each mask is the first to hold, and then of the rest.

        The shape is [bins, masks + 1, 4].
        """
        owners = np.argmax([*masks, np.ones(len(self.sums), dtype=bool)], axis=0)
        keys = owners + (0 if bins is None else bins * (len(masks) + 1))
        weights = 1 if self.target.weights is None else self.target.weights
        sums = [np.bincount(keys, x * weights, count * (len(masks) + 1)) for x in self.sums.T]
        return np.column_stack(sums).astype(float).reshape(count, -1, 4)

    def ends(self, sums: Floats) -> Floats:
        """Return the earlier figure and the later one of the rows that have these sums."""
        sizes = 1 if self.is_total else np.where(sums[::2] > 0, sums[::2], math.nan)
        return np.asarray(sums[1::2] / sizes)

    @property
    def noun(self) -> str:
        noun = self.measure.noun(self.target)
        if self.is_total:
            return f"the total of {self.target.name}"
        if type(self.measure) is Measure:
            return f"the mean of {noun}"
        return noun if noun.startswith("the ") else f"the share of {noun}"

    @property
    def rate_name(self) -> str:
        """What to call the part of a contribution that is not mix."""
        is_rate = self.is_percentage or self.target.exposure is not None
        return "rate" if is_rate else "within-group"

    def headline(self, caveats: Sequence[str]) -> str:
        """Return the whole change in words, and then any ways in which the periods are unlike."""
        first, second = self.ends(self.whole)
        each = " on average" * (self.later_count > 1)
        verb = "did not change" if first == second else "fell" if second < first else "rose"
        amount = f" by {self.amount(abs(second - first))}" * bool(first != second)
        text = (
            f"{self.noun[0].upper()}{self.noun[1:]} {verb}{amount}, from {self.text(first)} in "
            f"{self.periods[0]} to {self.text(second)}{each} in {self.periods[1]}."
        )
        return " ".join([text, *caveats])

    def length_notes(self, days: tuple[float, float] | None) -> list[str]:
        """Return a note if the periods differ in length, which gives a total like for like."""
        unlike = UNLIKE_TOTALS if self.is_total else UNLIKE_OTHERS
        if not days or abs(days[1] / days[0] - 1) <= unlike:
            return []
        each = " on average" * (self.input.later_count > 1)
        note = (
            f"The periods differ in length: {days[0]:,.0f} days in {self.periods[0]}, and "
            f"{days[1]:,.0f} days{each} in {self.periods[1]}."
        )
        if not self.is_total:
            return [note]
        first, second = (self.ends(self.whole) / days).tolist()
        span = min(abs(first) or math.inf, 3 * abs(second - first) or math.inf, 1e14)
        growth = f" ({second / first - 1:+z.1%})" if first > 0 and second >= 0 else ""
        ends = f"from {number(first, span)} to {number(second, span)}"
        return [f"{note} Per day, the total {_verb(first, second)} {ends}{growth}."]

    def cell_notes(self, cells: Cells | None) -> list[str]:
        """Return a note if many cells are in one period alone, with the others' change."""
        if cells is None:
            return []
        weights = 1 if self.target.weights is None else self.target.weights[:, None]
        own = sums_by(cells.codes, self.sums * weights)
        has_rows = own[:, ::2] > 0
        in_both, counts = has_rows.all(axis=1), has_rows.sum(axis=0)
        if counts.min() >= (1 - UNLIKE_OTHERS) * counts.max() or not in_both.any():
            return []
        first, second = self.ends(own[in_both].sum(axis=0))
        ends = f"{self.text(first)} to {self.text(second)}"
        return [
            f"One period may be incomplete: there are {counts[0]:,} mixes of "
            f"{all_of(cells.columns)} in {self.periods[0]}, and {counts[1]:,} in "
            f"{self.periods[1]}. For the {in_both.sum():,} that are in both, the figure "
            f"{_verb(first, second)} from {ends}."
        ]

    @cached_property
    def resolution(self) -> float:
        """The span among which figures are told apart."""
        first, second = self.ends(self.whole)
        return float(min(abs(first) or math.inf, 3 * abs(second - first) or math.inf, 1e14))

    @property
    def is_percentage(self) -> bool:
        return self.measure.scale == "percent" and not self.is_total

    def text(self, figure: float) -> str:
        if self.is_percentage:
            return f"{number(100 * figure, 100 * self.resolution)}%"
        return number(figure, self.resolution)

    def amount(self, difference: float) -> str:
        return self.text(difference).replace("%", " points")

    def signed(self, difference: float) -> str:
        text = self.amount(difference)
        return "+" * (difference > 0 and text != self.amount(0)) + text

    def addition(self, parts: Floats, place: int) -> str:
        """Return in brief what one of some `parts` of the rows adds to their change."""
        own = breakdown(parts, self.is_total).sum(axis=1)
        portion = f", which {_portion(own[place] / own.sum())} the change" if own.sum() else ""
        return self.signed(float(own[place])) + portion

    def clause(self, parts: Floats, place: int, is_nested: bool) -> str:
        """Return in words what one of some `parts` of the rows adds to their change."""
        (mix, rate), own = breakdown(parts, self.is_total)[place].tolist(), parts[place]
        said, rest = {}, ""
        if abs(mix) > MINOR * abs(rate) and not self.is_total:
            said[f"mix {self.signed(mix)}"] = self._of_mix(own, parts.sum(axis=0))
        if abs(rate) >= MINOR * abs(mix) and not self.is_total:
            said[f"{self.rate_name} {self.signed(rate)}"] = self._of_rate(own)
            rest = self._of_rest(parts.sum(axis=0) - own)
        said = said or {self.signed(mix + rate): self._of_total(own, abs(mix) > abs(rate))}
        change = float(np.diff(self.ends(parts.sum(axis=0)))[0])
        net = "net " * bool(change and not 0 <= (mix + rate) / change <= 1 + NEARLY)
        whole = f"the {net}{'fall' if change < 0 else 'rise'} of {self.amount(abs(change))}"
        whole += " there" * is_nested
        portion = f"{_portion((mix + rate) / change)} {whole}" if change else "the rest offset"
        return f"{' and '.join(said.values())} ({', '.join(said)}{rest}), which {portion}"

    def _of_total(self, own: Floats, is_by_rows: bool) -> str:
        first, second = self.ends(own)
        rows = f" as its rows went from {significant(own[0])} to {significant(own[2])}"
        text = f"its total {_verb(first, second)} from {self.text(first)} to {self.text(second)}"
        return text + rows * is_by_rows

    def _of_mix(self, own: Floats, whole: Floats) -> str:
        first, second = (own[::2] / whole[::2].clip(1e-300)).tolist()
        unit = exposure.name if (exposure := self.target.exposure) else "rows"
        ends = " to ".join(percent(x, int(abs(second - first) < 0.05)) for x in (first, second))
        return f"the group {'grew' if second > first else 'shrank'} from {ends} of {unit}"

    def _of_rate(self, own: Floats) -> str:
        name = self.measure.name(self.target)
        first, second = map(float, split(own, own, False).rates)
        text = f"its {name} {_verb(first, second)} from {self.text(first)} to {self.text(second)}"
        period = int(own[::2].argmin())
        are_rows = self.target.exposure is None and self.target.weights is None
        if are_rows and 0 < (rows := round(own[2 * period])) < min(FEW_ROWS, own[::2].max() / 3):
            return f"{text}, going by {plural(rows, 'row')} in {self.periods[period]}"
        return text

    def _of_rest(self, rest: Floats) -> str:
        """Return the other rows' change, beside which a mean's is large or small."""
        first, second = self.ends(rest).tolist()
        if math.isnan(first + second):
            return ""
        return f"; the rest went from {self.text(first)} to {self.text(second)}"


def _verb(first: float, second: float) -> str:
    return "fell" if second < first else "rose" if second > first else "went"


def _portion(share: float) -> str:
    if abs(share) < 0.005:
        return "accounts for next to none of"
    if share < 0:
        return "works against"
    if abs(share - 1) <= NEARLY:
        return "accounts for nearly all of" if share < 0.995 else "accounts for all of"
    return "is larger than" if share > 1 else f"accounts for {percent(share)} of"
