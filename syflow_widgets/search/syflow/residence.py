"""The binned tables that lie on each device, and how long they stay there."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary, WeakSet

import torch

from syflow_widgets.table.discretizer import Discretizer

BINNED: WeakKeyDictionary[Discretizer, dict[torch.device, torch.Tensor]] = WeakKeyDictionary()
_KEPT: WeakSet[Discretizer] = WeakSet()


def release(device: torch.device) -> None:
    """Free a GPU's memory, but for the tables that are kept."""
    for discretizer, known in list(BINNED.items()):
        if discretizer not in _KEPT:
            known.pop(device, None)
    getattr(torch, device.type).empty_cache()


@contextmanager
def keeping(discretizer: Discretizer) -> Iterator[None]:
    """Keep a table's bins on their device from one search to the next, and free them at the end."""
    _KEPT.add(discretizer)
    try:
        yield
    finally:
        _KEPT.discard(discretizer)
        for kind in {device.type for device in BINNED.pop(discretizer, {})} - {"cpu"}:
            getattr(torch, kind).empty_cache()
