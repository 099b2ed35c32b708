"""The closed-form flows against nflows' own, and against the data that each is meant to see."""

import numpy as np
import pytest
import torch
from nflows import distributions, flows, transforms
from nflows.transforms.splines import linear_spline
from scipy.stats import norm

from syflow_widgets.flows.closed_form import (
    AffineFlow,
    Histogram,
    WindowFlow,
    best_fit,
    small_flows,
)

BINS = 60
POPULATION, FIRSTS = np.full(BINS, 1000), np.arange(0, BINS, 3)
SHARES, EDGES = POPULATION / POPULATION.sum(), np.linspace(0, 1, BINS + 1)


def flows_for(population, firsts, is_ordered):
    small = small_flows(population / population.sum(), firsts, is_ordered)
    return [Histogram(population, firsts), *small]


def fit(flow, counts):
    return best_fit([flow], counts[:, None].astype(float))


def test_the_affine_flow_is_nflows_at_its_best_parameters():
    edges = np.linspace(0, 1, 4001)
    counts = 1e5 * np.diff(norm.cdf(norm.ppf(edges), 0.4, 0.7))
    ours = fit(AffineFlow(np.diff(edges)), counts).log_ratio()[:, 0]
    layer = transforms.PointwiseAffineTransform(shift=-0.4 / 0.7, scale=1 / 0.7)
    z = norm.ppf((edges[1:] + edges[:-1]) / 2)
    theirs = flows.Flow(layer, distributions.StandardNormal([1])).log_prob(torch.tensor(z[:, None]))
    assert ours[20:-20] == pytest.approx((theirs.numpy() - norm.logpdf(z))[20:-20], abs=0.01)


def test_the_histogram_is_nflows_linear_spline():
    counts = np.random.default_rng(0).integers(10_000, 90_000, BINS)
    ours = fit(Histogram(POPULATION, FIRSTS), counts).log_ratio()[:, 0]
    heights = torch.tensor(counts.reshape(-1, 3).sum(axis=1)).log().expand(BINS, -1)
    _, theirs = linear_spline(torch.tensor(EDGES[1:] - 0.5 / BINS).float(), heights)
    assert ours == pytest.approx(theirs.numpy(), abs=1e-3)


def test_a_window_moves_its_knots_onto_a_spike_and_stays_a_density():
    counts = np.full(BINS, 40) + 100 * (np.arange(BINS) == 17)
    window = flows_for(POPULATION, FIRSTS, is_ordered=True)[-1]
    assert isinstance(window, WindowFlow)
    ratio = fit(window, counts).log_ratio()[:, 0]
    assert np.flatnonzero(ratio > 0).tolist() == [17]
    assert SHARES @ np.exp(ratio) == pytest.approx(1)


@pytest.mark.parametrize(
    "shares",
    [
        np.diff(norm.cdf(norm.ppf(EDGES), 0.17)),
        np.diff(norm.cdf(norm.ppf(EDGES), 0, 1.15)),
        0.97 * SHARES + 0.03 * (np.arange(BINS) == 30),
    ],
    ids=["shift", "spread", "spike"],
)
def test_the_flows_see_more_of_a_faint_effect_than_the_histogram(shares):
    counts = np.random.default_rng(0).multinomial(2400, shares, 200).T.astype(float)
    every = flows_for(POPULATION, FIRSTS, is_ordered=True)
    assert best_fit(every, counts).nats.mean() > best_fit(every[:1], counts).nats.mean() + 5


@pytest.mark.parametrize("size", [20, 200, 2000])
@pytest.mark.parametrize("population", [POPULATION, np.array([57_000, *[50] * (BINS - 1)])])
def test_a_random_subgroup_seldom_earns_three_nats(size, population):
    shares = population / population.sum()
    counts = np.random.default_rng(0).multinomial(size, shares, 2000).T.astype(float)
    nats = best_fit(flows_for(population, FIRSTS, is_ordered=True), counts).nats
    assert np.mean(nats > 3) < np.exp(-3)
