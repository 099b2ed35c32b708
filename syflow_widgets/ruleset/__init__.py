"""Unordered probabilistic rule sets, chosen by minimum description length."""

from syflow_widgets.ruleset.code import code_length
from syflow_widgets.ruleset.learning import learn
from syflow_widgets.ruleset.model import Model
from syflow_widgets.ruleset.requests import search
from syflow_widgets.ruleset.text import describe

__all__ = ["Model", "code_length", "describe", "learn", "search"]
