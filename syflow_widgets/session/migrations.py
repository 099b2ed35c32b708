"""Brings a session file of any earlier format up to the present one."""

from dataclasses import asdict
from typing import Any

from syflow_widgets.search.options import Schedule, check_choice, check_whole
from syflow_widgets.session.saving import VERSION

VERSION_1_SCHEDULE = {
    "steps": 96,
    "start_temperature": 0.15,
    "end_temperature": 0.015,
    "rule_learning_rate": 0.03,
    "flow_learning_rate": 0.2,
}


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    check_choice("version", document["version"], range(1, VERSION + 1))
    return _from_version_1(document) if document["version"] == 1 else document


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """It knew one objective, split row by row, and only counted the rules that were gone."""
    options, rules = dict(document["options"]), document["rules"]
    # It also spelt out its default schedule, which nobody chose.
    if options["schedule"].items() >= VERSION_1_SCHEDULE.items():
        options["schedule"] = asdict(Schedule(finish=options["schedule"]["finish"]))
    split = {"seed": document["split_seed"], "holdout": options.pop("holdout"), "groups": None}
    split |= {"copies": None, "parts_copies": True, "digest": None}
    # In a steered session, the direction may have been set after the rules were found.
    direction = "any" if document["steered"] else options["direction"]
    check_whole("searches", document["searches"], least=0)
    return {
        **document,
        "split": split,
        "options": options,
        "rules": [{**rule, "question": {"direction": direction}} for rule in rules],
        "companions": {},
        "adjusted": [],
        "tested": [],
        "untraced": max(
            document["searches"] - sum(rule["origin"] != "written" for rule in rules), 0
        ),
    }
