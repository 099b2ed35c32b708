import numpy as np
import pytest

from syflow_widgets.charts.bins import MOST_LEVELS, bin_levels, bin_numbers, bin_target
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
    bins = bin_target(Target("y", "y", "numeric", np.array([3, 0.5, 3, np.nan, 40, 40, 0.5])))
    assert bins.labels == ("0.5", "3", "40")
    assert bins.shares(np.array([True, True, True, True, False, False, False])).tolist() == [
        1 / 3,
        2 / 3,
        0,
    ]
