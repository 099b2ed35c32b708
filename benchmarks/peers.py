"""Other subgroup searches, each as a function from a table and a target to its best rule."""

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks.yardstick import HistogramScore, Mask


class Answer(NamedTuple):
    """A rule: what it picks from a table, and how many features it uses."""

    mask: Callable[[pd.DataFrame], Mask]
    length: int


Method = Callable[[pd.DataFrame, str], Answer]


def product(**options: Any) -> Method:
    def run(data: pd.DataFrame, target: str) -> Answer:
        found = sw.discover(data, target, n_rules=1, progress=False, **options).subgroups
        if not found:
            return Answer(lambda rows: np.zeros(len(rows), dtype=bool), 0)
        return Answer(lambda rows: found[0].rule.mask(rows).to_numpy(), len(found[0].rule.features))

    return run


def tree(smallest: int = 1) -> Method:
    """The leaf of a depth-2 tree whose mean differs most surely, for numeric features."""
    from sklearn.tree import DecisionTreeRegressor

    def run(data: pd.DataFrame, target: str) -> Answer:
        features, values = data.drop(columns=target), data[target].astype(float)
        model = DecisionTreeRegressor(max_depth=2, min_samples_leaf=smallest, random_state=0)
        model.fit(features, values)
        leaves = (values - values.mean()).groupby(model.apply(features))
        best = (leaves.sum() ** 2 / leaves.size()).idxmax()
        return Answer(lambda rows: model.apply(rows[features.columns]) == best, 2)

    return run


def greedy(depth: int = 5) -> Method:
    """optikon's greedy search, compiled by numba, for a high mean by √size · shift.

    The depth is its own default. Call it once before it is timed, so that it is compiled.
    """
    import optikon

    def run(data: pd.DataFrame, target: str) -> Answer:
        features, values = data.drop(columns=target), data[target].to_numpy(float)
        score = optikon.NormalizedWeightedSupport(values - values.mean())
        rule = optikon.greedy_maximization(features.to_numpy(float), score, depth)[0]

        def mask(rows: pd.DataFrame) -> Mask:
            used = rows[features.columns].to_numpy(float)[:, rule.v]
            return np.asarray((rule.s * used >= rule.t).all(axis=1))

        return Answer(mask, len(set(rule.v)))

    return run


def beam_by_mean(width: int = 10, depth: int = 8) -> Method:
    import pysubgroup

    return _beam(lambda _: pysubgroup.StandardQFNumeric(0.5), width, depth)


def beam_by_kl(gamma: float, width: int = 10, depth: int = 4) -> Method:
    """The beam search with the benchmarks' own score as its quality function."""
    return _beam(lambda target: _Quality(HistogramScore(target, gamma)), width, depth)


def _beam(quality: Callable[[Any], Any], width: int, depth: int) -> Method:
    import pysubgroup

    def run(data: pd.DataFrame, target: str) -> Answer:
        data = _plain(data)
        selectors = pysubgroup.create_selectors(data, 10, intervals_only=False, ignore=[target])
        task = pysubgroup.SubgroupDiscoveryTask(
            data,
            pysubgroup.NumericTarget(target),
            selectors,
            quality(data[target]),
            result_set_size=1,
            depth=depth,
        )
        rule = pysubgroup.BeamSearch(width).execute(task).results[0][1]
        features = {selector.attribute_name for selector in rule.selectors}
        return Answer(lambda rows: np.asarray(rule.covers(_plain(rows))), len(features))

    return run


class _Quality:
    """A score in the shape of a pysubgroup quality function."""

    def __init__(self, score: HistogramScore) -> None:
        self._score = score

    def calculate_constant_statistics(self, *_: Any) -> None:
        pass

    def calculate_statistics(self, *_: Any) -> None:
        pass

    def evaluate(self, rule: Any, _target: Any, data: pd.DataFrame, _statistics: Any) -> float:
        return self._score(rule.covers(data))


def prim(gamma: float) -> Method:
    """PRIM peels toward the top quarter of the target. We pick the best box along its way."""

    def run(data: pd.DataFrame, target: str) -> Answer:
        answers = peeling(data, target, 1.0 * (data[target] > data[target].quantile(0.75)))
        score = HistogramScore(data[target], gamma)
        return max(answers, key=lambda answer: score(answer.mask(data)))

    return run


def peeling(data: pd.DataFrame, target: str, sought: "pd.Series[float]") -> list[Answer]:
    """Return PRIM's peeling trajectory toward the flags `sought`, down to 2% of the rows."""
    import prim as library

    features = _numbers(data.drop(columns=target), data)
    trajectory, answers = library.Prim(features, sought, mass_min=0.02).find_box(), []
    for step in range(len(trajectory)):
        trajectory.select(step)
        limits = trajectory.limits
        answers.append(_box(dict(limits["min"]), dict(limits["max"]), data))
    return answers


def rsd(gamma: float, cuts: int = 5, width: int = 10) -> Method:
    """The first rule of a robust subgroup list, with its size trade-off set to match gamma."""
    import rulelist

    def run(data: pd.DataFrame, target: str) -> Answer:
        model = rulelist.RuleList(
            "gaussian",
            "discovery",
            max_depth=4,
            beam_width=width,
            n_cutpoints=cuts,
            max_rules=1,
            alpha_gain=1 - gamma,
        )
        features = data.drop(columns=target)
        with _old_names(), contextlib.redirect_stdout(io.StringIO()):
            model.fit(_numbers(features, data), data[[target]].astype(float))
        items = model._rulelist.subgroups[0].pattern

        def mask(rows: pd.DataFrame) -> Mask:
            numbers = _numbers(rows[features.columns], data)
            return np.asarray(np.all([item.activation_function(numbers) for item in items], 0))

        return Answer(mask, len(items))

    return run


@contextlib.contextmanager
def _old_names() -> Iterator[None]:
    """rulelist uses names that pandas and NumPy have since dropped."""
    nanquantile = np.nanquantile

    def old_nanquantile(values: Any, shares: Any, interpolation: Any) -> Any:
        return nanquantile(values, shares, method=interpolation)

    with (
        mock.patch.object(pd.DataFrame, "iteritems", pd.DataFrame.items, create=True),
        mock.patch.object(np, "nanquantile", old_nanquantile),
        mock.patch.object(np, "NINF", -np.inf, create=True),
    ):
        yield


def _box(lowers: dict[Any, float], uppers: dict[Any, float], fitted: pd.DataFrame) -> Answer:
    def mask(rows: pd.DataFrame) -> Mask:
        values = _numbers(rows, fitted)[list(lowers)]
        inside = (values >= list(lowers.values())) & (values <= list(uppers.values()))
        return inside.all(axis=1).to_numpy()

    return Answer(mask, len(lowers))


def _numbers(rows: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """One-hot levels and median-filled gaps, for the peers that take only numbers."""
    text = rows.select_dtypes(exclude="number").columns
    typed = rows.astype(
        {name: pd.CategoricalDtype(fitted[name].dropna().unique()) for name in text}
    )
    filled = typed.fillna(fitted.median(numeric_only=True))
    return pd.get_dummies(filled).astype(float).reset_index(drop=True)


def _plain(data: pd.DataFrame) -> pd.DataFrame:
    return data.astype(dict.fromkeys(data.select_dtypes(exclude="number").columns, object))
