"""The kinds of overlap, planted as the rates of a yes-or-no target."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("second", "rates", "kind"),
    [
        ("fever and cough", (0.7, 0.1, 0.5), "exception"),
        ("fever and cough", (0.7, 0.1, 0.7), "redundant"),
        ("cough", (0.7, 0.7, 0.7), "uncertain"),
        ("cough", (0.7, 0.5, 0.7), "dominated"),
        ("cough", (0.7, 0.7, 0.9), "interaction"),
    ],
)
def test_a_planted_kind_is_recognised_in_nearly_every_sample(discover, second, rates, kind):
    """`rates` are of flu with a fever alone, with a cough alone, and with both."""
    found = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.random((1600, 2)) < 0.5, columns=["fever", "cough"])
        flu = random.random(len(data)) < np.array([0.1, *rates])[data.fever + 2 * data.cough]
        (pair,) = discover(data, flu, n_rules=0, rules=["fever", second]).overlaps().itertuples()
        found.append((pair.a, pair.kind))
    assert found.count(("A", kind)) >= 18
