import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import syflow_widgets as sw


@pytest.fixture(scope="module")
def untidy():
    """Parcels are late from the north since July, and lost where nobody weighed them."""
    random = np.random.default_rng(0)
    rows = 900
    data = pd.DataFrame(
        {
            "parcel id": [f"p{number}" for number in range(rows)],
            "sent": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) % 366, "D"),
            "depot": random.choice(["north", "south", "west", None], rows),
            "weight": np.where(random.random(rows) < 0.15, np.nan, random.random(rows)),
        },
        index=np.arange(rows)[::-1] // 2,
    )
    is_late = (data.depot == "north") & (data.sent >= "2024-07-01")
    return data, np.select([data.weight.isna(), is_late], ["lost", "late"], "on time")


@pytest.fixture
def written():
    """An exception, and a rule that crosses their parent."""
    rules = ["x < 6", "x < 2", "4 <= x < 8"]
    data = pd.DataFrame({"x": range(12)}, index=list("abcdefghijkl"))
    return sw.RuleSetClassifier(0, rules).fit(data, list("nnyyyyynnnny")), data


@parametrize_with_checks([sw.RuleSetClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_it_loads_scikit_learn_on_first_use_and_torch_never():
    code = (
        "import sys, syflow_widgets as sw; assert 'sklearn' not in sys.modules;"
        "sw.RuleSetClassifier().fit([[x] for x in range(40)], [0] * 20 + [1] * 20);"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_probabilities_come_from_the_rules_that_predict(written):
    model, data = written
    exception, parent, union, crossing, default = 0, 4 / 6, 5 / 8, 3 / 4, 1 / 4
    expected = np.repeat([exception, parent, union, crossing, default], [2, 2, 2, 2, 4])
    np.testing.assert_allclose(model.predict_proba(data)[:, 1], expected)


def test_it_says_which_rules_predicted_a_row(written):
    model, data = written
    parent, exception, crossing = model.rules_
    expected = {"a": (exception,), "c": (parent,), "e": (parent, crossing), "l": ()}
    assert model.explain(data)[list(expected)].to_dict() == expected


def test_it_prints_its_rules_with_their_probabilities(written):
    assert str(written[0]).splitlines() == [
        "rows  P(n)  P(y)  rule",
        "   6  0.33  0.67  x < 6",
        "   2  1.00  0.00    except x < 2",
        "   4  0.25  0.75  4 <= x < 8",
        "   4  0.75  0.25  (no rule)",
    ]
    assert str(sw.RuleSetClassifier(max_rules=2)) == "RuleSetClassifier(max_rules=2)"


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_it_learns_from_gaps_text_and_dates(untidy, form):
    data, outcome = untidy
    model = pickle.loads(pickle.dumps(sw.RuleSetClassifier().fit(form(data), outcome)))
    assert model.score(form(data), outcome) > 0.99
    assert "identifiers" in " ".join(model.notes_)


def test_an_unseen_level_or_gap_is_in_no_list_and_no_range(untidy):
    data, outcome = untidy
    depots = [depot for depot in data.depot.dropna().unique() if depot != "south"]
    rule = f"(depot in {depots} or depot.isna()) and sent >= '2024-07-01'"
    model = sw.RuleSetClassifier(0, [rule])
    model.fit(data, outcome)
    late = data[outcome == "late"]
    assert model.explain(late).map(len).all()
    for changed in (late.assign(depot="east"), late.assign(sent=pd.NaT)):
        assert not model.explain(changed).map(len).any()


def test_it_works_in_cross_validation_and_pipelines(untidy, flu):
    assert cross_val_score(sw.RuleSetClassifier(), *untidy, cv=3).min() > 0.98
    pipeline = make_pipeline(SimpleImputer(), sw.RuleSetClassifier())
    search = GridSearchCV(pipeline, {"rulesetclassifier__max_rules": [0, 1]}, cv=2)
    search.fit(flu[["fever", "age"]], flu.flu)
    assert search.best_params_ == {"rulesetclassifier__max_rules": 1}


def test_own_rules_come_first_stay_and_count_toward_the_cap(flu):
    own = sw.Rule.parse("height > 190")
    model = sw.RuleSetClassifier(max_rules=2, rules=[own]).fit(flu.drop(columns="flu"), flu.flu)
    first, learned = model.rules_
    assert first == own
    assert {"fever", "age"} <= set(learned.features)


def test_learned_rules_keep_to_the_limits(flu):
    model = sw.RuleSetClassifier(max_conditions=1, min_size=1200, ignore=["age"])
    rules = model.fit(flu.drop(columns="flu"), flu.flu).rules_
    assert {rule.features for rule in rules} == {("fever",)}
    assert min(rule.mask(flu).sum() for rule in rules) >= 1200


def test_rows_outside_rules_that_covered_all_get_the_overall_shares():
    data = pd.DataFrame({"x": np.arange(12.0)})
    model = sw.RuleSetClassifier(0, ["x < 3", "x >= 3"]).fit(data, data.x < 3)
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"x": [np.nan]})), [[0.75, 0.25]])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_rules": -1}, ValueError, "max_rules must be at least 0"),
        ({"max_conditions": 1.5}, TypeError, "max_conditions must be a whole number"),
        ({"rules": ["Depot == 'north'"]}, KeyError, "Did you mean 'depot'"),
        ({"rules": ["depot == 'nort'"]}, ValueError, "Did you mean 'north'"),
        ({"rules": [sw.Rule()]}, ValueError, "at least one condition"),
    ],
)
def test_bad_options_are_refused_by_name(untidy, options, error, message):
    with pytest.raises(error, match=message):
        sw.RuleSetClassifier(**options).fit(*untidy)


def test_a_missing_class_is_refused(untidy):
    data, outcome = untidy
    with pytest.raises(ValueError, match="y is missing"):
        sw.RuleSetClassifier().fit(data, [None, *outcome[1:]])


@pytest.mark.parametrize("names", [[0, 1, 2], ["a", "b", "c"]])
def test_a_frames_columns_are_found_by_name(names):
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=names)
    labels = pd.cut(frame[names[0]], [0, 0.5, 1])
    model = sw.RuleSetClassifier().fit(frame, labels)
    assert (model.predict(frame[names[::-1]].assign(extra=1)) == labels).mean() > 0.98
    with pytest.raises(KeyError, match=f"no column {names[0]!r}"):
        model.predict(frame.drop(columns=names[0]))
