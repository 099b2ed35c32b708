"""The explorer as Python sees it."""

import gc
import threading
import weakref
from threading import Event, Semaphore

import ipywidgets
import pytest
import traitlets

import syflow_widgets as sw
from syflow_widgets.widgets.publisher import Throttle

PATIENCE_SECONDS = 60


def test_the_selection_always_names_a_rule(data, explore):
    explorer = explore(data, "age > 50", "dose < 0.5")
    seen = []
    explorer.observe(lambda change: seen.append(change.new), "selected")
    explorer.selected = "B"
    with pytest.raises(ValueError, match="no rule 'Z'"):
        explorer.selected = "Z"
    explorer.session.remove("B")
    explorer.session.remove("A")
    assert seen == ["B", "A", None]


def test_a_click_on_a_rule_that_has_just_gone_changes_nothing(data, explore):
    explorer = explore(data, "age > 50", "dose < 0.5")
    explorer.set_state({"selected": "B"})
    explorer.set_state({"selected": "Z"})
    assert explorer.selected == "B"


def test_find_more_selects_the_rule_that_it_brings(data, explore, click):
    explorer = explore(data, "city == 'Ely'")
    click(explorer, name="find")
    assert explorer.selected == "B"


def test_an_observer_can_read_the_session_but_cannot_fail_its_command(data, explore):
    explorer, seen = explore(data), []

    def observer(_):
        seen.append(len(explorer.session.subgroups))
        raise RuntimeError("A mistake in the user's observer.")

    explorer.observe(observer, "selected")
    explorer.session.add("age > 50")
    assert seen == [1]
    assert len(explorer.session.subgroups) == 1


def test_a_click_reaches_a_column_whose_name_is_not_text(data, explore, click):
    explorer = explore(data)
    click(explorer, name="drop", feature="7")
    assert explorer.session.dropped == (7,)
    assert explorer._status["settled"] == [{"id": "click", "problem": None, "shortfall": None}]


def test_a_click_on_a_closed_session_is_answered(data, explore, click):
    explorer = explore(data)
    explorer.session.close()
    click(explorer, name="find")
    assert explorer._status["closed"]
    assert [outcome["id"] for outcome in explorer._status["settled"]] == ["click"]


def test_a_host_with_no_widgets_gets_the_rules_as_text(data, explore):
    bundle, _ = explore(data, "age >= 60 and dose < 0.5", "city == 'Ely'")._repr_mimebundle_()
    assert "A  age >= 60 and dose < 0.5" in bundle["text/plain"]
    assert 'B  city == "Ely"' in bundle["text/plain"]


def test_the_plain_table_keeps_markup_as_text(data, explore):
    explorer = explore(data.rename(columns={"age": "<b>age"}), "`<b>age` > 50")
    table = explorer._repr_mimebundle_()[0]["text/html"]
    assert "`&lt;b&gt;age` &gt; 50</td>" in table
    assert "<b>" not in table


def test_parts_follow_their_explorer_and_a_link(data, explore, results):
    explorer = explore(data, "age > 50")
    rules, density = explorer.part("rules"), explorer.part("density", "conditions")
    label = ipywidgets.Label()
    traitlets.dlink((explorer, "selected"), (label, "value"))
    explorer.session.add("dose < 0.5")
    rules.set_state({"selected": "B"})

    assert (explorer.selected, density.selected, label.value) == ("B", "B", "B")
    assert results(explorer)["revision"] == density._results["revision"]
    with pytest.raises(ValueError, match="'overlaps'"):
        explorer.part("upset")


def test_a_closed_explorer_frees_its_session_and_threads(data):
    explorer = sw.explore(data, "y", n_rules=1)
    explorer.session.wait()
    table = weakref.ref(explorer.session._runner.split.table)
    explorer.session.close()
    explorer.close()
    del explorer
    for _ in range(3):  # The worker may start the publisher, and that the exporter.
        for thread in threading.enumerate():
            if thread.name in ("syflow-worker", "syflow-publisher"):
                thread.join(PATIENCE_SECONDS)
    gc.collect()
    assert table() is None


def test_a_table_in_place_of_a_session_is_refused(data):
    with pytest.raises(TypeError, match=r"explore\(data, target\)"):
        sw.Explorer(data)


def test_requests_during_a_run_share_one_more_run():
    runs, gate = Semaphore(0), Event()

    def task():
        runs.release()
        gate.wait(PATIENCE_SECONDS)

    throttle = Throttle(task, seconds_apart=0)
    throttle.request()
    assert runs.acquire(timeout=PATIENCE_SECONDS)
    for _ in range(100):
        throttle.request()
    gate.set()
    assert runs.acquire(timeout=PATIENCE_SECONDS)
    assert not runs.acquire(timeout=0.1)
