"""What the page is told of several columns, of images, and of a table of two features."""

import json
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest


def unpacked(text):
    return np.frombuffer(b64decode(text), np.uint8)


@pytest.fixture
def layout():
    return pd.DataFrame(np.random.default_rng(1).random((600, 2)), columns=["u", "v"])


@pytest.fixture
def images(layout):
    """6 × 9 and dim, but bright at the top left where u < 0.4."""
    pixels = np.random.default_rng(2).integers(0, 21, (len(layout), 6, 9)).astype(float)
    pixels[layout.u < 0.4, :2, :3] = 255
    return pixels


def test_columns_come_with_exact_marginals_and_their_rows_in_pairs(data, explore, results):
    explorer = explore(data, "age >= 60", target=["y", "dose"])
    (rule,), inside = results(explorer)["rules"], data[data.age >= 60]
    detail, columns = rule["own"]["detail"], explorer._table["target"]["columns"]
    edges = [column["axis"]["edges"] for column in columns]
    expected = np.histogram2d(inside.y, inside.dose, edges)[0]
    assert detail["counts"] == [expected.sum(axis=1).tolist(), expected.sum(axis=0).tolist()]
    sampled = np.zeros_like(expected)
    np.add.at(sampled, tuple(map(unpacked, detail["sample"])), 1)
    assert (sampled == expected).all()
    assert rule["comparison"].startswith(f"y is higher: mean {round(inside.y.mean(), 2)} against")
    assert rule["comparison"] in repr(explorer)


def test_a_difference_in_correlation_alone_is_named_and_its_pair_is_shown(layout, explore, results):
    a, b, c = np.random.default_rng(3).normal(size=(3, len(layout)))
    inside = layout.u < 0.4
    target = pd.DataFrame({"a": a, "b": b, "c": np.where(inside, 0.95 * a + 0.31 * c, c)})
    (rule,) = results(explore(layout, "u < 0.4", target=target))["rules"]
    own, rest = (target[rows].corr("spearman").a.c for rows in (inside, ~inside))
    assert (
        rule["comparison"]
        == f"the correlation of a and c is higher: {own:.2f} against {rest:z.2f} for the rest"
    )
    assert rule["own"]["detail"]["divergent"] == [0, 2, 1]


def test_the_drag_summary_adds_up_to_the_rule(data, explore, results, ask):
    explorer = explore(data, "age >= 60", target=["y", "dose"])
    summary = ask(explorer, name="crosstab", label="A", feature="age")
    first = summary["lower"]
    (rule,) = results(explorer)["rules"]
    assert np.sum(summary["profiles"][first:], axis=0).tolist() == rule["own"]["profile"]
    assert sum(rule["own"]["profile"]) == (data.age >= 60).sum()


def test_classes_constants_and_gaps_can_be_compared_and_peeked_at(data, explore, results, ask):
    table = data.assign(one=1)
    explorer = explore(table, "age >= 60", "age >= 80", target=["city", "grade", "one", "stay"])
    assert len(results(explorer)["rules"]) == 2
    overlap = ask(explorer, name="overlap", a="A", b="B")
    known = data[(data.age >= 80) & data.city.notna()]
    assert overlap["shared"]["detail"]["counts"][2] == [len(known)]
    assert overlap["onlyB"]["detail"]["sample"] == [""] * 4
    grades = ask(explorer, name="rows", label="A", start=0)["columns"][1]
    assert grades == {"name": "grade", "cells": data.grade[data.age >= 60][:8].tolist()}


def test_of_very_many_columns_those_with_structure_are_shown(layout, images, explore, results):
    explorer = explore(layout, "u < 0.4", target=images.reshape(len(images), -1))
    target = explorer._table["target"]
    names = [column["name"] for column in target["columns"]]
    assert (len(names), target["width"]) == (20, 54)
    bright = {f"target {j}" for j in (0, 1, 2, 9, 10, 11)}
    assert bright <= set(names)
    assert results(explorer)["rules"][0]["comparison"].split(" is ")[0] in bright


def test_images_come_as_their_mean_real_members_and_draws(layout, images, explore, results, ask):
    explorer = explore(layout, "u < 0.4", target=images)
    (rule,), members = results(explorer)["rules"], images[layout.u < 0.4].reshape(-1, 54)
    detail = rule["own"]["detail"]
    assert unpacked(detail["mean"]) == pytest.approx(members.mean(axis=0), abs=0.51)
    assert [unpacked(each).tolist() in members.tolist() for each in detail["examples"]] == [
        True
    ] * 6
    assert (
        rule["comparison"]
        == "the mean pixel at the top left is higher: 255 against 9.91 for the rest"
    )
    preview = ask(explorer, name="rows", label="A", start=0)
    assert (np.array([*map(unpacked, preview["pictures"])]) == members[:8]).all()
    draws = np.array([*map(unpacked, ask(explorer, name="draws", label="A", count=4))])
    assert draws[:, 0].tolist() == [255] * 4
    assert draws[:, -1].max() <= 20


def test_a_search_on_images_has_short_frames_that_end_on_its_rows(layout, images, explore, results):
    (rule,) = results(explore(layout, target=images, n_rules=1))["rules"]
    frames = rule["replay"]["frames"]
    assert max(len(json.dumps(frame)) for frame in frames) < 50_000
    own = np.divide(rule["own"]["profile"], rule["own"]["size"])
    assert np.minimum(frames[-1]["profile"], own).sum() > 0.7
