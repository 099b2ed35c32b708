import gc
import threading
import weakref

import pytest

import syflow_widgets as sw
from syflow_widgets.search import syflow
from syflow_widgets.session import commands, runner

ENDLESS = sw.Schedule(steps=10**9)


@pytest.fixture
def session(discover, clinic):
    with discover(clinic, "cost", n_rules=0, rules=["age < 20"]) as opened:
        yield opened


def search_until_stopped(session, command):
    session.configure(schedule=ENDLESS)
    annealing, queue = threading.Event(), session._runner
    queue.subscribe(lambda: getattr(queue.snapshot().activity, "frame", None) and annealing.set())
    queue.submit(command)
    assert annealing.wait(120)


def on_second_search(monkeypatch, action):
    real, calls = syflow.search, []

    def search(request, monitor):
        calls.append(request)
        if len(calls) == 2:
            action()
        return real(request, monitor)

    monkeypatch.setattr(syflow, "search", search)


def test_reading_waits_for_the_queue_in_order(session):
    for command in commands.Find(1), commands.Remove("A"), commands.Like("B"):
        session._runner.submit(command)
    assert [(s.label, s.liked) for s in session.subgroups] == [("B", True)]


def test_stop_passes_the_queue_and_ends_only_searches(session):
    search_until_stopped(session, commands.Rerun("A"))
    session._runner.submit(commands.Find(1))
    session._runner.submit(commands.Lock("A", "age"))
    session.stop()
    assert [(s.label, s.locked) for s in session.subgroups] == [("A", {"age": "both"})]


@pytest.mark.parametrize("command", [commands.Drop, commands.Adjust])
def test_a_feature_stays_out_when_its_search_is_stopped(session, command):
    session.edit("A", "age >= 50 and bmi < 30")
    search_until_stopped(session, command("age"))
    session.stop()
    assert [str(each.rule) for each in session.subgroups] == ["bmi < 30"]
    assert session.dropped == ("age",)
    assert "Rule A has only lost its condition" in session.notes[-1]
    session.undo()
    assert session.dropped == ()


def test_a_paused_search_goes_on_to_the_same_rule_once_it_is_waited_for(session):
    session.find()
    expected = session.subgroups[-1].rule
    session.undo()
    session._runner.submit(commands.Find(1))
    session._runner.pause()
    assert ", paused" in repr(session)
    assert session.subgroups[-1].rule == expected


def test_stop_keeps_the_finished_rules_as_one_step(session, monkeypatch):
    on_second_search(monkeypatch, session.stop)
    session.find(3)
    assert len(session.subgroups) == 2
    session.undo()
    assert len(session.subgroups) == 1


def test_a_failure_takes_back_the_whole_command_and_is_raised_once(session, monkeypatch):
    on_second_search(monkeypatch, lambda: 1 / 0)
    session._runner.submit(commands.Find(3))
    with pytest.raises(ZeroDivisionError):
        session.wait()
    assert session._runner.snapshot().error == "division by zero"
    assert len(session.subgroups) == 1


def test_a_refused_click_does_not_break_the_next_cell(session):
    session._runner.submit(commands.Remove("Z"))
    session.wait()
    assert "no rule 'Z'" in session._runner.snapshot().error


def test_an_interrupt_acts_as_stop(session):
    def interrupt():
        raise KeyboardInterrupt

    search_until_stopped(session, commands.Find(1))
    with pytest.raises(KeyboardInterrupt):
        session._runner.wait(interrupt)
    assert session._runner.snapshot().stopped
    assert len(session.subgroups) == 1


def test_an_observer_reads_without_waiting(session):
    search_until_stopped(session, commands.Find(1))
    with runner.observing():
        assert len(session.subgroups) == 1
    assert session._runner.snapshot().busy


def test_a_closed_session_can_be_read_and_takes_no_commands(session):
    search_until_stopped(session, commands.Find(1))
    session.close()
    assert len(session.subgroups) == 1
    with pytest.raises(ValueError, match="closed"):
        session.find()


def test_closing_frees_the_thread_the_history_and_what_searches_built(session):
    search_until_stopped(session, commands.Find(1))
    queue = session._runner
    first = queue.snapshot().timeline.states[0]
    built = [
        weakref.ref(x) for x in (first, first.mask(first.entries[0].rule), queue.split.discretizer)
    ]
    del first
    session.close()
    gc.collect()
    assert not queue._worker.is_alive()
    assert [each() is None for each in built] == [True] * 3
    assert session.subgroups[0].mask.sum() == session.subgroups[0].size


def test_a_forgotten_session_frees_its_thread_and_its_table(discover, clinic):
    session = discover(clinic, "cost")
    table = weakref.ref(session._runner.split.table)
    session._runner._worker.join(60)
    del session
    gc.collect()
    assert table() is None
