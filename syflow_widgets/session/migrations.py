"""Brings a session file of any earlier format up to the present one."""

from dataclasses import asdict
from typing import Any

from syflow_widgets.search.options import Schedule, check_choice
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
    """It knew one objective. It also spelt out its default schedule, which nobody chose."""
    schedule = document["options"]["schedule"]
    if schedule.items() >= VERSION_1_SCHEDULE.items():
        schedule = asdict(Schedule(finish=schedule["finish"]))
    return {
        **document,
        "options": {**document["options"], "schedule": schedule},
        "rules": [{**rule, "objective": "distribution"} for rule in document["rules"]],
    }
