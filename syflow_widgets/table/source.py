"""Where a table came from, so that exported code can speak of it as the analyst does."""

import inspect
from typing import Any, NamedTuple


class Source(NamedTuple):
    """The library of its type, and the caller's variable that holds it, if one does."""

    library: str = "pandas"
    variable: str | None = None


def source_of(data: Any) -> Source:
    """Call it on the caller's thread, below the function that they called."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("syflow_widgets."):
        frame = frame.f_back
    scope = {**frame.f_globals, **frame.f_locals} if frame else {}
    # IPython keeps outputs in names such as `_3`.
    names = (name for name, value in scope.items() if value is data and not name.startswith("_"))
    bases = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    library = next((x for x in bases if x in ("pandas", "polars", "pyarrow", "numpy")), "pandas")
    return Source(library, next(names, None))
