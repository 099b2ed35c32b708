"""Rules as strict JSON data, with the type of every name, bound and level kept."""

import datetime
import math
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.conditions import Condition, Interval, Levels, Missing
from syflow_widgets.rules.rule import Rule

_KINDS: dict[str, type[Condition]] = {"interval": Interval, "levels": Levels, "missing": Missing}
# JavaScript, and so any JSON that passes through a browser, rounds larger integers.
_LARGEST_SAFE_INTEGER = 2**53


def rule_to_json(rule: Rule) -> list[dict[str, Any]]:
    """One object for each condition."""
    return [
        {"kind": type(condition).__name__.lower()}
        | {f.name: _encode(getattr(condition, f.name)) for f in fields(condition) if f.init}
        for condition in rule.conditions
    ]


def rule_from_json(data: Any) -> Rule:
    """The inverse of `rule_to_json`. Anything else is a ValueError."""
    try:
        if not isinstance(data, list):
            raise TypeError("expected a list of conditions")
        return Rule(_condition(**entry) for entry in data)
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a saved rule: {error}.") from None


def _condition(kind: str, **values: Any) -> Condition:
    if kind not in _KINDS:
        raise TypeError(f"{kind!r} is no kind of condition")
    return _KINDS[kind](**{name: _decode(value) for name, value in values.items()})


def _encode(value: object) -> Any:
    match value:
        case np.bool_() | np.integer() | np.floating():
            return _encode(value.item())
        case tuple():
            return [_encode(part) for part in value]
        case pd.Timestamp():
            return {"timestamp": value.isoformat()}
        case pd.Timedelta():
            return {"duration": str(value), "unit": value.unit}
        case datetime.time():
            return {"time": value.isoformat()}
        case int() if abs(value) > _LARGEST_SAFE_INTEGER:
            return {"integer": str(value)}
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | str() | int() | float():
            return value
    # Only a name gets here, and its text finds the same column.
    return str(value)


def _decode(data: Any) -> Any:
    match data:
        case list():
            return tuple(map(_decode, data))
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"duration": str(text), "unit": "s" | "ms" | "us" | "ns" as unit}:
            return pd.Timedelta(text).as_unit(unit)
        case {"time": str(text)}:
            return datetime.time.fromisoformat(text)
        case {"integer": str(text)}:
            return int(text)
        case {"float": str(text)}:
            return float(text)
        case dict():
            raise TypeError(f"unknown value {data!r}")
    return data
