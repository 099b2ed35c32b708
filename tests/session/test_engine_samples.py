"""What a sample lacks is taken from the whole table, and old sessions find their samples again."""

from pathlib import Path

import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pytest

import syflow_widgets as sw


def table_in(engine):
    n = np.arange(4_000)
    frame = pd.DataFrame({"x": n * 37 % 101, "shop": n * 7 % 400, "y": n * 53 % 89 / 8})
    frame["y"] += 9 * (frame.x > 60)
    frame["region"] = np.where(n < 2, "w", np.where(n == 2, None, np.array([*"ns"])[n % 2]))
    if engine == "ibis":
        backend = ibis.duckdb.connect()
        backend.con.from_df(frame).create("sales")
        return backend.table("sales")
    return {"pandas": pd.DataFrame.copy, "duckdb": duckdb.from_df}.get(
        engine, lambda x: pl.from_pandas(x).lazy()
    )(frame)


@pytest.mark.parametrize("rule", ["region == 'w'", "region != 'n'", "region not in ['w', 'n']"])
def test_a_rule_may_name_a_level_that_the_sample_lacks(rule, tmp_path):
    options = {"rules": rule, "n_rules": 0, "progress": False, "groups": False}
    session = sw.discover(table_in("duckdb"), "y", sample=100, **options)
    assert "w" not in set(session.data.region)
    own, exact = (
        x.to_frame().iloc[0] for x in (session, sw.discover(table_in("pandas"), "y", **options))
    )
    assert [own["size"], own["mean"]] == pytest.approx([exact["size"], exact["mean"]])
    session.to_html(tmp_path / "report.html")
    explorer = sw.Explorer(session)
    explorer.close()
    assert explorer._results["rules"][0]["size"] == exact["size"]
    with pytest.raises(ValueError, match="has no level 'q'"):
        session.add("region == 'q'")
    with pytest.raises(ValueError, match="No row meets"):
        session.add("x > 500")


def test_the_opening_tiles_say_that_they_describe_a_sample():
    explorer = sw.explore(duckdb.sql("SELECT range AS x FROM range(9000)"), progress=False)
    explorer.close()
    assert explorer._columns["columns"][0]["summary"].startswith("Sample: ")


@pytest.mark.parametrize(
    ("name", "engine"),
    [("rows", "duckdb"), ("rows", "polars"), ("groups", "duckdb"), ("ibis", "ibis")],
)
def test_a_session_of_version_3_knows_its_sample(name, engine, tmp_path):
    session = sw.load(Path(__file__).parent / f"version_3_sampled_{name}.json", table_in(engine))
    session.save(tmp_path / "again.json")
    for each in (session, sw.load(tmp_path / "again.json", table_in(engine))):
        assert [x.origin for x in each.subgroups] == ["search"]
        assert "not the data" not in " ".join(each.notes)


@pytest.mark.parametrize(("tidy", "size"), [(True, 2_000), (False, 2_001)])
def test_an_engines_totals_stay_only_without_tidying(tidy, size, tmp_path):
    frame = table_in("pandas").assign(region=np.resize([*"ns"], 4_000))[["region", "y"]]
    frame.loc[len(frame)] = ["Total", frame.y.sum()]
    table, rules = duckdb.from_df(frame), "region != 'n'"
    session = sw.discover(table, "y", sample=500, tidy=tidy, rules=rules, n_rules=0, progress=False)
    session.save(tmp_path / "session.json")
    assert session.subgroups[0].size == size
    assert sw.load(tmp_path / "session.json", table).subgroups[0].size == size


@pytest.mark.parametrize("engine", ["duckdb", "polars"])
@pytest.mark.parametrize("groups", [False, "shop"])
def test_a_column_that_varies_only_outside_the_sample_is_a_feature(engine, groups):
    frame = table_in("pandas")[["x", "shop", "y"]].assign(one=1, flag=0, late=np.nan, kind="a")
    frame.loc[:2, "flag"], frame.loc[7:8, "late"], frame.loc[9, "kind"] = 1, 2.5, None
    table = duckdb.from_df(frame) if engine == "duckdb" else pl.from_pandas(frame).lazy()
    rules = ["flag == 1", "late > 0", "kind.isna()"]
    options = {"rules": rules, "n_rules": 0, "progress": False, "groups": groups}
    session = sw.discover(table, "y", sample=400, **options)
    assert [x.size for x in session.subgroups] == [3, 2, 1]
    assert len(session.data) <= 400
    assert [x for x in session.notes if "same value" in x] == [
        "Set aside 'one': the same value in every row."
    ]


@pytest.mark.parametrize(
    ("holdout", "change", "is_known"),
    [(0, "y", True), (0, "y + (x = 3)::INT", False), (0.3, "y", False)],
)
def test_a_small_table_is_known_again_in_another_order(holdout, change, is_known, tmp_path):
    table = table_in("duckdb").order("hash(x, shop)")
    sw.discover(table, "y", n_rules=1, holdout=holdout, groups=False, progress=False).save(
        path := tmp_path / "s"
    )
    loaded = sw.load(path, table.project(f"* REPLACE ({change} AS y)").order("hash(shop, x)"))
    assert ("not the data" not in " ".join(loaded.notes)) == is_known
    assert (loaded.subgroups[0].origin == "search") == is_known
