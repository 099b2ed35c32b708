"""The matrix form against the paper's formulas, written out literally, in float64."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks import paper
from syflow_widgets.flows.adam import MOMENTUM, SQUARE_DECAY, Adam
from syflow_widgets.flows.trained import fit_spline
from syflow_widgets.questions.models import Densities
from syflow_widgets.search.syflow.ascent import SoftRules, StatisticsMatrix
from syflow_widgets.search.syflow.devices import as_tensor
from syflow_widgets.search.syflow.soft_rule import Terms
from syflow_widgets.stats.row_statistics import RowStatistics
from tests.syflow.conftest import EACH_MODEL

STARTS, FEATURES = 3, 4


def soft_rules(search, temperature):
    terms = Terms(search.sample, search.limits)
    rules = SoftRules(terms, torch.float64, torch.device("cpu"))
    rules.set_temperature(temperature)
    return terms, rules


@pytest.mark.parametrize("temperature", [0.3, 0.05, 0.015])
def test_membership_and_its_gradient_are_the_papers(pose, temperature):
    random = np.random.default_rng(0)
    _, search = pose(pd.DataFrame(random.random((80, FEATURES + 1))), FEATURES)
    terms, rules = soft_rules(search, temperature)
    x = torch.tensor(terms.ranks[search.sample.bins.T + search.sample.offsets[:-1]])
    lower, upper, a = (
        torch.tensor(random.uniform(*each, (STARTS, FEATURES)), requires_grad=True)
        for each in [(-0.5, -0.1), (0.1, 0.5), (0.1, 1)]
    )
    gains = torch.tensor(random.normal(size=(len(x), STARTS)))

    literal = [
        paper.membership(x, *each, temperature) for each in zip(lower, upper, a, strict=True)
    ]
    s = torch.stack(literal, dim=1)
    by_lower, by_upper = torch.autograd.grad((s * gains).sum(), [lower, upper])

    moved = temperature * (a / a.sum(dim=1, keepdim=True)).log()
    edges = torch.cat([-lower - moved, upper - moved], dim=1).detach().T
    membership = rules.membership(rules.scales(edges))
    torch.testing.assert_close(membership, s, atol=1e-6, rtol=0)
    expected = torch.cat([-by_lower, by_upper], dim=1).T
    torch.testing.assert_close(
        rules.gradient(rules.scales(edges), membership, gains), expected, atol=1e-3, rtol=0
    )


def test_levels_and_gaps_have_the_gradient_of_a_small_step(pose, clinic):
    terms, rules = soft_rules(pose(clinic, "cost")[1], 0.1)
    random = np.random.default_rng(0)
    edges = torch.tensor(terms.deepest[:, None] + random.normal(0.1, 0.1, (len(terms.deepest), 1)))
    membership = rules.membership(rules.scales(edges))
    gains = torch.tensor(random.normal(size=membership.shape))
    stepped = rules.membership(
        rules.scales(edges + 1e-7 * torch.eye(len(edges), dtype=edges.dtype))
    )
    expected = ((stepped - membership) * gains).sum(dim=0) / 1e-7
    gradient = rules.gradient(rules.scales(edges), membership, gains)[:, 0]
    torch.testing.assert_close(gradient, expected, atol=1e-3, rtol=1e-4)


def test_a_cold_soft_rule_is_the_box_that_it_began_as(pose, clinic):
    _, search = pose(clinic, "cost")
    terms, rules = soft_rules(search, 0.002)
    random, box = np.random.default_rng(0), {}
    for _ in range(40):
        moves = search.moves(box)
        box = moves.take(random.choice(np.flatnonzero(moves.scores > -np.inf))).box
        edges = terms.edges_of(box, slack=0.1)
        assert (search.sample.inside(terms.box(edges)) == search.sample.inside(box)).all()
        membership = rules.membership(rules.scales(torch.tensor(edges[:, None])))[:, 0].numpy()
        assert ((membership > 0.5) == search.sample.inside(box)).mean() > 0.999


@pytest.mark.parametrize("objective", ["distribution", "mean"])
@pytest.mark.parametrize("gamma", [0.3, 0.5, 1.0])
def test_the_gradient_points_up_the_score(pose, clinic, objective, gamma):
    noisy = clinic.assign(cost=clinic.cost + np.random.default_rng(0).normal(0, 9, len(clinic)))
    problem, search = pose(noisy, "cost", objective=objective, gamma=gamma)
    sums = search.sums({problem.table.position("smoker"): np.array([False, True])})[None]
    scores = search.objective.score(sums, cost=5.0)
    slopes = (search.objective.score(sums + 1e-4 * np.eye(sums.size), 5.0).net - scores.net) / 1e-4
    gradient = scores.gradient()[0]
    assert slopes @ gradient / np.linalg.norm(slopes) / np.linalg.norm(gradient) > 0.995


def as_tensors(portable):
    return portable.converted(partial(as_tensor, device=torch.device("cpu")))


def best_sums(search):
    moves = search.moves({})
    return 1.0 * np.stack([search.sums(moves.take(j).box) for j in np.argsort(-moves.scores)[:6]])


@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize("combination", EACH_MODEL, ids=str)
def test_torch_scores_as_numpy_does(pose_question, combination, is_later):
    search = pose_question(combination, is_later)
    sums = best_sums(search)
    ours = search.objective.score(sums, 5.0)
    theirs = as_tensors(search.objective).score(torch.tensor(sums), 5.0)
    assert theirs.net.numpy() == pytest.approx(ours.net)
    assert theirs.gradient().numpy() == pytest.approx(ours.gradient())


@pytest.mark.parametrize("has_spline", [False, True])
@pytest.mark.parametrize("combination", EACH_MODEL, ids=str)
def test_each_models_gradient_is_autograds(pose_question, combination, has_spline):
    """With many rows, since the written one leaves out corrections of the order of one row."""
    search = pose_question(combination, False)
    model, sums = (
        search.objective.model,
        1e6 * (best_sums(search) + 0.01 * search.objective.population),
    )
    if has_spline and model.shares is not None:
        spline = fit_spline(search.objective.counts(sums)[0], model.shares)
        model = model.using(Densities(has_small_flows=False, splines=spline))
    sums = torch.tensor(sums, requires_grad=True)
    fit = as_tensors(model).fit(sums)
    (expected,) = torch.autograd.grad(fit.nats.sum(), sums)
    assert expected.abs().max() > 0.01
    torch.testing.assert_close(fit.gradient(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("depth", [0, 3])
@pytest.mark.parametrize("groups", [2, 20, 700])
def test_products_with_the_rows_statistics_are_their_sums(groups, depth):
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, depth)) if depth else None
    statistics = RowStatistics(random.integers(1, groups, 2000), groups + 1, values)
    masks, weights = random.random((2000, 4)) < 0.5, random.normal(size=(statistics.width, 4))
    matrix = StatisticsMatrix(statistics, torch.tensor(weights))
    expected = np.array([*map(statistics.total, masks.T)])
    assert pytest.approx(expected) == matrix.sums(torch.tensor(1.0 * masks)).numpy().T
    assert matrix.by_row(torch.tensor(weights)).numpy() == pytest.approx(statistics.dot(weights))


def test_the_minibatches_gradients_add_up_to_that_of_all_rows(pose, clinic):
    terms, rules = soft_rules(pose(clinic, "cost")[1], 0.1)
    scales = rules.scales(torch.tensor(terms.deepest[:, None]))
    gains = torch.tensor(np.random.default_rng(0).normal(size=(len(terms.sample), 1)))
    parts = (
        rules.gradient(scales, rules.membership(scales, rows), gains[rows], rows)
        for rows in (slice(0, 900), slice(900, None))
    )
    torch.testing.assert_close(sum(parts), rules.gradient(scales, rules.membership(scales), gains))


def test_a_spline_flow_fits_two_modes():
    counts = np.array([5, 30, 90, 120, 80, 25, 5, 2, 1, 1, 1, 2, 8, 30, 70, 100, 70, 30, 8, 2])
    fitted = np.exp(fit_spline(counts, np.full(20, 0.05))[0])
    assert fitted.sum() == pytest.approx(1, abs=1e-4)
    assert np.abs(fitted - counts / counts.sum()).sum() < 0.2


def test_adam_takes_the_steps_of_torchs():
    ours, theirs = torch.tensor([1.0, -2.0]), torch.tensor([1.0, -2.0], requires_grad=True)
    adam, reference = Adam(ours, 0.1), torch.optim.Adam([theirs], 0.1, (MOMENTUM, SQUARE_DECAY))
    for _ in range(10):
        adam.ascend(-(ours**3))
        theirs.grad = theirs.detach() ** 3
        reference.step()
    torch.testing.assert_close(ours, theirs.detach())
