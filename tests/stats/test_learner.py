"""The cross-fitted ridge regression, with more levels than it factorises."""

import numpy as np
import pytest

from syflow_widgets.stats import learner
from syflow_widgets.stats.learner import FOLDS, Inputs, Learner


def test_conjugate_gradients_give_the_fit_of_a_factorisation(monkeypatch):
    random, rows = np.random.default_rng(0), np.arange(6_000)
    shops, brands = random.integers(0, 400, (2, len(rows)))
    number, effects = random.normal(size=len(rows)), random.normal(size=400)
    truth = effects[shops] + effects[::-1][brands] + number
    inputs = Inputs(np.column_stack([shops, number, brands]), rows % FOLDS)
    values = truth + random.normal(0, 0.5, len(rows))

    def predicted():
        fitting = Learner(inputs, [True, False, True], rows)
        return fitting.fit(values, np.ones(len(rows)), has_trees=False).predict(inputs)[:, 0]

    iterated = predicted()
    monkeypatch.setattr(learner, "MOST_FACTORISED", 1_000)
    assert iterated == pytest.approx(predicted(), abs=1e-3)
    assert np.std(iterated - truth) < 0.3
