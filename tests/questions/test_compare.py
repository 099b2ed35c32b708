"""A gap is the effect of the arm, whichever rows got which arm."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import syflow_widgets as sw


def clinic(seed, chance, rows=6_000):
    """The drug adds 0.5, and 1 more for the old. `chance` says who gets it."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"illness": random.normal(size=rows), "old": random.random(rows) < 0.3})
    data["ward"] = random.choice(list("abcd"), rows)
    data["drug"] = random.random(rows) < chance(data)
    level = -2 * data.illness + 3 * (data.ward == "a")
    return data.assign(y=level + data.drug * (0.5 + data.old) + random.normal(size=rows))


@pytest.fixture
def written(foretold):
    def written(data, rule="old", compare="drug", **options):
        return foretold(data, "y", rule, compare=compare, **options)

    return written


@pytest.mark.parametrize(
    "chance",
    [
        lambda data: expit(1.3 * data.illness),
        lambda data: expit(2 * data.illness * data.old),
        lambda data: np.where(data.ward == "a", 0.6, 0.1),
    ],
    ids=["the ill", "the old and ill", "by ward"],
)
def test_the_gap_is_adjusted_and_the_raw_one_is_beside_it(written, chance):
    figures = written(clinic(0, chance)).to_frame().iloc[0]
    assert figures[["gap", "rest_gap"]].tolist() == pytest.approx([1.5, 0.5], abs=0.2)
    assert abs(figures["raw_gap"] - 1.5) > 1


def test_the_report_leads_with_the_overall_gap_and_names_what_is_adjusted_for(written, tmp_path):
    written(clinic(0, lambda data: expit(data.illness))).to_html(tmp_path / "r.html")
    header = (tmp_path / "r.html").read_text("utf-8").partition("</header>")[0]
    overall = header.partition("Overall, the gap in y (drug: True minus False) is ")[2]
    assert float(overall.partition(", but ")[2].split()[0]) == pytest.approx(0.8, abs=0.1)
    assert "The difference comes from illness." in overall


def test_rows_with_no_counterpart_are_not_compared(written):
    data = clinic(0, lambda data: np.where(data.ward == "a", 0, 0.5))
    session = written(data, ["old", "ward == 'a'"])
    (note,) = (each for each in session.notes if "not compared" in each)
    assert int(note.split()[0].replace(",", "")) == pytest.approx((data.ward == "a").sum(), rel=0.1)
    assert session.to_frame()["gap"]["A"] == pytest.approx(1.5, abs=0.2)
    assert session.subgroups[1].supported is None
    assert "nothing to be compared with" in session.subgroups[1].summary


@pytest.mark.parametrize(
    ("arm", "feature"),
    [
        (lambda days: days.month, lambda days: days),
        (lambda days: days.month, lambda days: days.strftime("%Y-%m-%d")),
        (lambda days: days.month, lambda days: days.day_of_year // 7),
        (lambda days: days.day_of_week > 4, lambda days: days),
    ],
    ids=["a date", "as text", "a week", "weekends"],
)
def test_a_time_that_gives_the_arm_away_is_no_feature(written, arm, feature):
    data = clinic(0, lambda _: 0.5)
    days = pd.Timestamp("2025-03-01") + pd.to_timedelta(data.index % 61, "D")
    session = written(data.assign(period=arm(days), when=feature(days)), compare="period")
    assert any("'when': it gives away the value of compare=" in note for note in session.notes)
    assert not any("not compared" in note for note in session.notes)


@pytest.mark.parametrize(
    "names",
    [
        ("Placebo", "Drug"),
        ("control group", "a new page"),
        ("before", "after"),
        ("pre", "post"),
        ("No", "Maybe"),
        ("untreated", "treated"),
        (0, -1),
        (2023, 2024),
    ],
)
def test_a_control_is_known_by_its_name(written, names):
    data = clinic(0, lambda _: 0.5, 1_500)
    session = written(data.assign(drug=np.array(names)[1 * data.drug]), direction="high")
    figures = session.to_frame().iloc[0]
    assert (figures["arm"], figures["supported"]) == (names[1], True)


def test_a_named_control_turns_the_gap_and_is_kept(written, tmp_path):
    data = clinic(0, lambda _: 0.5, 1_500).replace({"drug": {False: "red", True: "blue"}})
    plain, named = written(data), written(data, control="red", direction="high")
    assert named.to_frame()["gap"].item() == pytest.approx(-plain.to_frame()["gap"].item())
    with pytest.raises(ValueError, match="control="):
        plain.configure(direction="high")
    named.save(tmp_path / "s.json")
    assert sw.load(tmp_path / "s.json", data).subgroups == named.subgroups
    assert "control='red'" in named.to_code()


def test_of_several_arms_the_one_that_works_is_named(discover):
    data = clinic(0, lambda _: 0.3)
    others = np.array(["control", "diet", "walks"])[data.index % 3]
    data["drug"] = np.where(data.drug, "pills", others)
    session = discover(data, "y", compare="drug", direction="high")
    figures = session.to_frame().iloc[0]
    assert (figures["rule"], figures["arm"], figures["supported"]) == ("old == True", "pills", True)
    assert figures["gap"] == pytest.approx(1.5, abs=0.2)


def test_a_version_2_file_keeps_the_sign_of_its_gaps():
    """The file stays as it is, for good. Its direction needed no control."""
    path = Path(__file__).parents[1] / "session" / "version_2_compare.json"
    data = sw.datasets.penguins().replace({"sex": {"female": "after", "male": "before"}})
    session = sw.load(path, data)
    assert json.loads(path.read_text())["version"] == 2
    assert [each.origin for each in session.subgroups] == ["search"]
    assert session.to_frame()[["arm"]].to_numpy().tolist() == [["before"]]
    assert session.to_frame()["difference"].item() > 0


def test_columns_that_the_target_is_computed_from_are_not_adjusted_for(written):
    data = clinic(0, lambda _: 0.5)
    before = np.random.default_rng(1).normal(70, 10, len(data))
    session = written(data.assign(before=before.round(2), after=(before + data.y).round(2)))
    assert any("'before' and 'after': the target is computed" in note for note in session.notes)
    assert session.to_frame()["gap"]["A"] == pytest.approx(1.5, abs=0.2)
