import numpy as np
import pytest

from syflow_widgets.search.options import Options
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request
from syflow_widgets.search.study import Study
from syflow_widgets.table import read_table


@pytest.mark.parametrize("has_covered_rows", [False, True])
def test_prefix_sums_score_every_move_as_counting_its_rows_does(clinic, has_covered_rows):
    study = Study(read_table(clinic, "cost"), holdout=0.25, seed=0)
    covered = ((clinic.age > 55).to_numpy(),) * has_covered_rows
    problem = Problem(Request(study, Options(), dict.fromkeys(range(6), "both"), covered=covered))
    sweeper, random, box = problem.sweeper(problem.sample), np.random.default_rng(0), {}
    for _ in range(6):
        moves = sweeper.moves(box)
        for move in random.choice(len(moves.scores), 60):
            promised, changed = moves.take(move)
            assert promised == pytest.approx(sweeper.score(changed), abs=1e-9)
        box = moves.take(random.choice(np.argsort(-moves.scores)[:150])).box
    assert len(box) > 1
