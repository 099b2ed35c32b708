"""What the page is told about a search: live while it is slow, and replayed when it is quick."""

from dataclasses import replace

import numpy as np
import pytest

import syflow_widgets as sw
from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Frame, SoftCondition
from syflow_widgets.session.searches import Activity
from syflow_widgets.widgets.context import ROWS, ViewContext
from syflow_widgets.widgets.live import Live
from syflow_widgets.widgets.wording import provenance


@pytest.fixture
def search(data, explore):
    """Plays a search to a `Live` on a made-up clock, and returns what it would show."""
    runner = explore(data).session._runner
    split, live = runner.split, Live(ViewContext(runner.split))

    def at(seconds, step, weights=(1,) * 7):
        softs = tuple(
            SoftCondition(j, weight, np.ones(split.discretizer.widths[j]), None, None)
            for j, weight in enumerate(weights)
        )
        density = np.full(split.target_bins.count, 1 / split.target_bins.count)
        frame = Frame(step, 100, 0, 0.1, 0.0, 0.5, density, None, softs)
        activity = Activity("A", Rule(), "annealing", frame, "cpu")
        return live.payload(replace(runner.snapshot(), busy=True, activity=activity), seconds)[
            "live"
        ]

    return at


def test_a_quick_search_is_left_to_the_replay(search):
    assert [search(step / 100, step) for step in range(0, 101, 10)] == [None] * 11


def test_a_slow_search_goes_live_and_stays_live(search):
    assert search(0, 0) is None
    assert search(0.5, 5)["frame"]["step"] == 5
    assert search(0.6, 99)["frame"]["step"] == 99


def test_a_feature_takes_a_row_only_when_it_is_clearly_heavier(search):
    def names(*weights):
        return [row["feature"]["name"] for row in search(1, 1, weights)["rows"]]

    search(0, 0)
    assert names(5, 4, 2, 3, 1) == ["age", "dose", "grade", "city"]
    assert names(3, 4, 2, 5, 2.5) == ["age", "dose", "grade", "city"]
    assert names(3, 4, 2, 5, 9) == ["age", "dose", "grade", "seen"]


def test_a_replay_pulls_the_density_toward_the_subgroup(data, explore, results):
    explorer = explore(data, n_rules=1)
    rule = results(explorer)["rules"][0]
    frames = rule["replay"]["frames"]
    high = np.array(explorer._table["target"]["linear"]["edges"][:-1]) >= 2
    frames = [{**frame, "profile": frame["profile"][: len(high)]} for frame in frames]

    assert [frame["step"] for frame in frames] == sorted(
        set(explorer.session.subgroups[0].history.step)
    )
    first, last = (np.sum(frames[end]["profile"], where=high) for end in (0, -1))
    inside = data.y[explorer.session.subgroups[0].mask].dropna()
    assert first + 0.1 < last == pytest.approx((inside >= 2).mean(), abs=0.05)
    assert sum(frames[-1]["profile"]) == pytest.approx(1, abs=0.01)
    assert len(rule["rows"]) == len(frames[-1]["memberships"]) == ROWS
    assert len(frames[0]["memberships"][0]["values"]) == len(rule["rows"][0]["stops"])


def test_a_search_is_replayed_only_once(data, explore, results):
    explorer = explore(data, n_rules=1)
    replay = results(explorer)["rules"][0]["replay"]
    assert results(sw.Explorer(explorer.session))["rules"][0]["replay"] is None

    explorer._handle_custom_msg({"type": "watched", "replays": [replay["id"]]}, [])
    explorer.session.undo()
    assert results(explorer)["rules"] == []
    explorer.session.redo()
    assert results(explorer)["rules"][0]["replay"] is None


def test_a_locked_condition_stands_still_in_the_replay(data, explore, results):
    explorer = explore(data, "age >= 70 and dose < 0.2")
    explorer.session.lock("A", "age")
    explorer.session.rerun("A")
    replay = results(explorer)["rules"][0]["replay"]
    assert replay["held"] == ["age"]
    assert {
        frame["memberships"][0] for frame in replay["frames"] if frame["stage"] != "finish"
    } == {None}
    assert {
        frame["memberships"][0]["text"] for frame in replay["frames"] if frame["memberships"][0]
    } == {"≥ 70"}


def test_the_caption_says_what_the_finish_did(data, explore):
    trace = explore(data, n_rules=1).session.subgroups[0]._trace
    winner, soft = trace.frames[-1].start, trace.last_annealed
    annealed = Rule.parse("age >= 60 and dose < 0.5")

    def caption(ending, shown=None):
        frames = (soft, replace(soft, rule=Rule.parse(ending))) if ending else (soft,)
        return provenance(replace(trace, annealed=annealed, frames=frames), shown)

    assert caption(None, winner) == "Annealed, with no fine-tuning."
    assert caption(str(annealed)) == "Annealed; fine-tuning changed nothing."
    assert caption("age >= 61 and dose < 0.5") == "Annealed; fine-tuning adjusted age."
    assert caption("age >= 60 and z < 1") == "Annealed; fine-tuning added z and dropped dose."
    assert "not shown" in caption(None, winner + 1)


def test_a_replay_ends_on_exactly_the_rule(data, explore, results):
    for rule in results(explore(data, n_rules=2))["rules"]:
        last = rule["replay"]["frames"][-1]
        gates = [
            row["condition"] and {**row["condition"]["membership"], "weight": None}
            for row in rule["rows"]
        ]
        assert (last["stage"], last["memberships"]) == ("finish", gates)


def test_a_watched_annealing_can_be_fetched_again(data, explore, results, ask):
    explorer = explore(data, n_rules=1)
    rule = results(explorer)["rules"][0]
    explorer._handle_custom_msg({"type": "watched", "replays": [rule["replay"]["id"]]}, [])
    frames = ask(explorer, name="annealing", label="A")["frames"]
    assert frames == rule["replay"]["frames"]
    assert [frame["objective"] for frame in frames] == pytest.approx(rule["objectives"], abs=1e-4)
