"""The test is of what the rule claims, and the figures beside it can be quoted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import syflow_widgets as sw
from benchmarks.evidence import NOISE, PLANTED, table, wider
from syflow_widgets.session.evaluator import Evaluator
from syflow_widgets.stats.estimates import Estimate


@pytest.fixture
def written(foretold):
    return lambda data, *rules, **options: foretold(data, "y", rules, **options)


def test_a_wider_subgroup_holds_up_but_not_as_a_higher_one(written):
    tables = [wider(seed, 0) for seed in range(20)]
    assert all(written(data, PLANTED).subgroups[0].supported for data in tables)
    higher = [written(data, PLANTED, direction="high").subgroups[0].supported for data in tables]
    assert sum(higher) <= 2


@pytest.mark.parametrize(("direction", "supported"), [("high", True), ("low", False)])
def test_the_held_out_rows_must_lie_the_way_asked(written, direction, supported):
    session = written(table(0, 1), PLANTED, direction=direction, holdout=0.25)
    assert session.subgroups[0].supported is supported


@pytest.mark.parametrize("command", ["remove", "dislike", "undo"])
def test_taking_rules_away_earns_no_other_a_tick(discover, tmp_path, monkeypatch, command):
    monkeypatch.setattr(Evaluator, "p_value", lambda *_: 0.03)
    monkeypatch.setattr(Estimate, "sign", 1)
    data = table(0, 0)
    session = discover(data, "y", direction="high", holdout=0.25)
    assert session.subgroups[0].supported
    session.find()
    if command == "undo":
        session.undo()
        session.configure(seed=1)
    else:
        getattr(session, command)("B")
    session.save(tmp_path / "s.json")
    for each in session, sw.load(tmp_path / "s.json", data):
        assert [subgroup.supported for subgroup in each.subgroups] == [False]


def test_evaluate_leaves_out_the_rows_that_the_search_saw(discover):
    data = table(0, 0)
    session = discover(data, "y", holdout=0.25)
    with pytest.warns(UserWarning, match="Left out 750 rows that the search saw"):
        again = session.evaluate(data.sample(frac=1, ignore_index=True, random_state=0))
    own = session.to_frame()
    assert again["difference"].item() == pytest.approx(own["heldout_difference"].item())
    assert again["p_value"].item() == pytest.approx(own["p_value"].item())
    assert (
        session.evaluate(table(4, 0))["size"].item()
        == session.subgroups[0].rule.mask(table(4, 0)).sum()
    )


def test_a_rule_that_is_added_changes_no_held_out_comparison(written):
    data = table(0, 1)
    session = written(data, PLANTED, holdout=0.25)
    before = session.to_frame().loc["A"]
    session.add("x0 >= 0.6")
    after = session.to_frame().loc["A"]
    assert after["parent"] == "B"
    assert (after["p_value"], after["difference"]) == (before["p_value"], before["difference"])
    assert after["overall_difference"] == pytest.approx(before["difference"])
    rest = data.query("0.6 <= x0 < 0.65").y.mean()
    assert after["parent_difference"] == pytest.approx(before["mean"] - rest)


def test_the_figures_are_those_of_pandas_and_scipy(written):
    data = table(0, 1).eval("y = exp(y)")
    data.loc[::10, "y"] = np.nan
    late, mask = data.index >= 600, PLANTED.mask(data)
    figures = written(data, PLANTED, holdout=late).to_frame().iloc[0]
    own, rest = data.y[mask], data.y[~mask]
    test = stats.ttest_ind(
        data.y[mask & late], data.y[~mask & late], equal_var=False, nan_policy="omit"
    )
    expected = {
        "size": len(own),
        "known": own.count(),
        "std": own.std(),
        "rest_std": rest.std(),
        "lift": own.mean() / data.y.mean(),
        "coverage": own.sum() / data.y.sum(),
        "heldout_low": test.confidence_interval().low,
        "heldout_high": test.confidence_interval().high,
    }
    assert figures[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("kind", [bool, int, float])
def test_a_rate_gets_newcombes_interval(written, kind):
    """Example (a) of Newcombe (1998): 56 of 70 against 48 of 80."""
    hits = np.concatenate([np.arange(70) < 56, np.arange(80) < 48])
    data = pd.DataFrame({"x": np.arange(150), "y": hits.astype(kind)})
    figures = written(data, "x < 70").to_frame().iloc[0]
    ends = figures[["difference_low", "difference_high"]].tolist()
    assert ends == pytest.approx([0.0524, 0.3339], abs=1e-4)


def test_selection_flatters_the_interval_on_all_rows_but_not_the_held_out_one(discover):
    sessions = (discover(table(seed, 0), "y", n_rules=2, holdout=0.25) for seed in range(10))
    figures = pd.concat(each.to_frame() for each in sessions)
    assert figures.eval("difference_low * difference_high > 0").sum() >= 6
    assert figures.eval("heldout_low * heldout_high > 0").sum() <= 2


def test_only_a_real_condition_holds_up(written):
    data = table(0, 1, rows=3000)
    conditions = written(data, f"{PLANTED} and x1 < 0.5").subgroups[0].contributions()
    assert conditions["supported"].tolist() == [True, False]
    means = [data.query(other).y.mean() for other in ("x1 < 0.5", str(PLANTED))]
    assert conditions["mean_without"].tolist() == pytest.approx(means)


SHAPES = {
    "is higher: mean": lambda y, _: y + 0.5,
    "is lower: mean": lambda y, _: y - 0.5,
    "has a wider spread: SD": lambda y, _: 2 * y,
    "has a narrower spread: SD": lambda y, _: y / 3,
    "is split in two": lambda y, random: y / 3 + random.choice([-1, 1], len(y)),
    "has a heavier tail": lambda y, random: y + 6 * (random.random(len(y)) < 0.04),
}


@pytest.mark.parametrize("words", SHAPES)
def test_the_summary_says_what_differs(written, tmp_path, words):
    for seed in range(3):
        data = table(seed, 0, rows=4000, noise=NOISE[0])
        changed = SHAPES[words](data.y, np.random.default_rng(seed))
        session = written(data.assign(y=data.y.mask(PLANTED.mask(data), changed)), PLANTED)
        assert f"y {words}" in session.subgroups[0].summary
    session.to_html(tmp_path / "report.html")
    assert f"y {words}" in (tmp_path / "report.html").read_text("utf-8")


def test_the_summary_is_in_the_targets_units(discover):
    penguins = sw.datasets.penguins()
    (gentoo,) = discover(penguins, "body_mass_g", n_rules=0, rules="species == 'Gentoo'").subgroups
    assert gentoo.summary == (
        'Where species == "Gentoo" (124 rows, with figures from 123), '
        "body_mass_g is higher: mean 5,076 against 3,711 "
        "for the rest; chance cannot explain this "
        "(corrected 95% interval: +1,188 to +1,543)."
    )
