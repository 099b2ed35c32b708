"""A question that is asked on the page is the one that its call asks."""

import ast

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw


@pytest.fixture
def table(data):
    random = np.random.default_rng(1)
    return data.assign(
        arm=random.choice(["drug", "placebo"], len(data)),
        month=random.choice(["May", "June"], len(data)),
        years=random.uniform(1, 3, len(data)),
        died=random.random(len(data)) < 0.7,
        price=[f"${x:,.2f}" for x in 5000 * random.random(len(data))],
    )


@pytest.mark.parametrize(
    "options",
    [
        {"target": "price"},
        {"given": ["age", "city"]},
        {"compare": "arm", "control": "drug"},
        {"change": "month", "aggregate": "sum"},
        {"slope": "dose", "ignore": ["age"]},
        {"target": "city", "direction": "high", "positive": "Ely"},
        {"exposure": "years"},
        {"event": "died", "given": ["age"]},
    ],
    ids=str,
)
def test_it_is_the_calls_question_and_can_be_undone(table, explore, click, results, options):
    explorer, options = explore(table), {"target": "y"} | options
    question = {name: x if isinstance(x, list) else [x] for name, x in options.items()}
    assert click(explorer, name="ask", question=results(explorer)["asked"] | question) is None
    assert results(explorer)["asked"].items() >= question.items()
    direct = sw.discover(table, **options)
    pd.testing.assert_frame_equal(explorer.session.to_frame(), direct.to_frame())
    assert explorer.session.to_code("table") == direct.to_code("table")
    explorer.session.undo()
    assert results(explorer)["asked"]["target"] == ["y"]
    assert (explorer.session.subgroups, explorer._table["target"]["kind"]) == ((), "single")


def test_export_gives_the_call_that_asks_the_same(data, explore, click, exports):
    explorer = explore(data, given="grade", max_conditions=2)
    click(explorer, name="adjust", feature="age")
    variables = {"data": data}
    exec(
        exports(explorer)["question"]["text"].replace("sw.explore", "again = sw.discover"),
        variables,
    )
    explorer.session.find(3)
    assert variables["again"].to_frame()["difference"].tolist() == pytest.approx(
        explorer.session.to_frame()["difference"].tolist()
    )


@pytest.fixture
def asked_again(exports):
    """Runs the cell of Export's "The question", and returns its text and its session."""
    explorers = []

    def asked_again(explorer, **variables):
        *statements, last = ast.parse(text := exports(explorer)["question"]["text"]).body
        exec(ast.unparse(statements), variables)
        explorers.append(eval(ast.unparse(last), variables))
        return text, explorers[-1].session

    yield asked_again
    for explorer in explorers:
        explorer.close()


@pytest.mark.parametrize("options", [{}, {"features": ["age", "dose", 7]}, {"ignore": "city"}])
def test_the_question_carries_drops_and_n_rules(data, explore, asked_again, options):
    explorer = explore(data, n_rules=1, **options)
    explorer.session.drop("age")
    explorer.session.drop(7)
    text, session = asked_again(explorer, data=data)
    assert "n_rules=1," in text
    assert [each.rule.features for each in session.subgroups] == [("dose",)]


def test_the_question_asks_for_as_many_rules_as_were_sought(data, explore, exports):
    explorer = explore(data, "city == 'Ely'", n_rules=1)
    explorer.session.find()
    assert "n_rules=2," in exports(explorer)["question"]["text"]
    assert "n_rules=9," in exports(explore(data, n_rules=9, features="grade"))["question"]["text"]
    assert "n_rules" not in exports(explore(data, n_rules=None, method="mdl"))["question"]["text"]


def test_the_question_still_adjusts_a_treatment_for_a_dropped_feature(table, explore, asked_again):
    is_treated = np.random.default_rng(2).random(len(table)) < table.age / 110
    table = table.assign(
        arm=is_treated, y=table.y + table.age / 20 + is_treated * (table.dose > 0.5)
    )
    table = table[["age", "dose", "arm", "y"]]
    explorer = explore(table, compare="arm")
    explorer.session.drop("age")
    explorer.session.find()
    _, session = asked_again(explorer, table=table, data=table)
    assert session.dropped == ("age",)
    assert session.to_frame()["gap"].iloc[0] == explorer.session.to_frame()["gap"].iloc[0]


def test_settings_follow_the_form_when_their_column_changes(table, explore, click, results):
    table = table.assign(billed=table.month[::-1].to_numpy())
    explorer = explore(table, change="month", control="June", aggregate="sum")
    question = results(explorer)["asked"] | {"change": ["billed"]}
    assert click(explorer, name="ask", question=question) is None
    assert results(explorer)["asked"] == question
    assert click(explorer, name="ask", question=question | {"change": []}) is None
    assert "control" not in results(explorer)["asked"]


def test_a_new_question_seeks_as_many_rules_as_the_call_did(data, explore, click):
    explorer = explore(data, n_rules=1)
    assert click(explorer, name="ask", question={"target": ["y"], "ignore": ["city"]}) is None
    assert len(explorer.session.subgroups) == 1


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, lambda x: (x.a, x.b)])
def test_given_values_stay_when_the_question_changes(data, explore, click, results, form):
    values = pd.DataFrame(np.random.default_rng(2).random((len(data), 2)), columns=["a", "b"])
    explorer = explore(data, given=form(values))
    explorer.session.adjust("grade")
    question = results(explorer)["asked"]
    assert click(explorer, name="ask", question=question | {"target": ["dose"]}) is None
    assert results(explorer)["asked"]["given"] == question["given"]
    given = explorer.session._runner.split.table.target.inputs["given"]
    assert given.values[:, :2] == pytest.approx(values.to_numpy())


def test_with_no_target_it_opens_on_the_columns(table):
    explorer, replies = sw.explore(table, n_rules=1, given="age"), []
    explorer.send = replies.append
    table["y"] = 0.0  # Its own copy is not touched.

    def query(**query):
        explorer._handle_custom_msg({"type": "query", "id": "", "query": query}, [])
        return replies[-1]

    with pytest.raises(ValueError, match="Choose a target"):
        _ = explorer.session
    columns = {each["name"]: each for each in query(name="columns")["answer"]["columns"]}
    assert [columns[x]["kind"] for x in ("price", "seen", "city")] == ["number", "date", "levels"]
    refused = query(name="open", question={"target": ["y"], "exposure": ["city"]}, work=None)
    assert refused["problem"].startswith("“For each”")
    assert query(name="open", question={"target": ["y"]}, work=None)["problem"] is None
    assert set(explorer.session.subgroups[0].rule.features) == {"age", "dose"}
    assert "    table,\n" in explorer.session.to_code()
    assert "given" not in explorer.session.to_code()
    explorer.close()


@pytest.mark.parametrize("as_values", [False, True])
def test_a_range_of_the_target_gets_the_rule_for_its_rows(data, explore, click, as_values):
    data = data.assign(y=data.y.mask(data.index < 10))
    explorer = explore(data, target=data.y + 1e-9 if as_values else "y")
    edges = explorer._table["target"]["linear"]["edges"]
    first = int(np.searchsorted(edges, 1.5))
    assert click(explorer, name="bars", first=first, last=len(edges) - 2, isLog=False) is None
    assert (explorer.session.subgroups[0].mask == (data.y > 1.5))[10:].mean() > 0.99
    assert set(explorer.session.subgroups[0].rule.features) == {"age", "dose"}
    assert any("Left out 10 of" in note for note in explorer.session.notes)


@pytest.mark.parametrize("target", ["age", "seen", "stay", "grade", "city", 7])
def test_the_bars_that_are_picked_are_the_rows_that_are_asked_about(
    data, explore, click, tmp_path, target
):
    explorer = explore(data, target=target)
    counts = explorer._table["target"]["linear"]["counts"]
    assert click(explorer, name="bars", first=1, last=2, isLog=False) is None
    session = explorer.session
    assert explorer._table["target"]["linear"]["counts"][1] == sum(counts[1:3])
    assert not any(target in each.rule.features for each in session.subgroups)
    session.save(tmp_path / "s.json")
    pd.testing.assert_frame_equal(sw.load(tmp_path / "s.json", data).to_frame(), session.to_frame())
    variables = {"data": data}
    exec(session.to_code("data"), variables)
    assert variables["session"].to_frame()["size"].tolist() == session.to_frame()["size"].tolist()


def test_a_class_is_asked_about_on_the_same_chart(data, explore, click, results):
    explorer = explore(data.assign(y=np.where(data.age < 30, "young", data.grade.astype(str))))
    bar = explorer._table["target"]["linear"]["labels"].index("young")
    click(explorer, name="bars", first=bar, last=bar, isLog=False)
    assert str(explorer.session.subgroups[0].rule) == "age < 30"
    assert results(explorer)["options"]["positive"] == "young"


def test_the_rules_of_a_new_question_get_their_verdicts(data, explore, click):
    explorer = explore(data, "city == 'Ely'", "dose < 0.1", n_rules=1)
    for target in "dose", "y":
        click(explorer, name="ask", question={"target": [target]})
        written, *found = explorer.session.subgroups
        assert (written.label, written.origin) == ("A", "written")
        assert None not in [each.supported for each in found]
    assert found[0].supported


def test_a_reserve_stays_unseen_and_stays_spent(data, explore, click, tmp_path):
    explorer = explore(data, "dose >= 0", reserve=0.3)
    shown = explorer.session.mask
    explorer.session.confirm()
    assert click(explorer, name="ask", question={"target": ["age"]}) is None
    assert explorer.session.subgroups[0].mask.equals(shown)
    explorer.session.save(tmp_path / "s.json")
    for session in explorer.session, sw.load(tmp_path / "s.json", data):
        with pytest.raises(ValueError, match="reserve"):
            session.confirm()


def test_work_comes_back_with_its_question_and_only_the_options_that_were_changed(
    data, explore, click, exports
):
    earlier = explore(data)
    click(earlier, name="ask", question={"target": ["dose"], "given": ["age"]})
    earlier.session.configure(max_conditions=2)
    work = exports(earlier)["work"]
    explorer = explore(data, gamma=0.3)
    recall = {name: work[name] for name in ("options", "question")}
    assert click(explorer, name="recall", session=work["session"], **recall) is None
    code = earlier.session.to_code("data").replace("    max_c", "    gamma=0.3,\n    max_c")
    assert explorer.session.to_code("data") == code


def test_a_cell_that_runs_again_pauses_the_search_that_was_asked_on_its_page(table, monkeypatch):
    def run_cell(number):
        request = {"msg_id": f"run {number}", "metadata": {"cellId": "asked on the page"}}
        monkeypatch.setattr("syflow_widgets.widgets.origin.request", lambda: request)
        return sw.explore(table, n_rules=1, schedule=sw.Schedule(steps=200_000))

    first = run_cell(1)
    query = {"name": "open", "question": {"target": ["y"]}, "work": None}
    first._handle_custom_msg({"type": "query", "id": "", "query": query}, [])
    assert ", paused" not in repr(first.session)
    second = run_cell(2)
    shown = repr(first.session)
    first.session.stop()
    first.close()
    second.close()
    assert ", paused" in shown
