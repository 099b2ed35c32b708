"""A search on a GPU beside one on the CPU. With no GPU, the share that would stay on the host."""

import time
from statistics import median
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

import syflow_widgets as sw
from benchmarks import modest, tasks
from benchmarks.yardstick import f1, show, timed
from syflow_widgets.search import syflow
from syflow_widgets.search.syflow import devices, pipeline

ROWS, REPEATS = 1_000_000, 3


class TorchClock(TorchFunctionMode):
    """Adds up the seconds spent making tensors of host arrays, and in all other torch calls."""

    def __init__(self) -> None:
        self.seconds = {"copying in": 0.0, "device": 0.0}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        began = time.perf_counter()
        result = func(*args, **kwargs or {})
        kind = "copying in" if func is torch.tensor else "device"
        self.seconds[kind] += time.perf_counter() - began
        return result


def host_share(task: tasks.Task) -> dict[str, float]:
    def opened() -> sw.Session:
        return sw.discover(task.data, "y", n_rules=0, device="cpu", progress=False)

    session, reading = timed(opened)
    on_cpu = timed(session.find)[1]
    session, clock, search = opened(), TorchClock(), syflow.search

    def clocked(*arguments: Any) -> Any:
        with clock:  # A mode holds for one thread, so it is entered on the session's.
            return search(*arguments)

    with (
        mock.patch.object(pipeline, "effort_on", return_value=devices.GPU_EFFORT),
        mock.patch.object(syflow, "search", clocked),
    ):
        host = timed(session.find)[1] - sum(clock.seconds.values())
    return {
        "reading the table": reading,
        "search on the CPU": on_cpu,
        "host": host,
        **clock.seconds,
        "host / search": host / on_cpu,
        "F1": f1(session.subgroups[0].mask, task.truths[0]),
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
    rows, measure = [], on_a_gpu if torch.cuda.is_available() else host_share
    for name, make in {
        "the paper's": lambda: tasks.paper(0, n_rows=ROWS),
        "0.05 SD": faint,
    }.items():
        task = make()
        runs = [measure(task) for _ in range(REPEATS)]
        rows.append({"task": name, **{key: median(run[key] for run in runs) for key in runs[0]}})
    show(f"Seconds on {ROWS:,} × 100", rows)


if __name__ == "__main__":
    main()
