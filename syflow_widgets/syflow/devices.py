"""Where the annealing runs, and how much of the table it takes on there."""

from dataclasses import dataclass

import torch

# Below this many values the annealing is a few hundred tiny kernels, which a GPU does not speed up.
CUDA_FROM_VALUES = 500_000


@dataclass(frozen=True)
class Effort:
    """The most rows, features and starts to anneal."""

    rows: int
    features: int
    starts: int


CPU_EFFORT = Effort(rows=6_000, features=16, starts=8)
CUDA_EFFORT = Effort(rows=40_000, features=48, starts=64)


def choose_device(name: str, values: int) -> torch.device:
    """The device that was asked for, or for "auto" the one that suits a table of this size."""
    if name == "auto":
        use_cuda = values >= CUDA_FROM_VALUES and torch.cuda.is_available()
        return torch.device("cuda" if use_cuda else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(
            f"device={name!r} is not there: torch {torch.__version__} sees {count} CUDA devices. "
            "Pass device='auto' or device='cpu'."
        )
    return device


def effort_on(device: torch.device) -> Effort:
    return CUDA_EFFORT if device.type == "cuda" else CPU_EFFORT
