"""A frequency table gives the result of the table that it sums up."""

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw


def frequencies(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"deck": random.choice(list("abc"), 3_000), "child": random.random(3_000) < 0.2}
    )
    data["warned"] = random.random(3_000) < 0.5
    data["saved"] = random.random(3_000) < 0.2 + 0.5 * data.child * data.warned
    counted = data.value_counts(sort=False).rename("n").reset_index()
    return pd.concat([counted, counted[:1].assign(n=0)]).set_axis(np.arange(25) * 2)


@pytest.mark.parametrize(
    "options", [{}, {"compare": "warned"}, {"given": "deck"}, {"method": "mdl"}]
)
def test_it_is_the_same_as_repeating_the_rows(discover, options):
    table = frequencies(0)
    repeated = table.loc[table.index.repeat(table.n)].drop(columns="n")
    counted, plain = (
        discover(table, "saved", counts="n", **options),
        discover(repeated, "saved", **options),
    )
    pd.testing.assert_frame_equal(counted.to_frame(), plain.to_frame())
    (found,) = counted.subgroups
    assert found.supported
    assert table.n[found.mask].sum() == found.size


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_figures_of_numbers_are_those_of_the_cases_in_any_order(discover, weights):
    """Equal cases that stand together are added up at once, and shuffled ones one by one."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.arange(40) % 4, "n": random.integers(0, 200, 40)})
    table = table.assign(y=random.lognormal(table.x == 0), w=random.uniform(1, 2, 40))
    cases = table.loc[table.index.repeat(table.n)].drop(columns="n").sample(frac=1, random_state=0)
    table["z"], cases["z"] = random.random(40), random.random(len(cases))  # So none is a copy.
    options = {"rules": "x < 1", "n_rules": 0, "features": ["x", "z"], "weights": weights}
    counted = discover(table, "y", counts="n", **options).to_frame()
    one_by_one = discover(cases, "y", groups=False, **options).to_frame()
    pd.testing.assert_frame_equal(counted, one_by_one, rtol=1e-9)


def test_values_for_each_row_are_repeated_too_and_the_session_comes_back(discover, tmp_path):
    table = frequencies(0)
    values = {"target": table.saved.to_numpy(), "counts": table.n[::-1].rename(None)}
    features = table.drop(columns=["saved", "n"])
    session = discover(features, **values, holdout=(table.deck == "a").to_numpy())
    session.save(tmp_path / "s.json")
    assert sw.load(tmp_path / "s.json", features, **values).subgroups == session.subgroups


def test_fresh_counts_of_the_same_cells_are_fresh_cases(discover):
    session, fresh = discover(frequencies(0), "saved", counts="n"), frequencies(1)
    figures = session.evaluate(fresh).iloc[0]
    assert figures["size"] == fresh.n[session.subgroups[0].rule.mask(fresh)].sum()
    assert figures["supported"]


def test_small_integers_still_take_any_bound_and_keep_their_type(discover):
    table = pd.DataFrame({"age": [-100, 5, 120] * 2, "y": [0] * 3 + [1] * 3})
    table["n"] = [90, 50, 10, 10, 50, 90]
    session = discover(table, "y", counts="n", n_rules=1, rules="0 < age < 40000")
    assert session.subgroups[0].size == 200
    assert session.data.dtypes.equals(table.dtypes)
    assert session.evaluate(table.assign(age=table.age * 300))["size"].iloc[0] == 200
