"""A session as JSON, written whole or not at all."""

import base64
import errno
import hashlib
import json
import os
import shutil
import stat
import zlib
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import Rule, level_key, rule_from_json, rule_to_json
from syflow_widgets.search.options import check_choice, check_number, check_whole
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.state import State
from syflow_widgets.session.storage.fingerprint import Fingerprint, fingerprint
from syflow_widgets.table import Table
from syflow_widgets.table.arguments import DEFAULT_HOLDOUT, Holdout
from syflow_widgets.table.limits import MAX_CELLS

FORMAT = "syflow-widgets session"
VERSION = 3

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
        "inputs": table.named,
        "control": None if table.control is None else level_key(table.control),
        "adjusted": [str(name) for name in table.adjusted],
        "fingerprint": _fingerprint_of(table),
        "split": _split_of(state.evaluator.split),
        "options": asdict(state.options),
        "rules": [
            {
                "label": entry.label,
                "conditions": rule_to_json(entry.rule),
                "size": state.merit(entry).size,
                "origin": entry.origin,
                "question": asdict(entry.goal),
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
                "question": asdict(claim.goal),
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


def split_json(split: DataSplit) -> dict[str, Any]:
    """What was given as values, and not by name, is kept row by row. Groups are only numbered."""
    table, groups = split.table, split.table.groups
    holdout: Any = table.holdout
    of_rows = table.cases.of_rows if table.cases else np.asarray
    if not isinstance(holdout, float):
        holdout = rule_to_json(holdout) if isinstance(holdout, Rule) else _packed(of_rows(holdout))
    return {
        "seed": split.seed,
        "holdout": holdout,
        "groups": groups and (groups.columns or _packed(of_rows(groups.codes))),
        "copies": table.copies.columns if table.copies else [],
        "separates_copies": split.separates_copies,
        "digest": digest_of(split),
    }


def digest_of(split: DataSplit) -> str:
    return hashlib.sha256(np.packbits(split.held_out).tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class SavedSplit:
    """The keys of `split_json`, checked. Format 1 knew no `copies`, and had no `digest`."""

    seed: int
    holdout: Holdout
    groups: list[str] | Numbers | None
    copies: list[str] | None
    separates_copies: bool
    digest: str | None

    @classmethod
    def read(cls, saved: dict[str, Any]) -> "SavedSplit":
        check_whole("split_seed", saved["seed"], least=0)
        separates = saved["separates_copies"]
        check_choice("separates_copies", separates, (True, False))
        holdout, groups, copies = saved["holdout"], saved["groups"], saved["copies"]
        if isinstance(holdout, list | str):
            holdout = (
                rule_from_json(holdout) if isinstance(holdout, list) else _unpacked(holdout) > 0
            )
        else:
            check_number("holdout", holdout, 0, 1)
            holdout = float(holdout)
        if groups is not None:
            groups = _unpacked(groups) if isinstance(groups, str) else [*map(str, groups)]
        copies = None if copies is None else [*map(str, copies)]
        return cls(saved["seed"], holdout, groups, copies, separates, saved["digest"])

    @property
    def as_saved(self) -> dict[str, Any]:
        """The arguments of `read_table` for the same rows."""
        return {"groups": self.groups, "holdout": self.holdout, "copied": self.copies}

    @property
    def for_other_rows(self) -> dict[str, Any]:
        """Only a share, and groups by name, carry over."""
        return {
            "groups": self.groups if isinstance(self.groups, list) else None,
            "holdout": self.holdout if isinstance(self.holdout, float) else DEFAULT_HOLDOUT,
            "copied": None,
        }

    @property
    def loses_groups(self) -> bool:
        """Whether other rows would lack the groups."""
        return isinstance(self.groups, np.ndarray)


def _packed(values: Numbers) -> str:
    return base64.b64encode(zlib.compress(values.astype("<i4").tobytes())).decode()


def _unpacked(text: str) -> Numbers:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), 2 * MAX_CELLS)
    except zlib.error as error:
        raise ValueError(f"its split cannot be read ({error}).") from None
    return np.frombuffer(data, dtype="<i4")


_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def write_atomically(path: Path, text: str) -> None:
    """A file that is there keeps its permissions. Errors name the path as it was given."""
    real = path.expanduser().resolve()
    if not real.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {real.parent}.")
    if real.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    # A rename would replace it all the same, and root may write anything.
    if real.exists() and not (real.stat().st_mode & _WRITABLE and os.access(real, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    try:
        # A folder, because a temporary file would keep permissions that only its owner can read.
        with TemporaryDirectory(dir=real.parent) as folder:
            draft = Path(folder, real.name)
            draft.write_text(text, encoding="utf-8")
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
