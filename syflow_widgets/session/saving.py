"""Sessions as versioned JSON. docs/file-format.md describes the format."""

import json
from collections.abc import Hashable
from dataclasses import asdict
from typing import Any
from weakref import WeakKeyDictionary

from syflow_widgets.rules import rule_to_json
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.fingerprint import Fingerprint, fingerprint
from syflow_widgets.session.saved_split import split_json
from syflow_widgets.session.state import State
from syflow_widgets.table import Table

FORMAT = "syflow-widgets session"
VERSION = 2

_fingerprints: WeakKeyDictionary[Table, Fingerprint] = WeakKeyDictionary()
_splits: WeakKeyDictionary[DataSplit, dict[str, Any]] = WeakKeyDictionary()


def session_json(state: State, labels_used: int) -> str:
    table = state.table
    document = {
        "format": FORMAT,
        "version": VERSION,
        "target": _as_text(table.target.given_as),
        "target_name": table.target.name,
        "columns": table.read_with,
        "companions": table.named,
        "adjusted": [str(name) for name in table.adjusted],
        "fingerprint": _fingerprint_of(table),
        "split": _split_of(state.evaluator.split),
        "options": asdict(state.options),
        "rules": [
            {
                "label": entry.label,
                "conditions": rule_to_json(entry.rule),
                "size": state.measure(entry).size,
                "origin": entry.origin,
                "question": asdict(entry.question),
                "locked": {str(name): side for name, side in entry.locked.items()},
                "liked": entry.liked,
                "note": entry.note,
            }
            for entry in state.entries
        ],
        "dropped": [str(name) for name in state.dropped],
        "disliked": [rule_to_json(rule) for rule in state.disliked],
        "tested": [
            {
                "conditions": rule_to_json(claim.rule),
                "within": rule_to_json(claim.within),
                "question": asdict(claim.question),
            }
            for claim in state.tested
        ],
        "untraced": state.untraced,
        "steered": state.steered,
        "searches": state.searches,
        "labels_used": labels_used,
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _as_text(names: Hashable | list[Hashable] | None) -> str | list[str] | None:
    if isinstance(names, list):
        return list(map(str, names))
    return None if names is None else str(names)


def _fingerprint_of(table: Table) -> Fingerprint:
    """Remembered, since it reads every cell and an explorer exports after every step."""
    if table not in _fingerprints:
        _fingerprints[table] = fingerprint(table)
    return _fingerprints[table]


def _split_of(split: DataSplit) -> dict[str, Any]:
    if split not in _splits:
        _splits[split] = split_json(split)
    return _splits[split]
