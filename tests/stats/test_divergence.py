import numpy as np
import pandas as pd
import pytest

from syflow_widgets.questions.models import FlowModel
from syflow_widgets.stats.divergence import kl_divergence, smoothed
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import read_table


def bins_of(values):
    table = read_table(pd.DataFrame({"x": np.arange(len(values)) % 7, "y": values}), "y")
    return TargetBins.fit(table.target, np.arange(len(values)))


def test_kl_of_large_counts_is_the_textbook_value():
    kl = kl_divergence(np.array([90_000, 10_000]), np.array([500_000, 500_000]))
    assert kl == pytest.approx(0.9 * np.log(1.8) + 0.1 * np.log(0.2), abs=1e-4)


@pytest.mark.parametrize(("classes", "size"), [(20, 30), (20, 400), (200, 60)])
def test_a_random_subgroup_scores_near_zero(classes, size):
    random, population = np.random.default_rng(0), np.full(classes, 1000)
    draws = random.multivariate_hypergeometric(population, size, 1000)
    # An unbiased estimate of 0 is clipped about half the time. An uncorrected one never is.
    assert 0.4 < np.mean([kl_divergence(draw, population) == 0 for draw in draws]) < 0.6


def test_bins_are_of_equal_frequency_and_ignore_a_monotone_map():
    values = np.random.default_rng(0).normal(size=1000)
    assert np.bincount(bins_of(values).codes).tolist() == [50] * 20
    assert (bins_of(np.exp(5 * values)).codes == bins_of(values).codes).all()


def test_a_point_mass_gets_one_bin_of_its_own():
    values = np.random.default_rng(0).normal(size=1000).clip(min=0)
    assert ((bins_of(values).codes == 0) == (values == 0)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_where_most_rows_share_one_value_the_bins_go_to_the_others(sign):
    values = sign * np.concatenate([np.zeros(3800), np.arange(1, 201)])
    assert np.bincount(bins_of(values).codes)[::sign].tolist() == [3800] + [10] * 20


def test_the_diverse_reference_gives_the_papers_regulariser_up_to_a_constant():
    random, weight = np.random.default_rng(0), 0.7
    population, *earlier = random.integers(1, 100, (3, 6))
    codes, shares = np.repeat(np.arange(6), population), population / population.sum()
    novelty = FlowModel(codes, codes, False, None).novelty(np.array(earlier), weight)
    reference = shares / np.exp(novelty)
    assert reference.sum() == pytest.approx(1)

    def gap(subgroup):
        def kl(other):
            return subgroup @ np.log(subgroup / other)

        paper = kl(shares) + weight * np.mean([kl(smoothed(each, shares)) for each in earlier])
        return paper - (1 + weight) * kl(reference)

    assert np.ptp([gap(subgroup) for subgroup in random.dirichlet(np.ones(6), 5)]) < 1e-12
