"""A model's false-positive rate, recall and calibration are ratios, so `exposure=` asks them."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.yardstick import f1


def cases(seed, rows):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.random((rows, 3)), columns=list("abc"))
    return data, random, (data.a > 0.7) & (data.b < 0.5)


def test_a_false_positive_rate_names_the_counts_that_it_rests_on(discover):
    data, random, planted = cases(0, 8_000)
    healthy = pd.Series(random.random(len(data)) < 0.2 + 0.7 * data.c, name="healthy")
    alarms = (healthy & (random.random(len(data)) < 0.05 + 0.3 * planted)).rename("alarms")
    session = discover(data, alarms, exposure=healthy, direction="high")
    (found,) = session.subgroups
    assert found.supported
    assert f1(found.mask, planted) > 0.95
    assert f"{alarms[found.mask].sum()} in {healthy[found.mask].sum()}, or 0.3" in found.summary
    assert (
        f"{(~healthy).sum():,} of 8,000 rows, where exposure= is missing or 0" in session.notes[0]
    )


def test_calibration_finds_where_the_risk_is_twice_what_is_said(discover):
    data, random, planted = cases(1, 12_000)
    risk = 0.45 * data.c + 0.02
    session = discover(data, random.random(len(data)) < risk * (1 + planted), exposure=risk)
    assert f1(session.subgroups[0].mask, planted) > 0.9
    assert session.to_frame()["rate"].item() == pytest.approx(2, abs=0.1)


def test_a_calibrated_model_with_sure_predictions_has_no_finding(foretold):
    """Where the risk is tiny, a handful of rows with no event is just what is expected."""
    fooled = 0
    for seed in range(40):
        data, random, _ = cases(seed, 600)
        risk = np.where(data.a < 0.3, 0.02, 0.97)
        events = random.random(len(data)) < risk
        fooled += bool(foretold(data, events, "a < 0.3", exposure=risk).subgroups[0].supported)
    assert fooled <= 3


def test_a_calibrated_model_has_hard_rows_and_no_wrong_ones(discover):
    data, random, planted = cases(2, 3_000)
    risk = 1 / (1 + np.exp(-8 * (data.c - 0.7)))
    events = random.random(len(data)) < risk
    loss = -np.log(np.where(events, risk, 1 - risk))
    assert discover(data, loss, direction="high").subgroups[0].supported
    assert not any(x.supported for x in discover(data, events - risk, objective="mean").subgroups)
    events |= planted & (random.random(len(data)) < 0.3)
    found = discover(data, events - risk, objective="mean").subgroups[0]
    assert found.supported
    assert planted[found.mask].mean() > 0.9
