"""Runs one function many times through joblib, and sends its large argument once to each worker."""

import pickle
from collections.abc import Callable, Iterator
from threading import Event, Lock
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

import numpy as np

from syflow_widgets.arrays import Numbers
from syflow_widgets.search.request import Stopped

Shared = TypeVar("Shared")
Result = TypeVar("Result")
_Unpacked: TypeAlias = tuple[Any, Event]

# By a run's token: in the process that started it, and the latest that a worker has unpacked.
_started: dict[str, _Unpacked] = {}
_received: dict[str, _Unpacked] = {}
_receiving = Lock()


def run_each(
    function: Callable[[Shared, int, Event], Result],
    shared: Shared,
    count: int,
    n_jobs: int | None,
    stop: Event,
) -> Iterator[Result]:
    """`function(shared, number, stop)` for each number, in order.

    Once `stop` is set it raises `Stopped`: at once in this process, or else at the next result.
    """
    from joblib import Parallel, delayed  # Slow to import.
    from joblib.parallel import get_active_backend

    token, parallel = (
        uuid4().hex,
        Parallel(n_jobs, return_as="generator", batch_size=1, max_nbytes=0),
    )
    backend = get_active_backend()[0]
    is_local = (
        getattr(backend, "uses_threads", False) or backend.effective_n_jobs(parallel.n_jobs) == 1
    )
    # As one array, which joblib maps into its processes and Dask scatters, both only once.
    packed = np.frombuffer(b"" if is_local else pickle.dumps(shared, protocol=5), dtype=np.uint8)
    _started[token] = shared, stop
    results = parallel(delayed(_call)(function, token, packed, number) for number in range(count))
    try:
        for result in results:
            if stop.is_set():
                results.throw(Stopped())  # Which cancels the other calls.
            yield result
    finally:
        del _started[token]


def _call(
    function: Callable[[Any, int, Event], Result], token: str, packed: Numbers, number: int
) -> Result:
    with _receiving:
        if token not in _started and token not in _received:
            _received.clear()
            _received[token] = pickle.loads(packed.data), Event()
        shared, stop = _started.get(token) or _received[token]
    return function(shared, number, stop)
