"""The work of a cell's earlier run comes back as it was left, as far as the new table allows."""

import threading

import pytest

import syflow_widgets as sw

ENDLESS = sw.Schedule(steps=200_000)


def rules_of(explorer):
    return {each.label: str(each.rule) for each in explorer.session.subgroups}


@pytest.fixture
def recall(click, exports):
    def recall(explorer, earlier):
        work = exports(earlier)["work"]
        parts = {name: work[name] for name in ("session", "undone", "options", "question")}
        assert click(explorer, name="recall", **parts) is None
        return explorer._status["settled"][-1]["shortfall"]

    return recall


def test_an_undone_step_stays_undone_and_can_be_redone(data, explore, recall):
    earlier, explorer = (explore(data, "age >= 60", "dose < 0.5") for _ in range(2))
    earlier.session.edit("A", "age >= 70")
    earlier.session.dislike("A")
    earlier.session.undo()
    recall(explorer, earlier)
    assert rules_of(explorer) == {"A": "age >= 70", "B": "dose < 0.5"}
    explorer.session.redo()
    assert rules_of(explorer) == {"B": "dose < 0.5"}
    explorer.session.undo()
    explorer.session.undo()
    assert rules_of(explorer)["A"] == "age >= 60"


@pytest.mark.parametrize(
    "change", [lambda x: x.iloc[1:], lambda x: x.sort_values("dose"), lambda x: x[x.city != "Ely"]]
)
def test_work_comes_back_on_filtered_or_sorted_rows(data, explore, recall, change):
    earlier, explorer = explore(data, "age >= 60", "city == 'Ely'"), explore(change(data))
    earlier.session.lock("A", "age")
    recall(explorer, earlier)
    assert rules_of(explorer) == rules_of(earlier)
    assert explorer.session.subgroups[0].size == (change(data).age >= 60).sum()


@pytest.mark.parametrize("loss", ["ignored", "deleted", "retyped"])
@pytest.mark.parametrize("is_asked", [False, True])
def test_a_lost_column_costs_only_its_conditions(data, explore, recall, click, loss, is_asked):
    earlier = explore(data, "age >= 60 and dose < 0.5", "dose < 0.1", "city == 'Ely'", "dose > 0.9")
    if is_asked:
        click(earlier, name="ask", question={"target": ["stay"]})
    earlier.session.find()
    earlier.session.lock("A", "dose")
    earlier.session.lock("A", "age")
    earlier.session.dislike("D")
    explorer = {
        "ignored": lambda: explore(data, ignore="dose"),
        "deleted": lambda: explore(data.drop(columns="dose")),
        "retyped": lambda: explore(data.assign(dose=data.city)),
    }[loss]()
    news = recall(explorer, earlier)
    assert "A came back without dose < 0.5" in news
    assert "B is left out" in news
    rules = rules_of(explorer)
    assert (rules["A"], rules["C"], "B" in rules) == ("age >= 60", 'city == "Ely"', False)
    assert dict(explorer.session.subgroups[0].locked) == {"age": "both"}
    assert not any("not the data" in x for x in explorer.session.notes) or loss != "ignored"


@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_search_makes_way_unless_a_cell_waits_for_it(data, explore, exports, is_awaited):
    earlier = explore(data, "age >= 60")
    earlier.session.like("A")
    command = {"name": "recall", "session": exports(earlier)["work"]["session"]}
    explorer = sw.explore(data, "y", schedule=ENDLESS)
    runner, stopped = explorer.session._runner, []

    def bring_back():
        explorer._handle_custom_msg({"type": "command", "id": "", "command": command}, [])
        stopped.append(runner._jobs[0].stop.is_set() if is_awaited else True)

    def while_waiting():
        if not stopped:  # A kernel can hear a click on another thread while a cell runs.
            (thread := threading.Thread(target=bring_back)).start()
            thread.join()
            assert stopped == [False]
            runner.stop()

    if is_awaited:
        runner.wait(while_waiting)
    else:
        bring_back()
    assert rules_of(explorer) == {"A": "age >= 60"}
    explorer.close()


@pytest.mark.parametrize("metadata", [{"cellId": "own"}, {"colab": {"cell_id": "own"}}])
def test_an_explorer_knows_its_cell_in_jupyter_and_in_colab(data, explore, monkeypatch, metadata):
    request = {"msg_id": str(metadata), "metadata": metadata}
    monkeypatch.setattr("syflow_widgets.widgets.origin.request", lambda: request)
    origins = [explore(data)._origin for _ in range(2)]
    assert [(x["cell"], x["position"]) for x in origins] == [("own", 1), ("own", 2)]
