import numpy as np
import pytest

from syflow_widgets.charts.bins import (
    MOST_LEVELS,
    bin_close_up,
    bin_levels,
    bin_logarithms,
    bin_numbers,
    bin_target,
)
from syflow_widgets.table import Target

RANDOM = np.random.default_rng(0)


def bins_of(values):
    return bin_numbers(values, ~np.isnan(values.astype(float)))


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.uniform(-3, 7, 5000),
        RANDOM.uniform(1e-9, 2e-9, 500),
        RANDOM.integers(0, 85, 10_000),
        RANDOM.integers(10**6, 10**9, 300),
    ],
)
def test_counts_agree_with_numpy(values):
    bins = bins_of(values)
    assert bins.population.tolist() == np.histogram(values, bins.edges)[0].tolist()
    assert bins.population.sum() == len(values)
    assert 15 <= len(bins.population) <= 91


def test_each_small_whole_number_lies_in_the_middle_of_its_own_bar():
    bins = bins_of(np.array([1, 1, 2, 4, np.nan]))
    assert bins.edges.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert bins.population.tolist() == [2, 1, 0, 1]


def test_a_decimal_on_an_edge_is_in_the_bar_that_starts_there():
    values = np.arange(30) / 10
    assert bins_of(values).population.tolist() == [1] * 30


def test_outliers_go_in_the_end_bar_and_do_not_squeeze_the_rest():
    bins = bins_of(np.r_[RANDOM.random(1000), 1e9, np.inf])
    assert bins.edges[-1] < 2
    assert bins.tails == (False, True)
    assert bins.population[-1] == 2


def test_the_rarest_levels_share_a_bar():
    codes = np.r_[np.repeat(np.arange(200), np.arange(200) + 1), -1]
    bins, bars = bin_levels(codes, [f"level {code}" for code in range(200)])
    assert len(bins.labels) == MOST_LEVELS
    assert bins.labels[-2:] == ("level 199", "171 others")
    assert bins.population[-2:].tolist() == [200, 171 * 172 // 2]
    assert bars[[0, 199]].tolist() == [MOST_LEVELS - 1, MOST_LEVELS - 2]


def test_a_target_with_few_values_gets_a_bar_for_each():
    bins = bin_target(Target("y", "y", "numeric", np.array([3, 0.5, 3, np.nan, 5.5, 5.5, 0.5])))
    assert bins.labels == ("0.5", "3", "5.5")
    assert bins.shares(np.array([True, True, True, True, False, False, False])).tolist() == [
        1 / 3,
        2 / 3,
        0,
    ]


def target_of(values):
    return Target("y", "y", "numeric", np.asarray(values, dtype=float))


def test_a_few_values_that_are_unevenly_apart_are_drawn_so():
    bins = bin_target(target_of([0, 1, 2, 5, 10] * 3))
    assert np.flatnonzero(bins.population).tolist() == [0, 1, 2, 5, 10]


@pytest.mark.parametrize("step", [5, 0.3, 12])
def test_rounded_values_leave_no_comb_of_empty_bars(step):
    bins = bin_target(target_of(step * np.arange(-12, 13).repeat(70)))
    assert bins.population.tolist() == [70] * 25
    assert (bins.edges[1:] + bins.edges[:-1]) / 2 == pytest.approx(step * np.arange(-12, 13))


def test_the_log_axis_of_counts_has_whole_edges_and_a_bar_for_zero():
    values = np.random.default_rng(0).negative_binomial(0.5, 0.03, 5000)
    bins = bin_logarithms(target_of(values))
    edges = 10**bins.edges
    assert edges[:8] == pytest.approx([0.5, 1, 2, 3, 5, 7, 10, 15])
    assert (
        bins.population.tolist() == np.histogram(values, [0, *edges[1:-1].round(), 1e9])[0].tolist()
    )


@pytest.mark.parametrize("kind", ["lognormal", "normal", "uniform", "standard_cauchy"])
def test_the_top_hundredth_of_a_target_has_a_shape(kind):
    target = target_of(getattr(np.random.default_rng(0), kind)(size=20_000))
    bins, top = bin_target(target), target.values > np.quantile(target.values, 0.99)
    close = bin_close_up(target, bins, top)
    assert bin_close_up(target, bins, target.known) is None
    assert np.count_nonzero((close or bins).counts(top)) >= 8
    if close:
        edges = [-np.inf, *close.edges[1:-1], np.inf]
        assert close.population.tolist() == np.histogram(target.values, edges)[0].tolist()
    if log := bin_logarithms(target):
        assert np.count_nonzero(log.counts(top)) >= 4
