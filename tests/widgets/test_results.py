"""What the page is told about finished rules."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("30 <= age < 45", "30 ≤ age < 45"),
        ("dose > 0.125", "dose > 0.125"),
        ("city == 'Ely'", "city = Ely"),
        ("city in ['Ely', 'Ayr'] or city.isna()", "city is Ely or Ayr (or missing)"),
        ("city in ['Ely', 'Ayr', 'Rye', 'Wye']", "city is not Par"),
        ("city.isna()", "city is missing"),
        ("city.notna()", "city is known"),
        ("seen >= '2024-03-01 00:00+09:00'", "seen ≥ 2024-03-01"),
        ("stay < '3 days'", "stay < 3 days"),
    ],
)
def test_conditions_read_as_plain_words(data, explore, results, rule, words):
    assert results(explore(data, rule))["rules"][0]["phrases"] == [words]


def test_figures_agree_with_pandas(data, explore, results):
    shown = results(explore(data, "age >= 60 and dose < 0.5", "city == 'Ely'"))
    first = shown["rules"][0]
    inside, ely = (data.age >= 60) & (data.dose < 0.5), data.city == "Ely"

    means = [round(data.y[rows].mean(), 2) for rows in (inside, ~inside)]
    assert first["comparison"] == "higher: mean {} against {} for the rest".format(*means)
    assert [pair["size"] for pair in shown["overlaps"]] == [(inside & ely).sum()]
    assert (first["own"]["size"], first["rest"]["size"]) == (inside.sum(), (~inside).sum())
    assert shown["uncovered"] == (~inside & ~ely).sum()
    age = first["rows"][0]
    assert age["condition"]["without"]["size"] == (data.dose < 0.5).sum()
    edges = age["feature"]["histogram"]["edges"]
    assert age["members"]["counts"] == np.histogram(data.age[inside], edges)[0].tolist()


def test_an_exception_is_compared_with_the_rest_of_its_parent(data, explore, results):
    data["y"] = np.where(data.y > 2, "ill", "well")
    exception = results(explore(data, "age >= 60", "age >= 60 and dose < 0.5"))["rules"][1]
    assert exception["comparison"] == "less often well: 0% against 100% for the rest of A"
    assert exception["rest"]["size"] == len(data.query("age >= 60 and dose >= 0.5"))
    assert exception["phrases"] == ["dose < 0.5"]


def test_a_difference_in_spread_is_not_told_as_two_equal_medians(data, explore, results):
    data["y"] = np.random.default_rng(0).normal(0, np.where(data.age < 50, 5, 1))
    assert results(explore(data, "age < 50"))["rules"][0]["comparison"].startswith("wider spread")


def test_each_kind_of_feature_is_drawn_in_its_own_units(data, explore, results):
    text = (
        "age > 59 and city == 'Ely' and grade in ['mid', 'high'] "
        "and seen >= '2024-03-01 00:00+09:00' and stay < '10 days'"
    )
    rows = results(explore(data, sw.Rule.parse(text) & sw.Missing(7)))["rules"][0]["rows"]
    age, city, grade, seen, stay, seven = (row["condition"]["membership"] for row in rows)

    assert age["lower"] == {"at": 59.5, "value": 59, "text": "59"}
    assert rows[1]["feature"]["histogram"]["labels"] == ["Ayr", "Ely", "Par", "Rye", "Wye"]
    assert city["values"] == [0, 1, 0, 0, 0]
    assert (grade["values"], grade["lower"]["text"]) == ([0, 1, 1], "mid")
    assert seen["lower"]["at"] == pd.Timestamp("2024-03-01").timestamp() * 1000
    assert rows[4]["feature"]["histogram"]["unit"] == "days"
    assert stay["upper"]["at"] == pytest.approx(10)
    assert (seven["values"], seven["missing"]) == ([], 1)
    assert rows[5]["feature"]["missing"] == data[7].isna().sum()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_midnight_is_placed_exactly_in_every_unit(explore, results, unit):
    days = pd.date_range("2024-01-01", periods=200, unit=unit)
    table = pd.DataFrame({"day": days.repeat(2), "y": [1.0, 2.0, 4.0, 8.0] * 100})
    row, *_ = results(explore(table, "day >= '2024-03-01'"))["rules"][0]["rows"]
    assert row["condition"]["membership"]["lower"]["at"] == 1_709_251_200_000


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, "Beyond chance"),
        ({"holdout": 0.25}, "Held up on unseen rows"),
        ({"holdout": 0.002}, "Too few rows to tell"),
    ],
)
def test_evidence_tells_untested_from_refuted(data, explore, results, options, text):
    shown = results(explore(data, n_rules=1, **options))
    assert shown["rules"][0]["evidence"]["text"] == text
    assert not shown["hasOnlyLeads"]


def test_a_leak_offers_its_drop_until_it_is_dropped(data, explore, results):
    explorer = explore(data.assign(leak=3 * data.y))
    assert results(explorer)["notes"][0]["drop"] == "leak"
    explorer.session.drop("leak")
    assert not any(note["drop"] for note in results(explorer)["notes"])


def test_only_a_long_tail_of_no_negative_values_gets_a_log_axis(data, explore):
    prices = np.exp(np.random.default_rng(0).normal(5, 1, len(data)))
    prices[:3] = 0
    target = explore(data.assign(y=prices))._table["target"]
    assert sum(target["log"]["counts"]) == len(data)
    assert target["log"]["tails"][0]
    bars = target["linear"]["counts"] + target["log"]["counts"]
    assert target["all"]["profile"][: len(bars)] == bars
    assert target["linear"]["edges"][0] == 0
    assert explore(data.assign(y=prices - 1))._table["target"]["log"] is None


def test_a_rule_set_says_how_many_bits_the_last_step_saved(data, explore, results):
    explorer = explore(data, method="mdl")
    before = explorer.session.bits
    explorer.session.add("age >= 60 and dose < 0.5")
    total = explorer.session.bits
    assert results(explorer)["bits"] == {"total": total, "saved": before - total}
    explorer.session.add("city == 'Ely'")
    assert results(explorer)["bits"]["saved"] < 0
    assert results(explore(data))["bits"] is None


def test_a_result_that_cannot_be_drawn_says_so_until_the_next_one(data, explore, results, click):
    explorer = explore(data, "age >= 60")
    results(explorer)
    with patch("syflow_widgets.widgets.overlaps.pairs", side_effect=MemoryError("no room")):
        click(explorer, name="add", rule="dose < 0.5")
    assert explorer._status["fault"] == "MemoryError: no room"
    assert not explorer._status["busy"]
    click(explorer, name="remove", label="A")
    assert explorer._status["fault"] is None
    assert [rule["label"] for rule in results(explorer)["rules"]] == ["B"]
