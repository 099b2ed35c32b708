"""Reads the fields of structs as columns."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping

import pandas as pd

from syflow_widgets.rules import Field, lineage
from syflow_widgets.rules.extraction import field_of, nested_cells
from syflow_widgets.table.limits import DEEPEST_FIELD, FEWEST_TERM_ROWS, MOST_FIELDS


def fields_of(
    name: Hashable, column: pd.Series, taken: Collection[str] = ()
) -> Iterator[tuple[Field, pd.Series]]:
    """Yield a column's fields whose names are not `taken`, each followed by those within it.

    Dictionaries with very many keys are no structs, and a key of a few rows may be somebody's data.
    """
    is_deep = len(lineage(name)) > DEEPEST_FIELD
    cells = [*filter(None, () if is_deep else nested_cells(column, (Mapping,)) or ())]
    keys = Counter(key for cell in cells for key in cell if isinstance(key, str))
    for key in keys if len(keys) <= MOST_FIELDS else ():
        field = Field(name, key)
        if keys[key] >= min(FEWEST_TERM_ROWS, len(cells)) and str(field) not in taken:
            values = field_of(field, column)
            yield field, values
            yield from fields_of(field, values, taken)
