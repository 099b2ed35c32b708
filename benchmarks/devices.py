"""What searches ask of a GPU, counted on any machine, and their time on one if there is one."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

import syflow_widgets as sw
from benchmarks import modest, tasks
from benchmarks.combinations import Combination
from benchmarks.yardstick import f1, show, timed
from syflow_widgets.search import syflow

ROWS, REPEATS, HALVES = 1_000_000, 3, 10
GPU = torch.device("cuda")


class Operations(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Counts the operations on tensors that are `held`, views aside, and holds their results."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.counts: Counter[str] = Counter()
        self.held = WeakIdKeyDictionary()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if any(torch.is_tensor(each) and each in self.held for each in tree_leaves(args)):
            self.counts["operations"] += not func.is_view
            self.held.update({x: True for x in tree_leaves(result) if torch.is_tensor(x)})
        return result


class PretendedGpu(TorchFunctionMode):
    """Keeps on the CPU the tensors that are asked for on a GPU, and counts their transfers."""

    def __init__(self, operations: Operations) -> None:
        self._counts, self._held = operations.counts, operations.held

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        is_there = bool(args) and torch.is_tensor(args[0]) and args[0] in self._held
        if is_there and func == torch.Tensor.device.__get__:
            return GPU
        if is_there and func is torch.Tensor.cpu:
            self._counts["downloads"] += 1
            return torch.from_numpy(args[0].detach().numpy().copy())
        self._counts["uploads"] += is_there and func is torch.Tensor.new_tensor
        if func is torch.Tensor.to and str(args[1]) == "cuda":
            result = args[0].clone()
        elif str(kwargs.get("device")) == "cuda":
            result = func(*args, **kwargs | {"device": "cpu"})
        else:
            return func(*args, **kwargs)
        is_upload = func in (torch.tensor, torch.Tensor.to)
        self._counts["uploads" if is_upload else "operations"] += 1
        self._counts["bytes uploaded"] += is_upload * result.nbytes
        self._held[result] = True
        return result


def traffic(discover: Callable[..., sw.Session], halves: int = 0) -> dict[str, int]:
    """Run a search with `device="cuda"` on the CPU, and count what a GPU would be asked to do.

    With `halves`, count a stability check of so many instead, which follows that search.
    """
    operations, search = Operations(), syflow.search

    def watched(*arguments: Any) -> Any:
        with PretendedGpu(operations), operations:  # A mode holds for one thread, the session's.
            return search(*arguments)

    with (
        mock.patch.object(syflow, "search", watched),
        mock.patch.object(torch.cuda, "is_available", return_value=True),
    ):
        session = discover(n_rules=1, device="cuda", progress=False)
        if halves:
            operations.counts.clear()
            session.stability(halves)
    return dict(sorted(operations.counts.items()))


def first_rules() -> dict[str, Callable[..., sw.Session]]:
    return {
        "20,000 × 15": partial(sw.discover, modest.shifted(0, 0.3).data, "y"),
        "20,000 × 100, the paper's task": partial(sw.discover, tasks.paper(0).data, "y"),
        "with given=": Combination("numbers", "rest", "given", "plain").make(0).discover,
        "a joint target": Combination("columns", "rest", "none", "plain").make(0).discover,
    }


def on_a_gpu(task: tasks.Task) -> dict[str, float]:
    seconds, masks = {}, []
    for device in ("cpu", "cuda"):
        session = sw.discover(task.data, "y", n_rules=0, device=device, progress=False)
        seconds[device] = timed(session.find)[1]
        masks.append(session.subgroups[0].mask)
    return seconds | {"speed-up": seconds["cpu"] / seconds["cuda"], "F1 of the two": f1(*masks)}


def faint() -> tasks.Task:
    task, others = modest.shifted(0, 0.05, n_rows=ROWS), tasks.paper(1, n_rows=ROWS).data
    return task._replace(data=others.assign(**task.data))


def main() -> None:
    sw.discover(sw.datasets.penguins(), "body_mass_g", progress=False)  # Loads the libraries.
    show("A first rule on a GPU", [{"table": x, **traffic(y)} for x, y in first_rules().items()])
    checks = [{"table": x, **traffic(y, HALVES)} for x, y in [*first_rules().items()][:2]]
    show(f"A stability check of {HALVES} halves", checks)
    if not torch.cuda.is_available():
        return
    rows = []
    makers: dict[str, Callable[[], tasks.Task]] = {
        "the paper's": partial(tasks.paper, 0, n_rows=ROWS),
        "0.05 SD": faint,
    }
    for name, make in makers.items():
        task = make()
        runs = [on_a_gpu(task) for _ in range(REPEATS)]
        rows.append({"task": name, **{key: median(run[key] for run in runs) for key in runs[0]}})
    show(f"Seconds on {ROWS:,} × 100", rows)


if __name__ == "__main__":
    main()
