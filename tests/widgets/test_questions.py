"""What the page gets for each question: a drag and a replay must agree with the finished rule."""

import numpy as np
import pytest

from benchmarks.planted_questions import QUESTIONS

KINDS = ["given: a shift", "given: classes", "compare: a shift", "weights", "exposure", "event"]


@pytest.mark.parametrize("name", KINDS)
def test_a_drag_and_the_last_frame_show_the_rules_own_profile(explore, results, ask, name):
    data, options = QUESTIONS[name](0, 2, 3_000)
    explorer = explore(data, n_rules=1, **options)
    (rule,) = results(explorer)["rules"]
    own = np.array(rule["own"]["profile"])

    crosstab = ask(explorer, name="crosstab", label="A", feature="x0")
    within = slice(crosstab["lower"], crosstab["upper"])
    assert np.sum(crosstab["profiles"][within], axis=0) == pytest.approx(own, abs=0.1)
    assert sum(crosstab["shares"][within]) == pytest.approx(rule["share"], abs=1e-4)

    last = np.array(ask(explorer, name="annealing", label="A")["frames"][-1]["profile"])
    assert abs(np.cumsum(last / last.sum() - own / own.sum())).max() < 0.04
    assert ask(explorer, name="evidence", label="A")["tables"][0]["contrasts"]
    assert ask(explorer, name="rows", label="A", start=0)["columns"]


def test_adjust_for_is_offered_only_where_it_can_be_done(explore, results, click):
    data = QUESTIONS["compare: a shift"](0, 1, 500).data
    assert not results(explore(data, compare="arm"))["canAdjust"]
    assert "cannot also adjust" in click(explore(data, compare="arm"), name="adjust", feature="x2")
    explorer = explore(data, "x0 > 0.5")
    plain = results(explorer)
    assert plain["canAdjust"]
    assert click(explorer, name="adjust", feature="x2") is None
    adjusted = results(explorer)
    assert (adjusted["adjusted"], adjusted["question"]) == (["x2"], "Adjusted for x2.")
    lengths = [len(each["rules"][0]["own"]["profile"]) for each in (plain, adjusted)]
    assert lengths[1] == 2 * lengths[0]
