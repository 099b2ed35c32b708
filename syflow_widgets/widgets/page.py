"""Writes an explorer as a standalone HTML page, with stored answers in place of a kernel."""

import base64
import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.widgets import bundle, encoding
from syflow_widgets.widgets.messages import Crosstab, FrontierPoint
from syflow_widgets.widgets.payloads import Results, TargetSummary
from syflow_widgets.widgets.queries import QueryHandler

# A histogram follows a drag in steps of at least this many rows, so it reveals no row's target.
FEWEST_POOLED = 5
MOST_FRONTIERS = 6  # Each takes a search to make.
_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
body { max-width: 1180px; margin: 16px auto; padding: 0 16px; color-scheme: light dark; }
@media (prefers-color-scheme: dark) {
  html { background: #111; --jp-layout-color0: #111; --jp-content-font-color1: #eee; }
}
{{ css | safe }}
</style>
<main></main>
<script type="module">
import { showShared } from "data:text/javascript;base64,{{ code | safe }}";
showShared(document.querySelector("main"), JSON.parse({{ contents | tojson }}));
</script>
<template>{{ notices }}</template>
</html>
"""


def page_html(traits: Mapping[str, Any], queries: QueryHandler) -> str:
    import jinja2

    own = copy.deepcopy(dict(traits))
    table, results = own["_table"], own["_results"]
    results["reserve"] = 0
    for rule in results["rules"]:
        rule["replay"] = None
    own["selected"] = next((rule["label"] for rule in results["rules"]), None)
    own["_status"] |= {"error": None, "stopped": False, "settled": [], "standing": []}
    own["_status"] |= {"resampling": None, "setAside": 0, "closed": False}
    own["_status"] |= {"busy": False, "task": None, "awaited": False}
    answers = [{"query": query, "answer": queries.run(query)} for query in _queries(own)]
    for each in (x for x in answers if x["query"]["name"] == "crosstab"):
        each["answer"] = pooled(each["answer"])
    frontiers = [x["answer"] for x in answers if x["query"]["name"] == "frontier"]
    for frontier, rule in zip(frontiers, results["rules"], strict=False):
        frontier["points"] = _far_apart(frontier["points"], rule["code"])
        _without_medians(frontier)
    shown = [*results["rules"], *(point for each in frontiers for point in each["points"])]
    contents = {"traits": own | {"_origin": None, "_exports": None}, "answers": answers}
    _without_rows(contents, _drawn_pairs(shown, table["target"]))
    template: jinja2.Template = jinja2.Template(_TEMPLATE, autoescape=True)
    return template.render(
        title=f"Subgroups of {table['target']['name']}",
        css=bundle.CSS,
        code=base64.b64encode(bundle.CODE.encode()).decode(),
        notices=bundle.NOTICES,
        contents=json.dumps(contents, separators=(",", ":"), allow_nan=False),
    )


def _queries(traits: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    results: Results = traits["_results"]
    target = traits["_table"]["target"]
    has_flow = target["kind"] == "single" and target["linear"]["kind"] != "levels"
    for rule in results["rules"]:
        label = {"label": rule["label"]}
        yield {"name": "evidence", **label}
        if rule["objectives"]:
            yield {"name": "annealing", **label}
        if rule["objectives"] and has_flow and not results["target"]:
            yield {"name": "flow", **label}
        ordered = [each for each in rule["rows"] if each["feature"]["snapGrid"]]
        yield from ({"name": "crosstab", **label, "feature": x["feature"]["name"]} for x in ordered)
        mapped = [x["feature"]["name"] for j, x in enumerate(ordered) if j < 2 or x["condition"]]
        yield from ({"name": "map", **label, "features": [*x]} for x in combinations(mapped, 2))
    for rule in results["rules"][:MOST_FRONTIERS]:
        yield {"name": "frontier", "label": rule["label"]}
    for pair in results["overlaps"]:
        yield {"name": "overlap", "a": pair["a"], "b": pair["b"]}


def _far_apart(points: list[FrontierPoint], present: str) -> list[FrontierPoint]:
    """Leave out the points whose charts could differ from another's by only a few rows."""
    kept: list[FrontierPoint] = []
    for point in sorted(points, key=lambda each: each["code"] != present):
        if all(abs(point["size"] - other["size"]) >= FEWEST_POOLED for other in kept):
            kept.append(point)
    return sorted(kept, key=lambda each: each["size"])


def _without_medians(payload: Any) -> None:
    """Remove medians in place. Each is one row's value, so a frontier's would tell of many rows."""
    if isinstance(payload, dict) and "median" in payload:
        payload["median"] = None
    if isinstance(payload, dict | list):
        for each in payload.values() if isinstance(payload, dict) else payload:
            _without_medians(each)


def pooled(crosstab: Crosstab) -> Crosstab:
    """Pool the profiles of neighbouring bins that have very few rows. The sizes stay exact."""
    sizes = np.array(crosstab["sizes"])
    ends = sorted({0, crosstab["lower"] or 0, crosstab["upper"] or 0, len(sizes) - 1, len(sizes)})
    runs = np.zeros(len(sizes), dtype=int)
    for start, end in pairwise(ends):
        run, rows = start, 0
        for place in range(start, end):
            if min(rows, sizes[place:end].sum()) >= FEWEST_POOLED:
                run, rows = place, 0
            runs[place], rows = run, rows + sizes[place]
    crosstab["profiles"] = encoding.counts(_shared(crosstab["profiles"], sizes, runs))
    return crosstab


def _shared(sums: Any, sizes: Ints, runs: Ints) -> Floats:
    """Spread the sums of each run of bins over its bins, in proportion to their rows."""
    weights = (runs[:, None] == runs) * (sizes / np.bincount(runs, sizes)[runs].clip(1))[:, None]
    return np.tensordot(weights, np.array(sums, dtype=float), 1)


def _drawn_pairs(rules: Sequence[TargetSummary], target: Mapping[str, Any]) -> set[tuple[int, int]]:
    """Return the pairs of target columns that some chart shows first."""
    if target["kind"] != "columns":
        return set()
    groups: list[Any] = [target["all"], *(rule["own"] for rule in rules)]
    return {tuple(each["detail"]["divergent"][:2]) for each in groups if "detail" in each}


def _without_rows(payload: Any, pairs: set[tuple[int, int]]) -> None:
    """Remove individual rows from a payload, in place.

    Real images are dropped. A sample of several columns is reduced to the counts of each drawn
    pair.
    """
    if isinstance(payload, dict) and "examples" in payload:
        payload["examples"] = []
    elif isinstance(payload, dict) and "sample" in payload:
        bars = [np.frombuffer(base64.b64decode(x), np.uint8) for x in payload.pop("sample")]
        payload["sample"], payload["pairs"] = [], {}
        for across, up in pairs:
            order = np.lexsort((bars[across], bars[up]))
            payload["pairs"][f"{across},{up}"] = [
                encoding.packed(bars[x][order]) for x in (across, up)
            ]
    elif isinstance(payload, dict | list):
        for each in payload.values() if isinstance(payload, dict) else payload:
            _without_rows(each, pairs)
