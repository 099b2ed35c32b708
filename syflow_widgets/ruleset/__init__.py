"""Unordered probabilistic rule sets, chosen by minimum description length."""

from syflow_widgets.ruleset.code import code_length
from syflow_widgets.ruleset.requests import search

__all__ = ["code_length", "search"]
