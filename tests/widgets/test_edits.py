"""Edits by hand, and the summary from which the page previews them."""

import numpy as np
import pandas as pd
import pytest

MARCH = pd.Timestamp("2024-03-01").value / 1e6
TOKYO = "00:00:00+09:00"
SPRING = f'"2024-03-01 {TOKYO}" <= seen <'


def move(feature, side, to):
    return {"name": "move", "feature": feature, "side": side, "to": to}


def toggle(feature, bar):
    return {"name": "toggleLevel", "feature": feature, "bar": bar}


def missing(feature):
    return {"name": "toggleMissing", "feature": feature}


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("30 < age <= 50", move("age", "lower", 40), "40 <= age <= 50"),
        ("30 < age <= 50", move("age", "upper", 45), "30 < age < 45"),
        ("30 < age <= 50", move("age", "upper", " 1,000"), "30 < age <= 1000"),
        ("30 < age <= 50", move("age", "lower", None), "age <= 50"),
        ("age == 30", move("age", "upper", 35), "30 <= age < 35"),
        ("age > 30", move("dose", "upper", 0.25), "age > 30 and dose < 0.25"),
        ("age > 30 and dose < 0.5", move("age", "lower", None), "dose < 0.5"),
        ("`7`.isna()", move("7", "lower", 0.5), "(`7` >= 0.5 or `7`.isna())"),
        ("grade == 'high'", move("grade", "lower", 1), 'grade != "low"'),
        ("seen.notna()", move("seen", "lower", MARCH), 'seen >= "2024-03-01 00:00:00+09:00"'),
        ("seen.notna()", move("seen", "upper", "2024-05-02"), 'seen < "2024-05-02 00:00:00+09:00"'),
        ("seen < '2024-05-02'", move("seen", "lower", MARCH), f'{SPRING} "2024-05-02 {TOKYO}"'),
        (
            "seen >= '2024-03-01'",
            move("seen", "upper", "2024-06-01"),
            f'{SPRING} "2024-06-01 {TOKYO}"',
        ),
        (
            "stay >= '1 days'",
            move("stay", "upper", "36 hours"),
            '"1 days" <= stay < "1 days 12:00:00"',
        ),
        ("stay.notna()", move("stay", "upper", 2.5), 'stay < "2 days 12:00:00"'),
        ("stay.notna()", move("stay", "upper", "3"), 'stay < "3 days"'),
        ("age > 30", toggle("city", 1), 'age > 30 and city == "Ely"'),
        ("city == 'Ely'", toggle("city", 0), 'city in ["Ayr", "Ely"]'),
        ("30 < age <= 50", {"name": "invert", "feature": "age"}, "(age <= 30 or age > 50)"),
        ("age < 30 or age >= 50", move("age", "lower", 45), "(age < 30 or age >= 45)"),
        ("age < 30 or age >= 50", move("age", "lower", None), "age < 30"),
        ("seen.notna()", move("seen", "upper", "05/21/2024"), f'seen < "2024-05-21 {TOKYO}"'),
        ("city == 'Ely' or city.isna()", toggle("city", 1), "city.isna()"),
        ("city.notna()", toggle("city", 1), 'city != "Ely" and city.notna()'),
        ("age > 30 and grade in ['low', 'mid']", toggle("grade", 2), "age > 30"),
        ("`7` > 0.5", missing("7"), "(`7` > 0.5 or `7`.isna())"),
        ("age > 30", missing("city"), "age > 30 and city.isna()"),
        ("age > 30 and city.notna()", missing("city"), "age > 30"),
    ],
)
def test_an_edit_changes_one_condition_in_one_step(data, explore, click, before, edit, after):
    explorer = explore(data, before)
    original = explorer.session.subgroups[0].rule
    assert click(explorer, label="A", **edit) is None
    assert str(explorer.session.subgroups[0].rule) == after
    explorer.session.undo()
    assert explorer.session.subgroups[0].rule == original


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (move("age", "upper", "1,5"), "'1,5' is not one"),
        (move("age", "upper", "nan"), "cannot be a bound"),
        (move("age", "upper", "20"), "order of the bounds"),
        (move("age", "lower", 40), "locked"),
        (move("seen", "lower", "soon"), "holds dates"),
        (move("seen", "lower", "05/06/2024"), 'may be "2024-05-06" or "2024-06-05"'),
        (move("dose", "lower", "7"), "No row meets"),
    ],
)
def test_a_bad_edit_says_why_and_changes_nothing(data, explore, click, edit, reason):
    explorer = explore(data, "age > 30")
    explorer.session.lock("A", "age", "lower")
    assert reason in click(explorer, label="A", **edit)
    assert str(explorer.session.subgroups[0].rule) == "age > 30"


def test_the_last_level_cannot_be_clicked_out(data, explore, click):
    explorer = explore(data, "city == 'Ely' and age > 30")
    assert "shut out every value" in click(explorer, label="A", **toggle("city", 1))
    assert str(explorer.session.subgroups[0].rule) == 'city == "Ely" and age > 30'


def test_the_bar_of_rare_levels_toggles_them_all(data, explore, click):
    data["city"] = pd.Categorical(np.minimum(np.arange(len(data)) // 33, 29) + (data.index >= 990))
    explorer = explore(data, "age > 30")
    click(explorer, label="A", **toggle("city", 29))
    assert len(explorer.session.subgroups[0].rule.conditions[1].levels) == 2


@pytest.mark.parametrize(
    "feature", ["age", "dose", "grade", "seen", "stay", "7", "f32", "hour", "time"]
)
def test_a_preview_is_what_letting_go_gives(data, explore, results, click, ask, feature):
    hours = pd.date_range("2024-03-01", periods=len(data), freq="h", tz="America/New_York")
    data = data.assign(f32=data.dose.round(1).astype("float32"), hour=hours, time=hours.time)
    explorer = explore(data, "city.notna()")
    explorer._handle_custom_msg({"type": "reveal", "label": "A", "feature": feature}, [])
    rows = {row["feature"]["name"]: row for row in results(explorer)["rules"][0]["rows"]}
    grid = rows[feature]["feature"]["snapGrid"]
    crosstab = ask(explorer, name="crosstab", label="A", feature=feature)

    for point, first_bin in list(enumerate(crosstab["gridBins"], grid["first"]))[:-5:3]:
        value = float(f"{point * grid['step']:.15g}")
        assert click(explorer, label="A", **move(feature, "lower", value)) is None
        own = results(explorer)["rules"][0]["own"]
        assert own["size"] == sum(crosstab["sizes"][first_bin:-1])
        assert own["profile"] == np.sum(crosstab["profiles"][first_bin:-1], axis=0).tolist()


@pytest.mark.parametrize("rule", ["0.2 < f32 <= 0.7", "0.2 <= f32 < 0.7", "seen > '2024-03-01'"])
def test_a_preview_keeps_the_bound_that_is_not_moved(data, explore, ask, rule):
    explorer = explore(data.assign(f32=data.dose.round(1).astype("float32")), rule)
    (subgroup,) = explorer.session.subgroups
    crosstab = ask(explorer, name="crosstab", label="A", feature=subgroup.rule.features[0])
    assert sum(crosstab["sizes"][crosstab["lower"] : crosstab["upper"] or -1]) == subgroup.size


def test_rows_keep_their_places_through_edits(data, explore, results, click):
    def names():
        return [row["feature"]["name"] for row in results(explorer)["rules"][0]["rows"]]

    explorer = explore(data, "stay < '9 days'")
    before = names()
    click(explorer, label="A", **toggle("city", 0))
    click(explorer, label="A", name="clear", feature="stay")
    assert names() == before
