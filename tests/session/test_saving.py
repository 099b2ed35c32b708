import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw

VERSION_1 = Path(__file__).with_name("version_1.json")


@pytest.fixture(scope="module")
def steered(clinic):
    session = sw.discover(clinic, "cost", n_rules=3, seed=5, ignore="weight", progress=False)
    session.lock("A", "bmi", "lower")
    session.like("B")
    session.dislike("C")
    session.drop("region")
    session.configure(gamma=np.float64(0.8), seed=6, schedule=sw.Schedule(steps=40))
    session.add("pressure > 150 or pressure.isna()")
    return session


@pytest.fixture
def saved(steered, tmp_path):
    steered.save(tmp_path / "session.json")
    return tmp_path / "session.json"


def test_a_loaded_session_is_the_saved_one_and_goes_on_alike(steered, saved, clinic):
    loaded = sw.load(saved, clinic.iloc[:, ::-1])
    assert (loaded.subgroups, loaded.dropped) == (steered.subgroups, ("region",))
    assert loaded.notes == steered.notes
    loaded = sw.load(str(saved), clinic)
    for session in loaded, steered:
        session.find()
    assert loaded.subgroups == steered.subgroups
    steered.undo()


def test_on_other_rows_it_evaluates_again_and_says_so(steered, saved, clinic):
    loaded = sw.load(saved, clinic[:1000])
    assert [s.size for s in loaded.subgroups] == [s.mask[:1000].sum() for s in steered.subgroups]
    assert "evaluated again" in loaded.notes[0]
    assert "search" not in {s.origin for s in loaded.subgroups}
    with pytest.raises(KeyError, match="bmi"):
        sw.load(saved, clinic.drop(columns="bmi"))


def test_a_target_that_was_no_column_is_asked_for(discover, clinic, tmp_path):
    data, target = clinic.drop(columns="cost"), clinic.cost.to_numpy()
    session = discover(data, target)
    session.save(tmp_path / "s.json")
    with pytest.raises(ValueError, match="target="):
        sw.load(tmp_path / "s.json", data)
    assert sw.load(tmp_path / "s.json", data, target=target).subgroups == session.subgroups


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"cells": []}', "not a session"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade"),
        (lambda text: text.replace('"rules"', '"rulez"'), "damaged"),
        (lambda text: text.replace('"lower"\n', '"left"\n'), "damaged"),
        (lambda text: text + " " * 50_000_000, "limit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, clinic, spoil, message):
    saved.write_text(spoil(saved.read_text()))
    with pytest.raises(ValueError, match=message):
        sw.load(saved, clinic)


def test_a_failed_save_leaves_the_old_file(steered, saved, monkeypatch):
    def full_disk(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError("full")

    before = saved.read_bytes()
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="full"):
        steered.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_a_version_1_file_opens_whole():
    """The file stays as it is, for good."""
    session = sw.load(VERSION_1, sw.datasets.penguins())
    assert json.loads(VERSION_1.read_text())["version"] == 1
    assert [(s.label, str(s.rule), s.size, s.origin) for s in session.subgroups] == [
        ("A", 'sex == "male" and species == "Gentoo"', 61, "search"),
        (
            "C",
            "(bill_length_mm < 36.5 or bill_length_mm.isna()) "
            'and species in ["Adelie", "Chinstrap"]',
            33,
            "written",
        ),
    ]
    first, second = session.subgroups
    assert (first.locked, second.liked, session.dropped) == ({"sex": "both"}, True, ("year",))
    assert not any("evaluated again" in note for note in session.notes)
    state = session._runner.snapshot().state
    assert (state.options.gamma, state.disliked) == (0.6, (sw.Rule.parse("island == 'Dream'"),))
    assert np.flatnonzero(session._runner.study.held_out)[:6].tolist() == [1, 6, 11, 13, 19, 20]


def rebuilt(session, **variables):
    exec(session.to_code(), variables)
    return variables["session"]


def essence(session):
    state = session._runner.snapshot().state
    rules = [(s.rule, s.size, s.p_value, s.locked, s.liked) for s in session.subgroups]
    return rules, session.dropped, state.disliked, state.options


def test_the_code_brings_back_the_session_with_no_search(steered, clinic, monkeypatch):
    monkeypatch.delattr("syflow_widgets.syflow.search")
    assert essence(rebuilt(steered, df=clinic)) == essence(steered)


@pytest.mark.parametrize("name", ["a'); import os #", 'x"\n`y', 7, ("two", "levels"), "µg <b>"])
def test_odd_names_and_levels_stay_text_in_code_and_files(discover, clinic, tmp_path, name):
    levels = clinic.smoker.map({"yes": "'''\"\\", "no": "\n#"})
    data = pd.DataFrame({name: levels, 1.5: clinic.age, 0: clinic.cost})
    session = discover(data, 0, ignore=[1.5])
    session.lock(0, name)
    session.save(tmp_path / "s.json")
    assert essence(rebuilt(session, df=data)) == essence(session)
    assert essence(sw.load(tmp_path / "s.json", data)) == essence(session)
