"""Where a search runs, and how much of the table it takes on there."""

from dataclasses import dataclass

import torch

# Below this many values a search is a few thousand tiny kernels, which a GPU does not speed up.
GPU_FROM_VALUES = 500_000
COLDEST_IN_FLOAT32 = 0.01  # Below this temperature, the soft rule's exponentials overflow.


@dataclass(frozen=True)
class Effort:
    """The most that is annealed.

    Attributes:
        rows, row_share: This many rows, or this share of them if that is more.
        pilot_rows: A much longer table is screened on so many rows first, which may be enough.
        bins_in_torch: Whether features are binned by torch. On a CPU, NumPy is twice as fast.
    """

    rows: int
    row_share: float
    features: int
    starts: int
    pilot_rows: int
    bins_in_torch: bool


CPU_EFFORT = Effort(
    rows=24_000, row_share=1 / 6, features=16, starts=12, pilot_rows=24_000, bins_in_torch=False
)
GPU_EFFORT = Effort(
    rows=100_000, row_share=1 / 3, features=24, starts=32, pilot_rows=10**9, bins_in_torch=True
)


def choose_device(name: str, values: int) -> torch.device:
    """The device that was asked for, or for "auto" the one that suits a table of this size."""
    if name == "auto":
        gpus = (kind for kind in ("cuda", "mps") if values >= GPU_FROM_VALUES and _count(kind))
        return torch.device(next(gpus, "cpu"))
    device = torch.device(name)
    if device.type != "cpu" and (device.index or 0) >= (count := _count(device.type)):
        raise ValueError(
            f"device={name!r} is not there: torch {torch.__version__} sees {count} "
            f"{device.type.upper()} devices. Pass device='auto' or device='cpu'."
        )
    return device


def effort_on(device: torch.device) -> Effort:
    return CPU_EFFORT if device.type == "cpu" else GPU_EFFORT


def float_type(device: torch.device, temperature: float) -> torch.dtype:
    """The narrowest type in which the soft rule can be this cold."""
    if temperature >= COLDEST_IN_FLOAT32:
        return torch.float32
    if device.type == "mps":
        raise ValueError(
            f"end_temperature={temperature} needs float64, which MPS lacks. Raise it to "
            f"{COLDEST_IN_FLOAT32}, or pass device='cpu'."
        )
    return torch.float64


def _count(kind: str) -> int:
    if kind == "mps":
        return int(torch.backends.mps.is_available())
    return max(torch.cuda.device_count(), 1) if torch.cuda.is_available() else 0
