"""No click loses work, and none goes unanswered."""

import pytest

import syflow_widgets as sw


def rules_of(explorer):
    return {each.label: str(each.rule) for each in explorer.session.subgroups}


@pytest.mark.parametrize(
    "command",
    [
        {"name": "add", "rule": "dose < 0.5 and age ≥ 60"},
        {"name": "combine", "first": "A", "second": "B"},
    ],
)
def test_a_click_adds_no_rule_twice(data, explore, click, command):
    explorer = explore(data, "age >= 60", "dose < 0.5")
    assert click(explorer, **command) is None
    assert click(explorer, **command) == "Rule C has these conditions already."
    assert list(rules_of(explorer)) == ["A", "B", "C"]


def test_a_program_may_still_add_a_copy_to_edit(data, explore):
    explorer = explore(data, "age >= 60")
    explorer.session.add("age >= 60")
    explorer.session.edit("B", "age >= 70")
    assert rules_of(explorer) == {"A": "age >= 60", "B": "age >= 70"}


def test_steps_that_were_undone_outlive_a_new_one(data, explore, click, exports):
    explorer = explore(data, "age >= 60")
    for bound in (61, 62, 63):
        explorer.session.edit("A", f"age >= {bound}")
    click(explorer, name="travel", to=1)
    click(explorer, name="drop", feature="city")
    assert (explorer._status["setAside"], explorer._status["canRedo"]) == (2, False)
    assert [step["setAside"] for step in exports(explorer)["history"]] == [0, 0, 1, 1, 0]

    click(explorer, name="travel", to=2)
    explorer.session.redo()
    assert (rules_of(explorer), explorer.session.dropped) == ({"A": "age >= 63"}, ())


def test_a_search_that_finds_nothing_says_so_to_its_click(data, explore, click):
    explorer = explore(data, "city == 'Ely'")
    click(explorer, name="refine", label="A", features=["city"])
    assert "no exception" in explorer._status["settled"][-1]["shortfall"]
    click(explorer, name="restore", feature="city")
    assert explorer._status["settled"][-1]["shortfall"] is None


def test_options_are_read_and_named_as_the_page_writes_them(data, explore, click, exports):
    explorer = explore(data.sample(3000, replace=True, random_state=0, ignore_index=True))
    assert click(explorer, name="configure", changes={"min_size": "1,000"}) is None
    assert exports(explorer)["history"][-1]["title"] == "Set “Smallest subgroup” to 1000"
    for typed in ("4,000", "many", "0"):
        assert click(explorer, name="configure", changes={"min_size": typed}).startswith(
            "“Smallest subgroup” "
        )


@pytest.mark.parametrize(
    ("options", "origin"), [({}, "search"), ({"seed": 1}, "search"), ({"holdout": 0.5}, "steered")]
)
def test_earlier_rules_keep_their_standing_only_on_the_same_split(
    data, explore, click, exports, options, origin
):
    earlier = explore(data, n_rules=1)
    assert exports(earlier)["work"] is None
    earlier.session.add("city == 'Ely'")
    earlier.session.lock("B", "city")
    earlier.session.drop("stay")
    work = exports(earlier)["work"]["session"]

    explorer = explore(data, "dose < 0.1", **options)
    click(explorer, name="recall", session=work)
    first, second = explorer.session.subgroups
    assert (rules_of(explorer), explorer.session.dropped) == (rules_of(earlier), ("stay",))
    assert (first.origin, dict(second.locked)) == (origin, {"city": "both"})
    explorer.session.undo()
    assert rules_of(explorer) == {"A": "dose < 0.1"}


def test_a_notice_lasts_as_long_as_it_is_true(data, explore, click):
    explorer = explore(data, "age >= 60 and dose < 0.5")

    def notices():
        explorer._publisher.publish()
        return explorer._status["standing"]

    explorer.session.lock("A", "dose")
    refusal = {"type": "command", "id": "refused", "command": {"name": "drop", "feature": "dose"}}
    explorer._handle_custom_msg(refusal, [])
    explorer.session.wait()
    click(explorer, name="stop")
    assert (notices(), explorer._status["error"]) == (["refused"], None)
    for turn in range(70):
        click(explorer, name=("lock", "unlock")[turn % 2], label="A", feature="age")
    assert notices() == ["refused"]
    explorer.session.unlock("A", "dose")
    assert notices() == []
    explorer.session.undo()
    assert notices() == []

    explorer.session.lock("A", "age")
    click(explorer, name="rerun", label="A")
    assert notices() == ["click"]
    explorer.session.undo()
    assert notices() == []


def test_a_rerun_that_finds_the_same_rule_says_so(data, explore, click):
    explorer = explore(data, n_rules=1)
    before = rules_of(explorer)
    click(explorer, name="rerun", label="A")
    assert rules_of(explorer) == before
    assert "found rule A again" in explorer._status["settled"][-1]["shortfall"]


def test_an_offer_has_the_bits_that_taking_it_gives(data, explore, results, ask, click):
    explorer = explore(data, "age >= 60", "dose < 0.5", method="mdl")
    offer = ask(explorer, name="overlap", a="A", b="B")["offer"]
    click(explorer, **offer["command"])
    assert results(explorer)["bits"]["saved"] == pytest.approx(offer["saved"])
    assert ask(explorer, name="overlap", a="A", b="B")["offer"] is None


def test_a_disliked_rule_does_not_come_back_through_its_exception(data):
    session = sw.discover(data, "y", n_rules=1, progress=False)
    disliked = session.subgroups[0]
    session.add(disliked.rule & sw.Rule.parse("stay < '9 days'"))
    session.dislike("A")
    session.rerun("B")
    new = session.subgroups[0].mask
    assert (new & disliked.mask).sum() / (new | disliked.mask).sum() < 0.75
