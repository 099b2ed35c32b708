import numpy as np
import pytest
from scipy.stats import hypergeom

from syflow_widgets.stats.evidence import Contrast, holm, permutation_test

SEEN = Contrast(np.array([20, 80]), np.array([500, 500]))


def p_value(inside, outside):
    return permutation_test(SEEN, Contrast(np.array(inside), np.array(outside)), seed=0)


@pytest.mark.parametrize("inside", [(10, 20), (8, 22), (15, 15), (22, 8)])
def test_with_two_classes_it_is_fishers_one_sided_test(inside):
    exact = hypergeom.sf(inside[1] - 1, 230, 100 + inside[1], 30)
    assert p_value(inside, (100, 100)) == pytest.approx(exact, rel=0.2)


def test_a_plain_difference_gets_a_tiny_p_value_that_is_never_too_small():
    assert hypergeom.sf(57, 1060, 558, 60) <= p_value((2, 58), (500, 500)) < 1e-9


@pytest.mark.parametrize(
    ("inside", "outside"),
    [((0, 4), (90, 90)), ((90, 90), (4, 0)), ((50, 1), (50, 0)), ((50, 0), (50, 0))],
)
def test_too_few_rows_is_not_no_difference(inside, outside):
    assert p_value(inside, outside) is None


def test_it_holds_its_level_under_the_null():
    random, shares = np.random.default_rng(0), np.array([0.5, 0.3, 0.15, 0.05])

    def noise():
        return Contrast(random.multinomial(40, shares), random.multinomial(200, shares))

    assert 5 <= sum(permutation_test(noise(), noise(), s) <= 0.05 for s in range(400)) <= 32


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert holm([0.04, None, 0.016, 0.024]) == [True, None, True, True]
    assert holm([0.04, 0.016, 0.03]) == [False, True, False]
