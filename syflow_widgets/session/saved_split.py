"""How the rows were split, in a form that a session file can hold."""

import base64
import hashlib
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import Rule, rule_from_json, rule_to_json
from syflow_widgets.search.options import check_choice, check_number, check_whole
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table.holdout import DEFAULT_HOLDOUT, Holdout
from syflow_widgets.table.limits import MAX_CELLS


def split_json(split: DataSplit) -> dict[str, Any]:
    """What was given as values, and not by name, is kept row by row. Groups are only numbered."""
    table, groups = split.table, split.table.groups
    holdout: Any = table.holdout
    if not isinstance(holdout, float):
        holdout = rule_to_json(holdout) if isinstance(holdout, Rule) else _packed(holdout)
    return {
        "seed": split.seed,
        "holdout": holdout,
        "groups": groups and (groups.columns or _packed(groups.codes)),
        "copies": table.copies.columns if table.copies else [],
        "parts_copies": split.parts_copies,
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
    parts_copies: bool
    digest: str | None

    @classmethod
    def read(cls, saved: dict[str, Any]) -> "SavedSplit":
        check_whole("split_seed", saved["seed"], least=0)
        check_choice("parts_copies", saved["parts_copies"], (True, False))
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
        return cls(saved["seed"], holdout, groups, copies, saved["parts_copies"], saved["digest"])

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
