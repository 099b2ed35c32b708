"""Rules on parts of dates, words, tags, fields and both ends: recovery, false ticks and cost."""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks.tables import halves
from benchmarks.yardstick import HistogramScore, f1, show
from syflow_widgets.table.discretizer import Discretizer

TAGS = ["cart", "carton", *(f"tag{j}" for j in range(18))]


def _has_tag(data: pd.DataFrame, tag: str) -> Any:
    return data["tags"].str.get_dummies("|")[tag] == 1


# For each kind of subgroup, its rows. Its name says which column it needs.
KINDS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "weekend": lambda data: data["when"].dt.day_of_week >= 5,
    "night": lambda data: ~data["when"].dt.hour.between(5, 21),
    "winter": lambda data: data["when"].dt.month.isin([12, 1, 2]),
    "turn of the month": lambda data: ~data["when"].dt.day.between(4, 26),
    "weekend evening": lambda data: KINDS["weekend"](data) & (data["when"].dt.hour >= 15),
    "tag": lambda data: _has_tag(data, "cart"),
    "no tag": lambda data: ~_has_tag(data, "cart"),
    "two tags": lambda data: _has_tag(data, "cart") & _has_tag(data, "tag0"),
    "list": lambda data: data["items"].map(lambda items: "cart" in items),
    "word": lambda data: data["text"].str.contains("refund", case=False),
    "link": lambda data: data["text"].str.contains("https:"),
    "hashtag": lambda data: data["text"].str.contains("#"),
    "field": lambda data: data["shop"].str.get("kind") == "p",
    "outside": lambda data: ~data["age"].between(28, 69),
    "one side": lambda data: data["age"] >= 60,
}


def texts(random: np.random.Generator, rows: int, words: int = 20_000) -> list[str]:
    """Return texts of ten words by Zipf's law. Some have a refund, a link or a hashtag too."""
    vocabulary = np.array(["".join(x) for x in random.choice([*"abcdefghiklmnop"], (words, 6))])
    chances = 1 / np.arange(5, words + 5)
    drawn = random.choice(vocabulary, (rows, 10), p=chances / chances.sum()).tolist()
    refunds = random.choice(["Refund!", "refund,", "(REFUND)"], rows).tolist()
    for row, (refund, link, hashtag) in enumerate(random.random((rows, 3)) < 0.25):
        drawn[row] += [refunds[row]] * int(refund) + [f"https://t.co/{row:x}"] * int(link)
        drawn[row] += [f"#{drawn[row][0]}"] * int(hashtag)
    return [" ".join(each) for each in drawn]


def _column_for(kind: str, random: np.random.Generator, rows: int) -> dict[str, Any]:
    if kind in ("word", "link", "hashtag"):
        return {"text": texts(random, rows)}
    if kind == "list" or kind.rstrip("s").endswith("tag"):
        chances = [0.45 if tag in ("cart", "tag0") else 0.15 for tag in TAGS]
        lists = [np.compress(x, TAGS).tolist() for x in random.random((rows, len(TAGS))) < chances]
        return {"items": lists} if kind == "list" else {"tags": [*map("|".join, lists)]}
    if kind == "field":
        fields = zip(random.choice([*"pqrs"], rows).tolist(), random.random(rows), strict=True)
        return {"shop": [{"kind": kind, "size": size} for kind, size in fields]}
    minutes = pd.to_timedelta(random.integers(3 * 365 * 24 * 60, size=rows), "min")
    moments = (pd.Timestamp("2021-01-01", tz="UTC") + minutes).tz_convert("America/New_York")
    return {} if kind in ("outside", "one side") else {"when": moments}


def planted(kind: str, seed: int, rows: int = 6_000, shift: float = 1) -> tuple[pd.DataFrame, Any]:
    """Return a table whose `y` is higher where `x >= 0.5` and the kind's condition holds."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": random.random(rows),
            "age": random.integers(18, 85, rows),
            "noise": random.normal(size=rows),
            "group": random.choice([*"abcd"], rows),
            **_column_for(kind, random, rows),
        }
    )
    truth = (KINDS[kind](data) & (data["x"] >= 0.5)).to_numpy()
    return data.assign(y=random.normal(size=rows) + shift * truth), truth


def _first(data: pd.DataFrame, **options: Any) -> sw.Subgroup | None:
    return next(iter(sw.discover(data, "y", n_rules=1, progress=False, **options).subgroups), None)


def recovery(tables: int) -> list[dict[str, Any]]:
    rows = []
    for kind in KINDS:
        made = (planted(kind, seed) for seed in range(tables))
        scores = [f1(found.mask, truth) if (found := _first(x)) else 0 for x, truth in made]
        rows.append({"kind": kind, "mean F1": np.mean(scores), "lowest F1": min(scores)})
    return rows


def false_ticks(tables: int) -> list[dict[str, Any]]:
    """The share of tables of noise whose first rule has a tick, with one such column alone."""
    rows = []
    for kind, column in {"word": "text", "tag": "tags", "night": "when", "outside": "age"}.items():
        ticks: dict[str, list[bool]] = {"normal": [], "skewed": [], "rare class": []}
        for seed in range(tables):
            data = planted(kind, seed, 2_000, shift=0)[0][[column, "y"]]
            for own, y in zip(ticks.values(), (data.y, np.exp(data.y), data.y > 1.6), strict=True):
                own.append(bool((found := _first(data.assign(y=y))) and found.supported))
        rows.append({"column": column} | {name: np.mean(own) for name, own in ticks.items()})
    return rows


def power_beside_noise_words(tables: int) -> list[dict[str, Any]]:
    """How often a faint rule on numbers is found with a tick, with and without a column of text."""
    hits: dict[str, list[bool]] = {"without text": [], "with text": []}
    for seed in range(tables):
        data, truth = planted("one side", seed, 2_000, shift=0.36)
        text = texts(np.random.default_rng([1, seed]), len(data))
        for own, table in zip(hits.values(), (data, data.assign(text=text)), strict=True):
            found = _first(table)
            own.append(bool(found and found.supported and f1(found.mask, truth) > 0.5))
    return [{name: np.mean(own) for name, own in hits.items()}]


def cost_of_text() -> list[dict[str, Any]]:
    """CPU seconds for three rules in 100,000 rows, and the most memory that Python then holds."""
    data, rows = planted("word", 0, 100_000)[0], []
    for name, table in {"without text": data.drop(columns="text"), "with text": data}.items():
        start = time.process_time()
        sw.discover(table, "y", n_rules=3, progress=False)
        seconds = time.process_time() - start
        tracemalloc.start()
        sw.discover(table, "y", n_rules=3, progress=False)
        rows.append({"table": name, "s": seconds, "MB": tracemalloc.get_traced_memory()[1] / 1e6})
        tracemalloc.stop()
    return rows


def cost_of_wrapping() -> list[dict[str, Any]]:
    """The first rule's score on an unseen half, and CPU time, against a search with no wraps."""

    class Unwrapped(Discretizer):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.may_wrap[:] = False

    targets = {"penguins": "body_mass_g", "diabetes": "progression", "breast_cancer": "diagnosis"}
    tables = {name: (getattr(sw.datasets, name)(), target) for name, target in targets.items()}
    rows = []
    for name, (data, target) in (tables | {"planted": (sw.datasets.planted().data, "y")}).items():
        totals = np.zeros((2, 2))
        for split, (place, kind) in product(range(5), enumerate((Discretizer, Unwrapped))):
            (seen, unseen), start = halves(data.dropna(subset=target), split), time.process_time()
            with patch("syflow_widgets.search.split.Discretizer", kind):
                rule = sw.discover(seen, target, progress=False).subgroups[0].rule
            seconds = time.process_time() - start
            totals[place] += HistogramScore(unseen[target], gamma=0.5)(rule.mask(unseen)), seconds
        score, seconds = totals[0] / totals[1]
        rows.append({"table": name, "score": score, "time": seconds})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=60, help="how many of each kind of noise")
    tables = parser.parse_args().tables
    show("A subgroup planted at 1 SD in 6,000 rows", recovery(max(tables // 10, 1)))
    show("Tables of noise with a tick", false_ticks(tables))
    show("A faint rule, found with a tick", power_beside_noise_words(tables))
    show("Plain tables, as a ratio to a search with no wraps", cost_of_wrapping())
    show("100,000 short texts", cost_of_text())


if __name__ == "__main__":
    main()
