import numpy as np
import pytest

from benchmarks import modest


@pytest.mark.parametrize("objective", ["distribution", "mean"])
@pytest.mark.parametrize("has_covered_rows", [False, True])
def test_prefix_sums_score_every_move_as_summing_its_rows_does(
    pose, clinic, has_covered_rows, objective
):
    covered = ((clinic.age > 55).to_numpy(),) * has_covered_rows
    _, search = pose(clinic, "cost", covered, objective=objective)
    random, box, longest = np.random.default_rng(0), {}, 0
    for _ in range(6):
        moves = search.moves(box)
        for move in random.choice(len(moves.scores), 60):
            promised, changed = moves.take(move)
            # A range that wraps is no move unless both of its ends add to the rule.
            if moves.first[move] <= moves.stop[move] or promised > -np.inf:
                assert promised == pytest.approx(search.score(changed), abs=1e-9)
        box = moves.take(random.choice(np.argsort(-moves.scores)[:150])).box
        longest = max(longest, len(box))
    assert longest > 1


def test_a_level_pays_for_the_levels_that_it_names_and_not_for_all(pose, clinic):
    shops = np.random.default_rng(0).integers(200, size=len(clinic))
    problem, _ = pose(clinic.assign(shop=[f"shop {n}" for n in shops]), "cost")
    shop = problem.table.position("shop")
    penalty = problem.penalty_on(len(problem.rows))
    one, half = (penalty.of_box({shop: np.arange(200) < count}) for count in (1, 100))
    assert one == pytest.approx(np.log(2 * 7 * 200))
    assert half > 130


def test_a_quick_sweep_scores_fewer_moves_and_finds_the_same_best(pose):
    data = modest.shifted(0, 0.5, n_rows=6_000, width=0.43).data
    _, search = pose(data, "y")
    for box in ({}, search.climb({}, lambda: None)[1].box):
        thorough, quick = (search.moves(box, is_quick=each) for each in (False, True))
        assert np.isfinite(quick.scores).sum() < 0.7 * np.isfinite(thorough.scores).sum()
        assert quick.scores.argmax() == thorough.scores.argmax()
