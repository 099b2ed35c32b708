"""What is replayed is what happened."""

import numpy as np
import pytest

import syflow_widgets as sw
from benchmarks.yardstick import jaccard, stage_rule
from syflow_widgets.search.moves import Cause, Move, reason

TABLES = {
    "penguins": (sw.datasets.penguins, "body_mass_g"),
    "diabetes": (sw.datasets.diabetes, "progression"),
    "breast cancer": (sw.datasets.breast_cancer, "mean_radius"),
}


@pytest.fixture(scope="module")
def found():
    """Three rules of each real table, each with its table."""
    tables = [(load(), target) for load, target in TABLES.values()]
    return [(s, data) for data, y in tables for s in sw.discover(data, y, progress=False).subgroups]


def test_steps_rise_through_the_annealing_and_then_the_finish(found):
    for subgroup, _ in found:
        steps = subgroup.history.drop_duplicates(["step", "stage"])
        assert (np.diff(steps.step) > 0).all()
        assert steps.stage.is_monotonic_increasing
        assert steps.stage.unique().tolist() == ["annealing", "finish"]


def test_the_history_ends_on_exactly_the_rule(found):
    for subgroup, _ in found:
        history = subgroup.history
        assert stage_rule(history, "finish") == subgroup.rule
        last = history[history.step == history.step.max()].set_index("feature")
        for each in subgroup.rule.conditions:
            if isinstance(each, sw.Interval):
                bounds = [np.nan if x is None else x for x in (each.lower, each.upper)]
                assert last.loc[each.feature, ["lower", "upper"]].tolist() == pytest.approx(
                    bounds, nan_ok=True
                )


def test_the_annealing_ends_near_the_rule(found):
    alike = [jaccard(s.mask, stage_rule(s.history, "annealing").mask(data)) for s, data in found]
    assert np.median(alike) > 0.9
    assert np.mean(np.less(alike, 0.5)) < 0.15


def test_with_no_finish_the_rule_is_the_last_annealed_frame(discover, clinic):
    (subgroup,) = discover(clinic, "cost", schedule=sw.Schedule(finish=False)).subgroups
    assert set(subgroup.history.stage) == {"annealing"}
    assert stage_rule(subgroup.history, "annealing") == subgroup.rule


def test_it_is_the_gradients_that_add_conditions(discover):
    data, rule = sw.datasets.planted(n_rows=5000, n_features=10, seed=3)
    learned, frozen = (
        discover(data, "y", schedule=sw.Schedule(finish=False, **rate)).subgroups[0]
        for rate in ({}, {"rule_learning_rate": 0})
    )
    assert set(learned.rule.features) == set(rule.features)
    # Soft bounds settle a little inside a sharp edge, so the rule is pure but not yet whole.
    truth = rule.mask(data).to_numpy()
    assert truth[learned.mask].mean() > 0.95
    assert learned.mask[truth].mean() > 0.75
    assert truth[frozen.mask].mean() < 0.5


def test_each_later_move_says_what_it_changed(found):
    told = set()
    for subgroup, _ in found:
        first, *later = (each for each in subgroup._trace.frames if each.rule)
        assert first.reason.startswith(("Made the soft bounds sharp", "Kept the start"))
        for before, frame in zip([first, *later], later, strict=False):
            changed = set(before.rule.conditions) ^ set(frame.rule.conditions)
            assert changed
            assert all(str(each.feature) in frame.reason for each in changed)
            told.add(frame.reason.rpartition(", ")[2])
    assert len(told) >= 3


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("a < 2 and b == 'x' and c > 0", "Added a condition on c"),
        ("a < 2 and c > 0", "Dropped the condition on b; added a condition on c"),
        ("1 < a < 2 and b == 'x'", "Added a bound on a"),
        ("a < 3 and b in ['x', 'y']", "Moved a bound of a; changed the levels of b"),
        ("(a < 2 or a.isna()) and b == 'x'", "Let in missing values of a"),
    ],
)
def test_a_move_in_words(after, expected):
    move = Move(sw.Rule.parse(after), Cause.SCORE)
    sentence = reason(sw.Rule.parse("a < 2 and b == 'x'"), move)
    assert sentence == f"{expected}, since that scores higher."
