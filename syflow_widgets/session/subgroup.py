"""The public, immutable view of one rule."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.search.options import check_whole
from syflow_widgets.search.request import Side, Trace
from syflow_widgets.session.charts import chart_of
from syflow_widgets.session.contributions import contribution_table
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.history import history_frame
from syflow_widgets.session.result import Result

Origin = Literal["search", "steered", "written"]


if TYPE_CHECKING:
    from syflow_widgets.session.charts import Chart


@dataclass(frozen=True, kw_only=True)
class Subgroup:
    """A rule with its rows, score and evidence, as they stood when it was read from its session.

    Attributes:
        label: "A", "B", …. It stays through reruns and is not reused.
        size: How many rows the rule picks. With `periods=`, only those of the two periods count.
        kl: KL(subgroup ‖ population) of the target, in nats.
        score: share^gamma · kl. Under objective="mean", the shift of the mean, in standard
            deviations, takes the place of kl. So does the shift of a rate, a gap or a slope.
        p_value: That of the figure which `summary` names, against the other rows or the rest of
            `parent`. It is corrected for every rule that could have been written. With `holdout`,
            a rule of origin "search" has that of the held-out rows. None if no test can be made.
        supported: Whether chance cannot explain the rule. None if no test can be made, or if that
            hangs on whether some rows belong together.
        origin: "search", "steered" for a search that the analyst had a say in, or "written".
        locked: The locked features, each with its locked side.
        liked: Whether the rule is pinned.
        parent: The label of a rule that holds all these rows and more: the one that this refines,
            or else the smallest.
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
    _result: Result = field(compare=False)
    _gamma: float = field(compare=False)
    _evaluator: RuleEvaluator = field(compare=False)

    def __repr__(self) -> str:
        return f"<Subgroup {self.label}: {self.rule} ({self.size:,} rows, score {self.score:.3g})>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "locked": dict(self.locked)}  # A read-only view does not pickle.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, locked=MappingProxyType(state["locked"]))

    @property
    def confirmed(self) -> bool | None:
        """The verdict of `Session.confirm`. None before it, after an edit, or as `supported` is."""
        return self._result.confirmed

    @property
    def mask(self) -> "pd.Series[bool]":
        """True for the rule's rows, on the index of the whole frame. False in the reserve.

        For a table that stays in its engine it is of `Session.data`. Use `rule.filter` there.
        """
        return self._evaluator.split.table.on_index(self.rule)

    @property
    def summary(self) -> str:
        """The finding as one plain sentence."""
        return self._result.summary

    @property
    def history(self) -> pd.DataFrame:
        """The search, with a row for each recorded `step` and `feature`. Empty if there was none.

        `stage` is "annealing" and then "finish". Each row has the `temperature`, the `objective`,
        the `lower` and `upper` bounds, and the feature's `weight`: its share of what the rule shuts
        out. `condition` has the text of the last annealed step, and of each move of the finish.
        `reason` says what such a move did, and why.
        """
        return history_frame(self._trace, self._evaluator.split.table)

    def contributions(self) -> pd.DataFrame:
        """For each condition, the rule without it, and whether the condition is supported.

        It is if the rule's rows differ, beyond chance, from those that it alone shuts out.
        """
        return contribution_table(self._evaluator, self._result, self._gamma)

    def chart(self) -> "Chart":
        """An Altair chart of the subgroup's target, against the same rows as its sentence."""
        return chart_of((self._result,), self._evaluator)

    def simulate(self, n: int, *, seed: int = 0) -> Any:
        """Draw `n` targets from the flow by which the search scores the subgroup.

        They come as a Series, as a DataFrame for several columns, or as an array of images. A
        column takes only values that the table holds.
        """
        check_whole("n", n, least=0)
        draws = self._evaluator.draw(self._result.sampling, n, np.random.default_rng(seed))
        return self._evaluator.split.table.target.as_given(draws)
