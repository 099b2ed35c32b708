"""Brings the files of earlier releases to the present format. No other module knows old formats.

Each step takes a file's JSON from one version to the next. What an old file left unsaid, and only
its table can tell, is filled in afterwards.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, TypeAlias

import msgspec
import pandas as pd
from msgspec import Meta, structs

from syflow_widgets.rules import Rule, level_key, rule_from_json
from syflow_widgets.rules.conversions import holds_text
from syflow_widgets.rules.masks import has_bounds
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.state import spells_out
from syflow_widgets.session.storage.fingerprint import fingerprint
from syflow_widgets.session.storage.saving import digest_of
from syflow_widgets.session.storage.schema import VERSION, Count, Document, Packed
from syflow_widgets.session.storage.version_1 import has_digest
from syflow_widgets.session.storage.version_3_plan import plan_of_version_3
from syflow_widgets.table import Table
from syflow_widgets.table.plan import Plan

Json: TypeAlias = dict[str, Any]

VERSION_1_SCHEDULE = {
    "steps": 96,
    "start_temperature": 0.15,
    "end_temperature": 0.015,
    "rule_learning_rate": 0.03,
    "flow_learning_rate": 0.2,
}


class _Versioned(msgspec.Struct):
    version: Annotated[int, Meta(ge=1, le=VERSION)]


class _Version1(msgspec.Struct):
    """The keys of version 1 that no later version has."""

    searches: Count
    fingerprint: str
    fingerprinted: list[str] = []


def migrated(
    saved: Json,
    fetch: Callable[[Document], pd.DataFrame | None],
    read: Callable[[Document], Table | None],
) -> Document:
    """Return a file of any version in the present format, checked against its schema.

    Args:
        saved: The file's JSON.
        fetch: Returns the user's table as it is, or None if it cannot be had.
        read: Reads the user's table as a document asks, or returns None if it cannot be.
    """
    version, content = msgspec.convert(saved, _Versioned).version, saved
    for step in (_from_version_1, _from_version_2, _from_version_3)[version - 1 :]:
        content = step(content)
    document = msgspec.convert(content, Document)
    if version < VERSION and (frame := fetch(document)) is not None and not frame.empty:
        recover = plan_of_version_3 if content["is_tidied"] else _plan_of_version_2
        document = structs.replace(document, plan=recover(document, frame))
    repairs = _repairs_for(saved) if version < VERSION else []
    if repairs and (table := read(document)):
        for repair in repairs:
            document = repair(document, table)
    return document


def _repairs_for(saved: Json) -> list[Callable[[Document, Table], Document]]:
    """Return the steps that an old file needs its table for."""
    if saved["version"] == 1:
        return [partial(_recognised, msgspec.convert(saved, _Version1)), _with_split_by_rows]
    split = saved["split"]
    needed = {
        _with_first_arm: saved["version"] == 2,
        _with_hashes_of_given: "given" not in saved["fingerprint"],
        # A session from version 1 kept its split when it was saved again.
        _with_split_by_rows: split.get("parts_copies") or split.get("separates_copies"),
    }
    return [repair for repair, is_needed in needed.items() if is_needed]


def _from_version_1(saved: Json) -> Json:
    """Version 1 knew one objective and no groups, and only counted the rules that were removed."""
    options, rules = dict(saved["options"]), saved["rules"]
    # It also spelt out its default schedule, which nobody chose.
    if options["schedule"].items() >= VERSION_1_SCHEDULE.items():
        options["schedule"] = asdict(Schedule(finish=options["schedule"]["finish"]))
    split = {"seed": saved["split_seed"], "holdout": options.pop("holdout"), "groups": None}
    # In a steered session, the direction may have been set after the rules were found.
    goal = {"direction": "any" if saved["steered"] else options["direction"]}
    found = sum(rule["origin"] != "written" for rule in rules)
    return saved | {
        "fingerprint": {"target": {}, "columns": {}},  # This matches no table until it is filled.
        "split": split | {"copies": [], "digest": ""},
        "options": options,
        "rules": [{"size": 0, **rule, "question": goal} for rule in rules],
        "companions": {},
        "adjusted": [],
        "tested": [],
        "untraced": max(msgspec.convert(saved, _Version1).searches - found, 0),
    }


def _from_version_2(saved: Json) -> Json:
    """Version 2 had no reserve or sample, and tidied no table."""
    options = {**saved["options"], "schedule": dict(saved["options"]["schedule"])}
    if options["schedule"].get("flow_learning_rate") == 1:  # Its default, for flows in closed form.
        options["schedule"]["flow_learning_rate"] = Schedule().flow_learning_rate
    return saved | {
        "inputs": saved["companions"],
        "control": None,
        "aggregate": "mean",
        "is_tidied": False,
        "sample": None,
        "split": saved["split"] | {"reserve": None},
        "options": options,
        "confirmations": [],
        "spent": {},
    }


def _from_version_3(saved: Json) -> Json:
    """Version 3 had no `Spec`, suspected no grouping, and knew spent rows by their targets."""
    split, sample, target, rules = (saved[x] for x in ("split", "sample", "target", "rules"))
    groups, holdout, reserve = split["groups"], split["holdout"], split["reserve"]
    values = {"type": "values"}
    if isinstance(target, dict):
        target = _tagged(target["conditions"])
    spec = {
        "target": values | {"names": [saved["target_name"]]} if target is None else target,
        "inputs": {x: values if names is None else names for x, names in saved["inputs"].items()},
        "groups": None
        if isinstance(groups, dict)
        else values
        if isinstance(groups, str)
        else groups,
        "sample": sample and sample["rows"],
        "reserve": _tagged(reserve),
        "holdout": values if isinstance(holdout, str) else _tagged(holdout),
        "seed": split["seed"],
        "n_rules": None,
        "tidy": True,
        "plan": {},
    }
    if "change" in saved["inputs"]:  # It set all other periods, in any order, against the control.
        spec |= {"control": None, "periods": [saved["control"], None]}
    work = {
        "split": {
            "held_out": _packed(holdout),
            "reserved": None,
            "groups": groups | {"type": "found"} if isinstance(groups, dict) else _packed(groups),
            "suspicions": [],
            "regrouped": None,
            "copies": split["copies"],
            "sampled_by": sample["groups"] if sample else [],
            "is_sampled_by_position": bool(sample),
            "digest": split["digest"],
        },
        "fingerprint": {"given": {}} | saved["fingerprint"],
        "rules": [
            {"refines": _refined(rule, rules[:j])} | _with_rule_and_goal(rule)
            for j, rule in enumerate(rules)
        ],
        "disliked": [*map(_tagged, saved["disliked"])],
        "tested": [*map(_claim, saved["tested"])],
        "confirmations": [*map(_confirmation, saved["confirmations"])],
        "spent": [
            [[] if rows == "reserve" else [[[], rows, []]], [*map(_confirmation, given)]]
            for rows, given in saved["spent"].items()
        ],
    }
    return saved | spec | work


def _refined(rule: Json, earlier: list[Json]) -> str | None:
    """Guess what a found rule refines, for a file that does not say: the smallest that it can."""
    own = _rule_of(rule)
    outer = [x for x in earlier if own != _rule_of(x) and spells_out(own, _rule_of(x))]
    if rule["origin"] == "written" or not outer:
        return None
    return str(min(outer, key=lambda each: each["size"])["label"])


def _rule_of(rule: Json) -> Rule:
    return rule_from_json(rule["conditions"])


def _tagged(value: object) -> object:
    """Return a list of conditions as a `RuleJson`, and anything else as it is."""
    return {"type": "rule", "conditions": value} if isinstance(value, list) else value


def _packed(value: object) -> Json | None:
    return {"type": "packed", "data": value} if isinstance(value, str) else None


def _with_rule_and_goal(saved: Json) -> Json:
    return saved | {"rule": _tagged(saved["conditions"]), "goal": saved["question"]}


def _claim(saved: Json) -> Json:
    return _with_rule_and_goal(saved) | {"within": _tagged(saved["within"])}


def _confirmation(saved: Json) -> Json:
    added = {"is_reserve": saved["source"] == "reserve", "is_doubted": False}
    return saved | added | {"claim": _claim(saved["claim"])}


def _plan_of_version_2(document: Document, frame: pd.DataFrame) -> Plan:
    """Versions 1 and 2 kept all rows, and converted only the text that a rule sets bounds on."""
    conditions = (x for each in document.rules for x in each.rule.restored().conditions)
    bounded = {str(each.feature) for each in conditions if has_bounds(each)}
    texts = (str(name) for name, column in frame.items() if holds_text(column))
    return Plan({name: None for name in texts if name not in bounded}, has_index=False)


def _recognised(saved: _Version1, document: Document, table: Table) -> Document:
    """Give a version 1 file today's hashes, sizes and copies, if this is the table that it had."""
    if not has_digest(table, saved.fingerprinted, saved.fingerprint):
        return document
    rules = [
        structs.replace(each, size=each.size or int(table.mask(each.rule.restored()).sum()))
        for each in document.rules
    ]
    split = structs.replace(document.split, copies=table.copies.columns if table.copies else [])
    return structs.replace(document, fingerprint=fingerprint(table), split=split, rules=rules)


def _with_split_by_rows(document: Document, table: Table) -> Document:
    """Pin the held-out rows of version 1, which drew them one by one even among copies."""
    by_rows = replace(table, holdout=document.arguments["holdout"], copies=None)
    drawn, split = DataSplit(by_rows, document.seed), document.split
    held_out = Packed.of(drawn.held_out) if split.copies and drawn.held_out.any() else None
    split = structs.replace(split, held_out=held_out, digest=split.digest or digest_of(drawn))
    return structs.replace(document, split=split)


def _with_first_arm(document: Document, table: Table) -> Document:
    """Name the control, which in version 2 was always the first arm."""
    arms = table.target.inputs.get("compare")
    return structs.replace(document, control=level_key(arms.levels[0]) if arms else None)


def _with_hashes_of_given(document: Document, table: Table) -> Document:
    """Take the given values on trust, since the file has no hashes of them."""
    digests = structs.replace(document.fingerprint, given=fingerprint(table, ()).given)
    return structs.replace(document, fingerprint=digests)
