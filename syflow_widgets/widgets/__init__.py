"""Views of a session: snapshots go out to the page, and commands come in."""

from syflow_widgets.widgets.blank import BlankExplorer
from syflow_widgets.widgets.explorer import Explorer

__all__ = ["BlankExplorer", "Explorer"]
