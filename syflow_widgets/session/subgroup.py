"""The public, immutable view of one rule."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.formatting import plural
from syflow_widgets.charts.plot import Plot
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import check_whole
from syflow_widgets.search.request import Side
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.evaluator import Claim, RuleEvaluator
from syflow_widgets.session.findings import THE_REST
from syflow_widgets.session.presenters import presenter_of
from syflow_widgets.session.trace_table import history_frame
from syflow_widgets.session.verdicts import Origin, Verdict, verdict_on
from syflow_widgets.stats.evidence import holm
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.table import JointTarget, Target

if TYPE_CHECKING:
    import altair as alt

    Chart = alt.LayerChart | alt.HConcatChart | alt.VConcatChart

EXAMPLE_IMAGES = 5


@dataclass(frozen=True, kw_only=True)
class Subgroup:
    """A rule with its rows, score and evidence, as they stood when it was read from its session.

    Attributes:
        label: "A", "B", …. It stays through reruns and is not reused.
        size: How many rows the rule picks, out of all rows.
        kl: KL(subgroup ‖ population) of the target, in nats.
        score: share^gamma · kl. Under objective="mean", the shift of the mean, in standard
            deviations, takes the place of kl. So does the effect that `given`, `compare`,
            `exposure` or `event` asks about.
        p_value: From the held-out rows: against the other rows, or the rest of an earlier rule
            that holds this one. None where they are too few to tell.
        supported: Whether `p_value` passes Holm's correction at 5% over all the rules that
            the session has tested.
        origin: "search", or "steered" and "written" for rules that are only exploratory, since
            the analyst who shaped them sees all rows.
        locked: The locked features, each with its locked side.
        liked: Whether the rule is pinned.
        parent: The label of the smallest rule that holds all these rows and more.
    """

    label: str
    rule: Rule
    size: int
    kl: float
    score: float
    p_value: float | None
    supported: bool | None
    origin: Origin
    locked: Mapping[Hashable, Side] = field(hash=False)
    liked: bool
    parent: str | None
    _trace: Trace | None = field(compare=False)
    _baseline: str | None = field(compare=False)
    _claim: Claim = field(compare=False)
    _gamma: float = field(compare=False)
    _evaluator: RuleEvaluator = field(compare=False)

    def __repr__(self) -> str:
        return f"<Subgroup {self.label}: {self.rule} ({self.size:,} rows, score {self.score:.3g})>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "locked": dict(self.locked)}  # A read-only view does not pickle.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, locked=MappingProxyType(state["locked"]))

    @property
    def mask(self) -> "pd.Series[bool]":
        """True for the rule's rows, on the index of the whole frame."""
        return pd.Series(self._rows, self._evaluator.split.table.frame.index, copy=True)

    @property
    def summary(self) -> str:
        """The finding as one plain sentence."""
        finding, name = (
            self._evaluator.finding(self._claim),
            self._evaluator.split.table.target.name,
        )
        if finding is None:
            return f"Where {self.rule} ({self._extent}), {name} has nothing to be compared with."
        clause = finding.clause(self._others)
        return f"Where {self.rule} ({self._extent}), {clause}; {self._verdict().clause}."

    @property
    def history(self) -> pd.DataFrame:
        """The search, with a row for each recorded step and feature. Empty if there was none."""
        return history_frame(self._trace, self._evaluator.split.table)

    def contributions(self) -> pd.DataFrame:
        """For each condition, the rule without it, and whether it holds up on the held-out rows.

        It does if the rule's rows differ from those that this condition alone shuts out.
        """
        evaluator, question, rows = self._evaluator, self._claim.question, []
        sides = evaluator.sides(self._claim)
        for condition in self.rule.conditions:
            others = Rule(tuple(other for other in self.rule.conditions if other != condition))
            without = evaluator.measure(others, Rule(), question.objective)
            rows.append(
                {
                    "feature": condition.feature,
                    "condition": str(condition),
                    "size_without": without.size,
                    "score_without": without.score(self._gamma),
                    **sides.by_column(partial(_level_without, evaluator.mask(others))),
                    "p_value": evaluator.p_value(Claim(self.rule, others, question)),
                }
            )
        supported = pd.array(holm([row["p_value"] for row in rows]), dtype="boolean")
        return pd.DataFrame(rows).astype({"p_value": float}).assign(supported=supported)

    def chart(self) -> "Chart":
        """An Altair chart of the subgroup's target against all rows."""
        return chart_of((self,), self._evaluator)

    def simulate(self, n: int, *, seed: int = 0) -> Any:
        """Draw `n` targets from the flow fitted to the subgroup.

        They come as a Series, as a DataFrame for several columns, or as an array of images. A
        column takes only values that the table holds.
        """
        check_whole("n", n, least=0)
        draws = self._evaluator.draw(self.rule, n, np.random.default_rng(seed))
        return self._evaluator.split.table.target.as_given(draws)

    def _plots(self, column: Target) -> list[Plot]:
        sides = replace(self._evaluator.sides(self._claim), target=column)
        return presenter_of(column).plots(sides, self.label, self._others)

    def _verdict(self, author: str = "the analyst") -> Verdict:
        return verdict_on(self.origin, self.supported, self._evaluator.split.unit, author)

    @property
    def _others(self) -> str:
        """The rows that it is compared with."""
        return f"{THE_REST} of {self._baseline}" if self._baseline else THE_REST

    @property
    def _groups(self) -> int | None:
        groups = self._evaluator.split.table.groups
        return groups.count_in(self._rows) if groups else None

    @property
    def _extent(self) -> str:
        rows = plural(self.size, "row")
        return rows if self._groups is None else f"{rows} in {plural(self._groups, 'group')}"

    @property
    def _rows(self) -> Bools:
        return self._evaluator.mask(self.rule)


def _level_without(rows: Bools, column: Sides) -> Figures:
    return {f"{column.level_name}_without": column.level(rows)}


def chart_of(subgroups: tuple[Subgroup, ...], evaluator: RuleEvaluator) -> "Chart":
    from syflow_widgets.charts.density import Group, density_chart, plots_chart  # Loads Altair.

    target = evaluator.split.table.target
    groups = [Group(each.label, str(each.rule), each._rows) for each in subgroups]
    if target.companion and groups:
        plots = (each._plots(evaluator.split.target) for each in subgroups)
        return plots_chart(dict(zip(groups, plots, strict=True)))
    if not isinstance(target, JointTarget):
        return density_chart(target, groups)
    from syflow_widgets.charts.joint_density import columns_chart, images_chart

    if target.parts:
        return columns_chart(target, groups)
    return images_chart(target, groups, list(map(example_images, subgroups)))


def example_images(subgroup: Subgroup) -> Floats:
    """A few draws from the subgroup's flow, as rows of pixels. None if it has no image."""
    target = subgroup._evaluator.split.table.target
    if not (subgroup._rows & target.known).any():
        return target.values[:0]
    return subgroup._evaluator.draw(subgroup.rule, EXAMPLE_IMAGES, np.random.default_rng(0))
