"""Each question's figures are those of statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from statsmodels.stats.weightstats import DescrStatsW

from benchmarks.planted_questions import PLANTED, QUESTIONS
from syflow_widgets.stats.strata import Strata
from syflow_widgets.stats.survival import LifeTable


@pytest.fixture
def written(discover):
    def written(name, change=lambda data: data, effect=1, **more):
        data, options = QUESTIONS[name](0, effect, 4_000)
        data = change(data).assign(inside=PLANTED.mask(data).astype(int))
        session = discover(data, "y", n_rules=0, rules=PLANTED, ignore="inside", **options, **more)
        return data, session.to_frame().iloc[0]

    return written


def assert_same_interval(figures, name, fit, term, transform=lambda x: x, slack=0.02):
    """The ends may differ by a share of the interval's width, as small-sample corrections do."""
    low, high = transform(np.asarray(fit.conf_int())[term])
    assert figures[name] == pytest.approx(transform(np.asarray(fit.params)[term]))
    ends = [figures[f"{name}_low"], figures[f"{name}_high"]]
    assert ends == pytest.approx([low, high], abs=slack * (high - low))


def test_weighted_figures(written):
    data, figures = written("weights")
    own = DescrStatsW(data.y[data.inside == 1], data.w[data.inside == 1])
    assert figures["mean"] == pytest.approx(own.mean)
    assert figures["median"] == pytest.approx(own.quantile(0.5).item())
    assert figures["std"] == pytest.approx(own.std, rel=0.005)
    assert figures["share"] == pytest.approx(own.sum_weights / data.w.sum())
    assert figures["size"] == data.inside.sum()
    fit = smf.wls("y ~ inside", data, weights=data.w).fit(cov_type="HC2")
    assert_same_interval(figures, "difference", fit, 1)


def test_the_gaps_are_a_regression_with_an_interaction(written):
    data, figures = written("compare: a shift")
    assert_same_interval(
        figures, "difference", smf.ols("y ~ inside * arm", data).fit(cov_type="HC2"), 3
    )
    inside = smf.ols("y ~ arm", data[data.inside == 1]).fit(cov_type="HC2")
    assert_same_interval(figures, "gap", inside, 1)


def test_the_rate_ratio_is_a_robust_poisson_regression(written):
    data, figures = written("exposure")
    model = smf.glm("y ~ inside", data, family=sm.families.Poisson(), exposure=data.years)
    assert_same_interval(figures, "rate_ratio", model.fit(cov_type="HC0"), 1, np.exp)
    assert figures["rest_rate"] == pytest.approx(np.exp(model.fit().params.iloc[0]))


@pytest.mark.parametrize("decimals", [0, 9], ids=["tied", "untied"])
def test_the_hazard_ratio_and_the_median_survival(written, decimals):
    data, figures = written("event", lambda data: data.round({"y": decimals}))
    fit = sm.PHReg(data.y, data[["inside"]], data.died, ties="efron").fit()
    assert_same_interval(figures, "hazard_ratio", fit, 0, np.exp, slack=1e-4)
    own = data[data.inside == 1]
    curve = SurvfuncRight(own.y, own.died)
    assert figures["median_survival"] == curve.quantile(0.5)
    table = LifeTable.of(own.y.to_numpy(), own.died.to_numpy(float), None)
    assert table.survival_at(curve.surv_times) == pytest.approx(curve.surv_prob)


def test_the_hazard_ratio_by_group(written):
    data, figures = written("event", groups=np.arange(4_000) // 4)
    fit = sm.PHReg(data.y, data[["inside"]], data.died).fit(groups=np.arange(4_000) // 4)
    assert_same_interval(figures, "hazard_ratio", fit, 0, np.exp)


def test_the_test_of_survival_is_close_to_the_log_rank(written):
    held_out = np.arange(4_000) < 2_000
    data, figures = written("event", effect=0.3, holdout=held_out, direction="low")
    test = survdiff(*(data[name][held_out] for name in ("y", "died", "inside")))
    assert 0.5 < figures["p_value"] / (test[1] / 2) < 4


def test_what_is_expected_is_that_of_a_regression_on_the_given_column(written):
    def linear(data):
        noise = np.random.default_rng(1).normal(size=len(data))
        return data.assign(y=3 * data.driver + noise + 0.5 * PLANTED.mask(data))

    data, figures = written("given: a shift", linear)
    expected = smf.ols("y ~ driver", data).fit().fittedvalues[data.inside == 1].mean()
    assert figures["expected_mean"] == pytest.approx(expected, abs=0.03)
    assert figures["difference"] == pytest.approx(figures["mean"] - figures["expected_mean"])
    assert figures["difference_low"] < 0.5 * (1 - data.inside.mean()) < figures["difference_high"]


def test_the_three_forms_of_what_is_expected_agree():
    random = np.random.default_rng(0)
    weights, values = random.lognormal(size=300), random.integers(0, 4, 300)
    strata, mask = Strata.of(random.random((300, 2)), weights), random.random(300) < 0.3
    counts = np.bincount(values, strata.expected_weights(mask))
    assert strata.expected_counts(mask - 1, 1, values, 4)[0] == pytest.approx(counts)
    expected = (values - strata.residuals(values))[mask] @ weights[mask]
    assert counts @ np.arange(4) == pytest.approx(expected)
