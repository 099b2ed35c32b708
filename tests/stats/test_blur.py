import numpy as np
import pytest

from syflow_widgets.search.options import Options
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request
from syflow_widgets.search.study import Study
from syflow_widgets.table import read_table


@pytest.fixture(scope="module")
def problem(clinic):
    study = Study(read_table(clinic.head(800), "cost"), holdout=0, seed=0)
    return Problem(Request(study, Options(direction="high"), dict.fromkeys(range(6), "both")))


def test_each_copy_keeps_every_slot_as_full_and_moves_rows_only_a_little(problem):
    exact = problem.sample.slots
    copies = problem.soft_sample.slots.reshape(len(exact), -1, 800).astype(int)
    assert (np.sort(copies) == np.sort(exact)[:, None]).all()
    assert (copies[:, 0] == exact).all()
    bmi = problem.table.position("bmi")
    assert 0.5 < np.abs(copies[bmi, -1] - exact[bmi]).mean() < 2


def test_levels_and_gaps_stay_put_so_their_rules_score_the_same(problem):
    smoker, pressure = map(problem.table.position, ("smoker", "pressure"))
    is_gap = np.arange(problem.grid.widths[pressure]) == problem.grid.widths[pressure] - 1
    exact, soft = map(problem.sweeper, (problem.sample, problem.soft_sample))
    assert (
        soft.sample.passes(pressure, is_gap).reshape(-1, 800)
        == exact.sample.passes(pressure, is_gap)
    ).all()
    box = {smoker: np.array([False, True])}
    assert soft.score(box) == pytest.approx(exact.score(box))
    assert exact.score(box) > 0
