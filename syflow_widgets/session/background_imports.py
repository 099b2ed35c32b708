"""Keeps the imports on our threads from harming the user's own code.

A module is in `sys.modules` from the start of its import. Libraries such as SciPy look for torch
there, without the `import` that would wait for it. And a forked child inherits the lock of an
import that nobody will ever finish.
"""

import importlib
import os
import sys
import threading
import time
import traceback
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

THREAD_PREFIX = "syflow"
FORK_PATIENCE_SECONDS = 120


@cache
def guard_imports() -> None:
    """Call it before any of our threads starts."""
    if "torch" not in sys.modules:
        sys.meta_path.insert(0, _TorchFinder())
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_wait_for_imports, after_in_child=_renew_locks)


class _Loading(ModuleType):
    """A module whose missing attributes wait for its import to end."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") or name == "__version__":
            importlib.import_module(self.__name__)  # Returns at once on the importing thread.
        return ModuleType.__getattribute__(self, name)


class _TorchFinder:
    """Has torch imported as a `_Loading`, and leaves no trace once that is done."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        loader = spec.loader

        def execute(module: ModuleType) -> None:
            vars(loader).pop("exec_module")
            vars(loader).pop("create_module")
            # A new list, since another thread may be going through the old one.
            sys.meta_path = [each for each in sys.meta_path if each is not self]
            try:
                loader.exec_module(module)
            finally:
                module.__class__ = ModuleType

        vars(loader).update(create_module=lambda _: _Loading(name), exec_module=execute)
        return spec


def _wait_for_imports() -> None:
    deadline = time.monotonic() + FORK_PATIENCE_SECONDS
    while _are_importing() and time.monotonic() < deadline:
        time.sleep(0.02)


def _renew_locks() -> None:
    """Python 3.11 has one lock for each `cached_property`, which one of our threads may hold."""
    modules = [y for x, y in sys.modules.items() if x.startswith("syflow_widgets.")]
    classes = (x for module in modules for x in vars(module).values() if isinstance(x, type))
    for member in (x for each in classes for x in vars(each).values()):
        if isinstance(member, cached_property) and "lock" in vars(member):
            vars(member)["lock"] = threading.RLock()


def _are_importing() -> bool:
    """Whether another thread of ours is inside an import. Ours may fork in the middle of one."""
    if threading.current_thread().name.startswith(THREAD_PREFIX):
        return False
    ours = {each.ident for each in threading.enumerate() if each.name.startswith(THREAD_PREFIX)}
    stacks = (
        traceback.walk_stack(top) for key, top in sys._current_frames().items() if key in ours
    )
    return any("importlib" in frame.f_code.co_filename for stack in stacks for frame, _ in stack)
