"""Small tables around the column under test."""

import numpy as np
import pandas as pd

from syflow_widgets.table import read_table


def frame_with(rows=40, **columns):
    """A target `y`, a feature `noise`, and the columns, repeated to fill the rows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": random.normal(size=rows), "noise": random.normal(size=rows)})
    for name, values in columns.items():
        column = pd.Series(values)
        frame[name] = column.iloc[np.arange(rows) % len(column)].reset_index(drop=True)
    return frame


def feature_of(values, **options):
    table = read_table(frame_with(x=values), "y", **options)
    return table.features[table.position("x")]


def names_of(table):
    return [feature.name for feature in table.features]
