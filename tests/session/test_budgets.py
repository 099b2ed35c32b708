"""From rules to a list to act on: limits on size, and what the rules cover together."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks import modest
from benchmarks.yardstick import f1


@pytest.fixture(scope="module")
def customers():
    """The risk rises smoothly, so any budget binds."""
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((6_000, 4)), columns=list("abcd"))
    return data.assign(left=random.random(len(data)) < data.a * data.b)


@pytest.mark.parametrize("options", [{}, {"objective": "mean"}, {"method": "mdl"}])
@pytest.mark.parametrize("max_size", [0.05, 300])
def test_a_budget_is_kept_and_well_spent(discover, customers, options, max_size):
    session = discover(customers, "left", direction="high", max_size=max_size, n_rules=2, **options)
    first = session.subgroups[0]
    assert all(each.size <= 300 for each in session.subgroups)
    risks = customers.a * customers.b
    assert first.size > 150
    assert risks[first.mask].mean() > 0.9 * risks.nlargest(300).mean()


@pytest.mark.parametrize(("limit", "factor"), [("max_size", 1.02), ("min_size", 0.98)])
@pytest.mark.parametrize("seed", range(3))
def test_a_rule_just_within_a_limit_is_found(discover, limit, factor, seed):
    data, (truth,), _ = modest.shifted(seed, 2, n_rows=3_000)
    (found,) = discover(data, "y", **{limit: round(factor * truth.sum())}).subgroups
    assert f1(found.mask, truth) > 0.985


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_size": 1.5}, "max_size must be a whole number"),
        ({"max_size": 0}, "max_size must be at least 1"),
        ({"max_size": 1e-5}, "too few for a subgroup"),
        ({"max_size": 0.1, "min_size": 0.2}, "too few for min_size"),
    ],
)
def test_an_impossible_budget_is_refused(discover, customers, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        discover(customers, "left", **options)


def test_a_budget_is_saved_and_exported(discover, customers, tmp_path):
    session = discover(customers, "left", n_rules=0)
    session.configure(max_size=0.1)
    session.save(tmp_path / "s.json")
    loaded = sw.load(tmp_path / "s.json", customers)
    loaded.find()
    assert loaded.subgroups[0].size <= 600
    assert "max_size=0.1" in loaded.to_code()


def test_added_rows_sum_to_the_mask(discover, customers):
    data = customers.set_axis(customers.index[::-1])
    assert not discover(data, "left", n_rules=0).mask.any()
    session = discover(data, "left", n_rules=0, rules=["a > 0.5", "b > 0.5", "a > 0.8"])
    pd.testing.assert_series_equal(session.mask, data.eval("a > 0.5 or b > 0.5"))
    added = [data.eval(text).sum() for text in ("a > 0.5", "a <= 0.5 and b > 0.5")]
    assert session.to_frame()["added"].tolist() == [*added, 0]


def test_the_mask_leaves_out_the_reserve(discover, customers):
    session = discover(customers, "left", n_rules=0, rules="a > 0.5", reserve="c > 0.7")
    assert session.mask.equals(customers.eval("a > 0.5 and c <= 0.7"))


@pytest.fixture(scope="module")
def pockets():
    """Three pockets of 3% each nearly all leave. The first lies in a wide and mild region."""
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.random((5_000, 6)), columns=list("abcdef"))
    is_pocket = data.eval("a > 0.7 and b > 0.9 or c < 0.15 and d < 0.2 or e > 0.85 and f > 0.8")
    risks = np.where(is_pocket, 0.95, 0.05 + 0.35 * (data.a > 0.7))
    return data.assign(left=random.random(len(data)) < risks), is_pocket


@pytest.mark.parametrize("options", [{"budget": 0.09}, {"budget": 450, "holdout": 0.3}])
def test_a_budget_for_all_rules_goes_to_the_best_rows(pockets, options):
    data, is_pocket = pockets
    session = sw.discover(data, "left", direction="high", progress=False, **options)
    assert session.mask.sum() <= 450
    assert session.mask[is_pocket].mean() > 0.85
    assert not any("asked for" in note for note in session.notes)


def test_later_commands_keep_to_the_budget_and_it_is_saved_and_reported(pockets, tmp_path):
    data = pockets[0]
    session = sw.discover(data, "left", direction="high", budget=330, progress=False)
    session.rerun("A")
    session.drop("d")
    session.find(5)
    assert 200 < session.mask.sum() <= 330
    assert "fits in the budget" in session.notes[-1]
    session.save(tmp_path / "saved.json")
    assert "budget=330" in sw.load(tmp_path / "saved.json", data).to_code("df")
    session.to_html(tmp_path / "report.html")
    page, held = (tmp_path / "report.html").read_text("utf-8"), data.left[session.mask]
    assert f"<td>{len(held)} rows" in page
    assert f"rate {held.mean():.1%}</td><td>{held.sum() / data.left.sum():.0%} of all" in page
    session.add("a > 0.5")
    assert any("over the budget of 330" in note for note in session.notes)


@pytest.mark.parametrize(
    "options", [{}, {"exposure": "size"}, {"compare": "arm"}, {"given": "f"}, {"weights": "size"}]
)
def test_a_budget_holds_under_any_question(pockets, options):
    data = pockets[0].assign(size=lambda x: 1 + x.index % 3, arm=lambda x: x.index % 2)
    data["left"] &= (data.arm == 1) | ("compare" not in options)
    session = sw.discover(data, "left", budget=300, n_rules=2, progress=False, **options)
    assert 100 < session.mask.sum() <= 300


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"budget": 1.5}, "whole number"),
        ({"budget": 1}, "budget=1 allows"),
        ({"budget": 0.1, "method": "mdl"}, "no use for budget"),
    ],
)
def test_a_budget_that_cannot_be_met_is_refused(discover, customers, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        discover(customers, "left", **options)


def test_a_budget_holds_for_all_rows_of_an_engine(pockets):
    options = {"direction": "high", "budget": 400, "sample": 2_500, "progress": False}
    found = sw.discover(duckdb.from_df(pockets[0]), "left", **options).subgroups
    assert 250 < np.any([each.rule.mask(pockets[0]) for each in found], axis=0).sum() <= 400


def test_each_row_has_the_label_of_its_first_rule(customers):
    data = customers.set_axis(customers.index[::-1] // 2)
    session = sw.discover(data, "left", rules=["a > 0.8", "b > 0.5"], n_rules=0, progress=False)
    expected = np.select([data.a > 0.8, data.b > 0.5], ["A", "B"], "none")
    assert session.labels.index.equals(data.index)
    assert (session.labels.fillna("none") == expected).all()
