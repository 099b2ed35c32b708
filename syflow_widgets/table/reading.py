"""From what the user passed to a `Table`."""

from typing import Any

import pandas as pd

from ..rules import as_frame, find_column
from .features import read_feature
from .table import Table
from .target import read_target


def read_table(
    data: Any, target: Any, *, features: Any = None, ignore: Any = None, categorical: Any = None
) -> Table:
    frame = as_frame(data).copy()
    is_name = isinstance(target, str | int)
    series = find_column(frame, target) if is_name else pd.Series(target)
    column = series.name if is_name else None
    codes = categorical or ()
    read = [
        read_feature(name, values, name in codes)
        for name, values in frame.items()
        if name != column and name not in (ignore or ()) and (features is None or name in features)
    ]
    usable = tuple(feature for feature in read if not isinstance(feature, str))
    return Table(frame, usable, read_target(series, column, column in codes), ())
