import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp, xlogy

from syflow_widgets.stats.coding import differ, nml_bits, regret, regret_of


def best_likelihood(labels):
    return math.prod((count / len(labels)) ** count for count in Counter(labels).values())


@pytest.mark.parametrize(("rows", "classes"), list(product(range(7), range(1, 5))))
def test_regret_is_the_sum_over_all_labellings(rows, classes):
    total = sum(map(best_likelihood, product(range(classes), repeat=rows)))
    assert regret(rows, classes) == pytest.approx(math.log2(total), abs=1e-12)


@pytest.mark.parametrize("rows", [300, 1_000_000])
def test_regret_of_many_rows_and_classes_follows_the_recurrence(rows):
    """C(n, K + 2) = C(n, K + 1) + n/K · C(n, K), from the binomial sum for two classes."""
    ones = np.arange(rows + 1)
    ways = gammaln(rows + 1) - gammaln(ones + 1) - gammaln(rows - ones + 1)
    likelihood = xlogy(ones, ones / rows) + xlogy(rows - ones, 1 - ones / rows)
    nats = [0.0, logsumexp(ways + likelihood)]
    for classes in range(1, 999):
        nats.append(np.logaddexp(nats[-1], math.log(rows / classes) + nats[-2]))
    for classes in (2, 3, 20, 1000):
        assert regret(rows, classes) == pytest.approx(nats[classes - 1] / math.log(2), rel=1e-8)


def test_nml_code_is_complete():
    labellings = product(range(3), repeat=5)
    kraft = sum(2 ** -nml_bits(np.bincount(labels, minlength=3)) for labels in labellings)
    assert kraft == pytest.approx(1)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([80, 20], [20, 80], True),
        ([52, 48], [48, 52], False),
        ([5200, 4800], [4800, 5200], True),
        ([30, 10], [0, 0], False),
    ],
)
def test_differ_weighs_the_difference_against_the_rows(a, b, expected):
    assert differ(np.array(a), np.array(b)) is expected


@pytest.mark.parametrize("filled", [2, 5])
def test_among_many_classes_a_rule_pays_for_those_that_it_has(filled):
    counts = np.where(np.arange(60) < filled, 40, 0)
    exact = 1 + np.log2(60.0 * math.comb(60, filled)) + regret(40 * filled, filled)
    assert regret_of(counts) == pytest.approx(exact, abs=0.3)
