"""The `holdout` argument: a share of the rows, or just these rows."""

from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Levels, Rule, rule_mask
from syflow_widgets.table.alignment import locate

Holdout: TypeAlias = float | Rule | Bools
DEFAULT_HOLDOUT = 0.25
_FORMS = "holdout must be a number from 0 to 1, rule text, or true or false for each row"


def read_holdout(frame: pd.DataFrame, given: Any, by_index: bool) -> Holdout:
    if isinstance(given, Real) and not isinstance(given, bool):
        if not 0 <= float(given) <= 1:
            raise ValueError(f"holdout must be from 0 to 1, not {given}.")
        return float(given)
    if isinstance(given, str) and given not in map(str, frame.columns):
        given = Rule.parse(given)
    holdout = given if isinstance(given, Rule) else _marked(frame, given, by_index)
    if not held_out_rows(frame, holdout).any():
        what = (
            f"No row meets holdout={str(given)!r}"
            if isinstance(given, Rule)
            else "holdout= marks no row"
        )
        raise ValueError(f"{what}. To test nothing, pass holdout=0.")
    return holdout


def held_out_rows(frame: pd.DataFrame, holdout: Rule | Bools) -> Bools:
    return rule_mask(holdout.conditions, frame) if isinstance(holdout, Rule) else holdout


def _marked(frame: pd.DataFrame, given: Any, by_index: bool) -> Rule | Bools:
    if not isinstance(given, str) and not hasattr(given, "__len__"):
        raise TypeError(f"{_FORMS}, not {given!r}.")
    series, column = locate(frame, given, by_index, "holdout")
    if infer_dtype(series) != "boolean":
        raise TypeError(f"{_FORMS}, but its values are {series.dtype}.")
    if series.isna().any():
        raise ValueError("holdout= has missing values. Fill them with True or False.")
    if column is not None:
        return Rule([Levels(column, [True])])
    return np.array(series, dtype=bool)
