"""Each bin's figure is the planted one, for every kind of question."""

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from syflow_widgets.questions.binned import binned_figure, mapped_effect

ROWS, RANDOM = 6_000, np.random.default_rng(0)
T = pd.DataFrame(RANDOM.random((ROWS, 3)), columns=["a", "b", "u"]).assign(arm=np.arange(ROWS) % 2)
HIGH, E = (T.a > 0.5).to_numpy(), RANDOM.normal(size=ROWS)
WAIT, TREATED = RANDOM.exponential(size=ROWS), HIGH * T.arm
# The target, the options, a word of the title, and the figure where a is low and where it is high.
QUESTIONS = {
    "a mean": (5 + 2 * HIGH + E, {}, "y: mean", [5, 7]),
    "a spread": (E * (1 + 2 * HIGH), {}, "SD", [1, 3]),
    "a class": (T.u < 0.1 + 0.3 * HIGH, {}, "y", [0.1, 0.4]),
    "weights": (3 * T.u + 2 * HIGH, {"weights": "u"}, "mean", [2, 4]),
    "given": (9 * T.u + 2 * HIGH + E, {"given": "u"}, "expected from u", [-1, 1]),
    "a rate": (RANDOM.poisson(T.u * (2 + 3 * HIGH)), {"exposure": "u"}, "rate", [2, 5]),
    "arms": (4 * T.a + T.arm + 2 * TREATED + E, {"compare": "arm"}, "gap", [1, 3]),
    "a slope": (4 * T.a + T.u * (2 + 4 * HIGH) + E / 3, {"slope": "u"}, "slope", [2, 6]),
    "a change": (4 * T.a + T.arm + 2 * TREATED + E, {"change": "arm"}, "change", [1, 3]),
    "a hazard ratio": (
        WAIT / 2**TREATED,
        {"event": np.ones(ROWS), "compare": "arm"},
        "hazard ratio",
        [0, np.log(2)],
    ),
}


def figure_of(frame, target="y", **options):
    session = sw.discover(frame, target, rules="a > 0.5", n_rules=0, progress=False, **options)
    state = session._runner.snapshot().state
    effect = mapped_effect(state.evaluator.choice(state.claims["A"]))
    return binned_figure(state.question, effect, state.evaluator.regions)


@pytest.mark.parametrize("kind", QUESTIONS)
def test_a_bins_figure_is_the_planted_one(kind):
    target, options, word, truth = QUESTIONS[kind]
    figure = figure_of(T.assign(y=target), **options)
    bins = np.where(T.b < 0.9, 1 * HIGH, -1)
    assert figure.of(bins, 2) == pytest.approx(truth, abs=0.15 * (truth[1] - truth[0]))
    assert word in figure.title


def test_survival_is_mapped_as_events_over_those_expected():
    frame = T.assign(y=(WAIT / 2**HIGH).clip(max=0.1))
    low, high = figure_of(frame, event=frame.y < 0.1).of(1 * HIGH, 2)
    assert [low, high] == pytest.approx([2 / 3, 4 / 3], abs=0.08)


def test_of_several_columns_the_one_that_the_rule_names_is_mapped():
    figure = figure_of(T.assign(y=2 * HIGH + E), ["u", "y"])
    assert (figure.title, *figure.of(1 * HIGH, 2).round()) == ("y: mean", 0, 2)
