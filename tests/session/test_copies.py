import copy
import pickle

import joblib
import pandas as pd
import pytest

import syflow_widgets as sw

every_way = pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["deepcopy", "pickle"]
)


@every_way
def test_a_copy_has_the_results_and_the_history_and_goes_its_own_way(discover, clinic, copied):
    session = discover(clinic, "cost")
    session.lock("A", "bmi")
    other = copied(session)
    assert other.subgroups == session.subgroups
    pd.testing.assert_frame_equal(other.to_frame(), session.to_frame())
    pd.testing.assert_frame_equal(other.subgroups[0].history, session.subgroups[0].history)

    other.undo()
    other.find()
    assert [(each.label, each.locked) for each in other.subgroups] == [("A", {}), ("B", {})]
    assert [each.locked for each in session.subgroups] == [{"bmi": "both"}]


@every_way
@pytest.mark.parametrize(
    ("target", "method"), [("cost", "syflow"), ("cost", "mdl"), (["cost", "age"], "mdl")]
)
def test_a_subgroup_is_whole_on_its_own(discover, clinic, copied, target, method):
    (found,) = discover(clinic, target, method=method).subgroups
    other = copied(found)
    assert (other, hash(other)) == (found, hash(found))
    assert other.mask.equals(found.mask)
    assert other.contributions().equals(found.contributions())
    with pytest.raises(TypeError):
        other.locked["bmi"] = "both"


@every_way
def test_a_copy_waits_for_the_search_and_leaves_the_explorer_behind(clinic, copied):
    explorer = sw.explore(clinic, "cost", n_rules=1)
    assert len(copied(explorer.session).subgroups) == 1
    explorer.close()


def test_joblib_returns_sessions_from_other_processes(discover, clinic):
    job = joblib.delayed(sw.discover)(clinic, "cost", n_rules=1, progress=False)
    (session,) = joblib.Parallel(n_jobs=2)([job])
    assert session.subgroups == discover(clinic, "cost").subgroups
