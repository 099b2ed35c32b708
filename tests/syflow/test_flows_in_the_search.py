"""The spline learns with its rule, and what is drawn is what the search used."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import syflow_widgets as sw
from benchmarks import recovery
from benchmarks.yardstick import f1
from syflow_widgets.flows import trained


@pytest.fixture(scope="module")
def humps():
    return sw.datasets.planted(n_rows=6_000, n_features=6, n_conditions=2, shape="bimodal")


def chances_along(subgroup):
    return np.array([frame.density.chances for frame in subgroup._trace.frames])


def test_nflows_is_called_once_a_round_for_all_the_starts(discover, humps):
    spline = trained.rational_quadratic_spline
    with mock.patch.object(trained, "rational_quadratic_spline", wraps=spline) as spy:
        discover(humps.data, "y")
    assert spy.call_count == sw.Schedule().steps // 5 + 1
    assert len(spy.call_args.args[0]) in (12, 13)  # A range that wraps may be one more start.


@pytest.mark.parametrize("flow", ["auto", "spline"])
def test_the_flow_learns_at_its_rate(discover, humps, flow):
    schedules = (
        sw.Schedule(flow=flow, flow_learning_rate=x) for x in (sw.Schedule().flow_learning_rate, 0)
    )
    learned, frozen = (discover(humps.data, "y", schedule=x).subgroups[0] for x in schedules)
    ends = [each._trace.last_annealed.objective for each in (learned, frozen)]
    assert ends[0] > 1.1 * ends[1]


@pytest.mark.parametrize("shape", recovery.SHAPES)
def test_the_spline_alone_solves_the_papers_task(discover, shape):
    data, (truth,), _ = recovery.SHAPES[shape](11)
    (found,) = discover(data, "y", schedule=sw.Schedule(flow="spline")).subgroups
    assert f1(found.mask, truth) >= 0.97


@pytest.mark.parametrize("options", [{"objective": "mean"}, {"slope": "x0"}])
def test_the_spline_is_refused_where_no_density_is_fitted(discover, humps, options):
    with pytest.raises(ValueError, match="leave flow='spline' out"):
        discover(humps.data, "y", schedule=sw.Schedule(flow="spline"), **options)


@pytest.mark.parametrize("weights", [None, "x5"])
def test_the_curve_at_rest_is_where_the_search_ended_and_simulate_draws_it(
    discover, humps, weights
):
    (found,) = discover(humps.data, "y", weights=weights).subgroups
    density, along = found._evaluator.density(found._result.sampling), chances_along(found)
    distances = abs(along - density.chances).sum(axis=1) / 2
    assert distances[-1] < distances[0] / 3
    draws = found.simulate(40_000)
    drawn = np.bincount(density.cuts.searchsorted(draws, "right"), minlength=along.shape[1])
    assert drawn / len(draws) == pytest.approx(density.chances, abs=0.006)
    assert ks_2samp(draws, humps.data.y[humps.rule.mask(humps.data)]).statistic < 0.06


def test_an_exception_is_drawn_from_its_parents_values(discover):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((4_000, 2)), columns=["a", "b"])
    data["y"] = random.normal(100 * (data.a > 0.8) + 2 * (data.b > 0.5))
    session = discover(data, "y", n_rules=0, rules="a > 0.8")
    session.refine("A")
    inner = session.subgroups[1]
    assert ks_2samp(inner.simulate(4_000), data.y[inner.mask]).statistic < 0.08


def test_each_frame_sends_its_curve_to_the_page(discover, humps):
    explorer = sw.Explorer(discover(humps.data, "y"))
    queries = explorer._publisher._queries
    frames, at_rest = queries.annealing("A")["frames"], np.array(queries.flow("A"))
    explorer.close()
    gaps = [abs(frame["flow"] - at_rest).sum() / at_rest.sum() for frame in frames]
    assert gaps[-1] < gaps[0] / 4
