"""Imports the heavy libraries on the user's thread, before any thread of ours needs them.

A package that another thread has half imported breaks the user's own imports of it, and a fork.
"""

import os
import sys
import threading
from functools import cached_property
from importlib import import_module

from syflow_widgets.rules.sql import DIALECTS
from syflow_widgets.session.state import State

SYFLOW = "syflow_widgets.search.syflow"
STATISTICS = "scipy.stats", "scipy.cluster.vq"
MODELS = "sklearn.ensemble", "sklearn.decomposition"
EXPORTS = ["sqlglot.optimizer.canonicalize", *(f"sqlglot.dialects.{name}" for name in DIALECTS)]

_deferred: list[str] = []


def needed_for(state: State, searches: bool, adjusts: bool = False) -> list[str]:
    """List the modules that a command needs. `adjusts` means that it may change the question."""
    question = state.question
    fits = adjusts or not question.is_plain or bool(state.options.budget)
    names = [*STATISTICS, *MODELS * (fits or len(question.target.columns) != 1)]
    is_given = adjusts or bool(question.adjustment.names)
    return names + [SYFLOW] * (is_given or (searches and state.options.method == "syflow"))


def load(names: list[str], can_wait: bool = False) -> None:
    """Import modules. With `can_wait`, a notebook first shows the explorer or ends the cell."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    is_in_cell = hasattr(shell, "kernel") and threading.current_thread() is threading.main_thread()
    if shell and can_wait and is_in_cell:
        _deferred.extend(name for name in names if name not in sys.modules)
        if _deferred:
            shell.events.register("post_execute", catch_up)
    else:
        for name in names:
            import_module(name)


def catch_up() -> None:
    """Import the modules that `load` deferred."""
    if _deferred:
        try:
            load(_deferred)
        finally:
            _deferred.clear()
            sys.modules["IPython"].get_ipython().events.unregister("post_execute", catch_up)


def are_loaded() -> bool:
    return not _deferred


def chosen_gpu() -> int | None:
    """Return the CUDA device that this thread uses, without starting CUDA if nobody has."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return int(cuda.current_device()) if cuda and cuda.is_initialized() else None


def choose_gpu(index: int | None) -> None:
    """Make this thread use the device that `chosen_gpu` gave on another, as each has its own."""
    if index is not None:
        sys.modules["torch"].cuda.set_device(index)


def _renew_locks() -> None:
    """Replace the locks of `cached_property` after a fork.

    Python 3.11 has one lock for each such property, which a thread of the parent may have held.
    """
    modules = [y for x, y in sys.modules.items() if x.startswith("syflow_widgets.")]
    classes = (x for module in modules for x in vars(module).values() if isinstance(x, type))
    for member in (x for each in classes for x in vars(each).values()):
        if isinstance(member, cached_property) and "lock" in vars(member):
            vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork") and sys.version_info < (3, 12):
    os.register_at_fork(after_in_child=_renew_locks)
