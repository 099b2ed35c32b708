"""What differs in a subgroup, in words and in the target's units.

The summary, the explorer's card and the report all say it through `Finding`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.quality import Question
from syflow_widgets.stats.differences import Difference, Kind, mean_difference
from syflow_widgets.stats.summary import Sides, correlations
from syflow_widgets.stats.weighted import equal_sample
from syflow_widgets.table import JointTarget, Target
from syflow_widgets.table.formatting import (
    either,
    exact,
    level_name,
    number,
    percent,
    spread_of,
    value_formatter,
)
from syflow_widgets.table.joint import FEW_COLUMNS

THE_REST = "the rest"
CLASSES_NAMED = 3
RANKED_VALUES, FEWEST_RANKED_ROWS = 100_000, 500
Side: TypeAlias = tuple[Floats, Floats | None]  # Values, and their weights.
WORDS: dict[Kind, tuple[str, str]] = {
    "higher": ("is", "higher"),
    "lower": ("is", "lower"),
    "wider": ("has a", "wider spread"),
    "narrower": ("has a", "narrower spread"),
    "split": ("is", "split in two"),
    "tail": ("has a", "heavier tail"),
    "tails": ("has", "heavier tails"),
    "crowded": ("is", "bunched"),
    "alike": ("shows", "no plain difference"),
}
_OF_DATES = {"higher": "later", "lower": "earlier"}
_ZONES = (
    *("at the top left", "at the top", "at the top right"),
    *("on the left", "in the centre", "on the right"),
    *("at the bottom left", "at the bottom", "at the bottom right"),
)


class Finding(NamedTuple):
    """As in "charges", "is", "higher" and "median 34,456 against 7,345".

    Attributes:
        others: Whose the second figure is, if it is not that of the other rows.
        given: The columns that the second figure is expected from, if it is no group's own.
    """

    subject: str
    verb: str
    words: str
    figures: str
    others: str | None = None
    given: str | None = None

    def clause(self, others: str) -> str:
        return f"{self.subject} {self.verb} {self.brief(others)}"

    def brief(self, others: str) -> str:
        """For where the subject goes without saying."""
        if self.given:
            parent = others.partition(f"{THE_REST} of ")[2]
            within = f" within {parent}" if parent else ""
            return f"{self.words}: {self.figures} expected from {self.given}{within}"
        return f"{self.words}: {self.figures} for {self.others or others}"


def finding_of(sides: Sides, question: Question) -> Finding:
    """Both sides have rows."""
    target = sides.target
    if not isinstance(target, JointTarget):
        own, rest = (side_of(target, rows) for rows in sides.rows)
        return column_finding(target, own, rest, question)
    if target.image_shape:
        return _of_images(target.image_shape, sides.inside, sides.rest)
    return _of_columns(target, sides)


def side_of(target: Target, rows: Bools) -> Side:
    return target.values[rows], target.weights_of(rows)


def column_finding(target: Target, own: Side, other: Side, question: Question) -> Finding:
    if target.classes or _has_two_values(own[0], other[0]):
        return _of_classes(target, own, other, question)
    samples = equal_sample(*own), equal_sample(*other)
    difference = question.quality(target).describe(*samples, question.sign)
    is_weighted = own[1] is not None or other[1] is not None
    return in_words(difference.restated(own, other) if is_weighted else difference, target)


def in_words(difference: Difference, target: Target) -> Finding:
    verb, words = WORDS[difference.kind]
    words = _OF_DATES.get(words, words) if target.holds_dates else words
    return Finding(target.name, verb, words, _figures(difference, target))


def _has_two_values(inside: Floats, rest: Floats) -> bool:
    values = np.concatenate([inside, rest])
    return bool(((values == values.min()) | (values == values.max())).all())


def _figures(difference: Difference, target: Target) -> str:
    text, (_, figure, own, other, limits) = value_formatter(target), difference
    unit = f" {target.unit}" if target.unit and not target.holds_dates else ""
    if limits:
        ends = [text(each) if target.holds_dates else exact(each) for each in dict.fromkeys(limits)]
        place = "at" if len(ends) < len(limits) else figure
        shares = [percent(each[0], int(max(own + other) < 0.1)) for each in (own, other)]
        span = (" to " if figure == "outside" else " and ").join(ends)
        return f"{shares[0]} {place} {span}{unit} against {shares[1]}"
    if figure == "standard deviation" and target.holds_dates:
        spread = spread_of(target.values[target.known])
        return f"{figure} {number(own[0], spread)} days against {number(other[0], spread)}"
    values = [" to ".join(map(text, each)) for each in (own, other)]
    return f"{figure} {'from ' * (len(own) > 1)}{values[0]}{unit} against {values[1]}"


def _of_classes(target: Target, own: Side, other: Side, question: Question) -> Finding:
    """Of the class asked about, or else of those that gain most. Two numbers are classes."""
    codes = np.unique(np.concatenate([own[0], other[0]]))
    if question.positive is not None:
        chosen = np.array([target.code_of(question.positive)])
    elif target.is_zero_or_one:
        chosen = np.array([1])
    else:
        counts = [np.bincount(codes.searchsorted(x), w, len(codes)) for x, w in (own, other)]
        chosen = codes[_leading(counts[0] / counts[0].sum() - counts[1] / counts[1].sum())]
    flags = [(np.isin(values, chosen).astype(float), weights) for values, weights in (own, other)]
    difference = mean_difference(*(equal_sample(*side) for side in flags)).restated(*flags)
    return of_rates(target, chosen, difference)


def of_rates(target: Target, chosen: Numbers, difference: Difference) -> Finding:
    """`difference` is that of the share of rows with one of the `chosen` values."""
    kind, _, (rate,), (rest_rate,), _ = difference
    decimals = int(max(rate, rest_rate) < 0.1)
    figures = f"{percent(rate, decimals)} against {percent(rest_rate, decimals)}"
    if target.is_zero_or_one and chosen[0] == 1:
        return Finding(target.name, *WORDS[kind], f"a rate of {figures}")
    text: Callable[[Any], str] = value_formatter(target) if target.holds_dates else level_name
    names = either(
        [text(target.classes[int(x)] if target.classes else x) for x in chosen], CLASSES_NAMED
    )
    how = {"higher": "more", "lower": "less"}.get(kind, "about as")
    return Finding(target.name, "is", f"{how} often {names}", figures)


def _leading(excess: Floats) -> Ints:
    """The few classes that gain most, and no more of them than make up half of all gains."""
    order = np.argsort(-excess, kind="stable")[:CLASSES_NAMED]
    enough = np.searchsorted(excess[order].clip(0).cumsum(), excess.clip(0).sum() / 2)
    return order[: enough + 1]


def _of_columns(target: JointTarget, sides: Sides) -> Finding:
    """Of the column that differs most, or of the pair whose correlation does."""
    most = max(RANKED_VALUES // len(target.parts), FEWEST_RANKED_ROWS)
    whole = sides.inside, sides.rest
    inside, rest = (each[:: len(each) // most + 1] for each in whole)
    gaps = np.array([_gap(part, inside[:, j], rest[:, j]) for j, part in enumerate(target.parts)])
    kept = np.sort(np.argsort(-gaps, kind="stable")[:FEW_COLUMNS])
    pair = correlations(inside[:, kept], rest[:, kept], [target.parts[j] for j in kept])
    own, other = pair.get("correlation", 0), pair.get("rest_correlation", 0)
    if abs(own - other) / 2 > gaps.max():  # Correlations span 2 where gaps span 1.
        subject = "the correlation of {} and {}".format(*pair["pair"])
        words = "higher" if own > other else "lower"
        return Finding(subject, "is", words, f"{own:z.2f} against {other:z.2f}")
    j = int(gaps.argmax())
    return column_finding(
        target.complete_parts[j], (whole[0][:, j], None), (whole[1][:, j], None), Question()
    )


def _gap(column: Target, inside: Floats, rest: Floats) -> float:
    """From 0 to 1: the largest difference in share below some value, or in one class."""
    own, other = (pd.Series(each).value_counts(normalize=True) for each in (inside, rest))
    excess = own.sub(other, fill_value=0).sort_index()
    return float((excess if column.classes else excess.cumsum()).abs().max())


def _of_images(shape: tuple[int, int], inside: Floats, rest: Floats) -> Finding:
    down, across = ((3 * (np.arange(side) + 0.5) / side).astype(int) for side in shape)
    zones = np.add.outer(3 * down, across).ravel()
    own, other = (
        np.bincount(zones, each.mean(axis=0)) / np.bincount(zones).clip(1)
        for each in (inside, rest)
    )
    zone = int(np.argmax(abs(own - other)))
    texts = [number(means[zone], float(np.ptp([own, other]))) for means in (own, other)]
    words = "higher" if own[zone] > other[zone] else "lower"
    return Finding(f"the mean pixel {_ZONES[zone]}", "is", words, " against ".join(texts))
