"""Saying what is looked for: a direction among classes, and a size as a share."""

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw


@pytest.fixture(scope="module")
def survey():
    """Most answers are "fair". Some groups answer "poor", and a smaller one answers "good"."""
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3000, 3)), columns=["wait", "price", "noise"])
    usual = random.choice(3, len(data), p=[0.15, 0.7, 0.15])
    codes = np.select([data.wait > 0.7, data.price < 0.15], [0, 2], usual)
    return data.assign(answer=pd.Categorical.from_codes(codes, ["poor", "fair", "good"], True))


@pytest.mark.parametrize(("direction", "answer"), [("high", "good"), ("low", "poor")])
def test_an_ordered_category_is_high_or_low(discover, survey, direction, answer):
    found = discover(survey, "answer", direction=direction).subgroups[0]
    assert (survey.answer[found.mask] == answer).mean() > 0.95


# A rule set takes the rule that saves most, which may be broad and only a little that way.
@pytest.mark.parametrize(("method", "margin"), [("syflow", 0.15), ("mdl", 0.05)])
@pytest.mark.parametrize("positive", ["poor", "fair", "good"])
def test_a_direction_speaks_of_the_positive_class(discover, survey, method, margin, positive):
    data = survey.astype({"answer": str})
    is_positive = data.answer == positive
    for direction, sign in (("high", 1), ("low", -1)):
        session = discover(data, "answer", direction=direction, positive=positive, method=method)
        rate = is_positive[session.subgroups[0].mask].mean()
        assert sign * (rate - is_positive.mean()) > margin


def test_a_wrong_or_missing_class_is_refused_by_name(survey):
    data = survey.astype({"answer": str})
    with pytest.raises(ValueError, match="Did you mean 'good'"):
        sw.discover(data, "answer", direction="high", positive="god")
    with pytest.raises(ValueError, match="positive='poor'"):
        sw.discover(data, "answer", direction="high")
    with pytest.raises(ValueError, match="holds no classes"):
        sw.discover(data, "wait", positive=1)


def test_the_smallest_size_may_be_a_share(discover, survey, tmp_path):
    session = discover(survey, "answer", min_size=0.45, positive="good", max_levels=3)
    assert session.subgroups[0].size >= 1350
    session.save(tmp_path / "saved.json")
    assert sw.load(tmp_path / "saved.json", survey).to_code("df") == session.to_code("df")
    with pytest.raises(TypeError, match="share below 1"):
        session.configure(min_size=1.5)
