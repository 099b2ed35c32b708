import threading
from functools import partial
from unittest import mock
from weakref import WeakSet

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import syflow_widgets as sw
from benchmarks import modest
from benchmarks.combinations import PLANTED
from benchmarks.devices import traffic
from benchmarks.yardstick import f1
from syflow_widgets.search.request import Stopped
from syflow_widgets.search.syflow import annealing, ascent, devices, screening, search
from syflow_widgets.search.syflow.devices import BinnedTable
from syflow_widgets.search.syflow.soft_rule import Terms
from tests.syflow.conftest import EACH_MODEL

TRUTH = sw.Rule.parse("smoker == 'yes' and bmi >= 30")
CPU, META = torch.device("cpu"), torch.device("meta")


class Silent:
    def __getattr__(self, _):
        return lambda *_: None


@pytest.fixture
def broken_gpu(monkeypatch):
    """torch is told that there is a GPU, and then cannot use it."""
    real = BinnedTable.__init__

    def fail_off_the_cpu(self, problem, count, device, *others):
        if device.type != "cpu":
            raise RuntimeError("no kernel image is available\nA long hint follows.")
        real(self, problem, count, device, *others)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "GPU_FROM_VALUES", 0)
    monkeypatch.setattr(BinnedTable, "__init__", fail_off_the_cpu)


@pytest.mark.parametrize("objective", ["distribution", "mean"])
def test_no_tensor_strays_to_the_default_device(pose, clinic, objective):
    problem, _ = pose(clinic, "cost", device="cpu", objective=objective)
    with META:
        assert search(problem.request, Silent()).rule == TRUTH


class OnlyMeta(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.dim()]
        assert len({each.device for each in tensors}) <= 1, func
        return func(*args, **kwargs or {})


@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize("combination", EACH_MODEL, ids=str)
def test_a_rounds_steps_are_read_only_once(pose_question, combination, is_later):
    """A meta tensor has no values, so anything else that read one on the host would raise."""
    exact = pose_question(combination, is_later)
    terms, statistics = Terms(exact.sample, exact.limits), exact.sample.statistics
    edges, slopes = np.zeros((2, len(terms.columns))), np.ones((2, statistics.width))
    with OnlyMeta(), mock.patch.object(ascent, "on_host", return_value=[edges.T]) as reading:
        steps = ascent.Ascent(terms, statistics, 2, 1_000, torch.float32, META)
        steps.rules.set_temperature(0.1)
        steps.ascend(edges, (edges - 1, edges + 1), slopes, 0.1, 5, np.ones(2))
    assert [call.args[0].is_meta for call in reading.call_args_list] == [True]


@pytest.fixture
def pretend_gpu(monkeypatch):
    """Lists the searches that took a GPU. Their tensors stay on the CPU."""
    taken = []

    def expect(placement, values, real=devices.Placement.expect):
        real(placement, values)
        taken.extend([placement.device.type] * (placement.device != CPU))
        placement.device = CPU

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices.Placement, "expect", expect)
    monkeypatch.setattr(devices.Placement, "_free", lambda *_: None)
    return taken


@pytest.mark.parametrize(("shift", "expected"), [(2, []), (0.12, ["cuda"])])
def test_auto_takes_a_gpu_only_if_the_pilot_leaves_much_work(
    discover, pretend_gpu, monkeypatch, shift, expected
):
    monkeypatch.setattr(devices, "GPU_FROM_VALUES", 900_000)
    discover(modest.shifted(0, shift, n_rows=60_000).data, "y")
    assert pretend_gpu == expected


def test_a_gpu_serves_one_search_at_a_time_and_stop_ends_the_wait(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    place = partial(devices.Placement, "cuda", 0, mock.Mock(side_effect=[None, Stopped]))
    with place(), pytest.raises(Stopped), place():
        pass
    with place() as placement:
        assert placement.check.call_count == 2


def test_a_stopped_search_leaves_nothing_on_its_gpu(pose, clinic, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    discretizer, held = pose(clinic, "cost")[0].discretizer, WeakSet()
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: left.append(len(held)))
    left = []

    def stopped_search(device):
        bins, edges = torch.zeros(1), torch.zeros(1)
        devices.BINNED[discretizer] = {device: bins}
        held.update([bins, edges])
        raise Stopped

    with pytest.raises(Stopped), devices.Placement("cuda", 0, lambda: None) as placement:
        stopped_search(placement.device)
    assert left == [0]


@pytest.mark.parametrize("objective", ["distribution", "mean"])
@pytest.mark.parametrize("effort", [devices.CPU_EFFORT, devices.GPU_EFFORT], ids=["cpu", "gpu"])
@pytest.mark.parametrize("divisor", [1, 4])
def test_the_devices_bins_and_sums_are_the_hosts(pose, clinic, divisor, effort, objective):
    odd = clinic.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(clinic.age, "ns"),
        huge=clinic.age.astype("uint64") + np.uint64(2**63),
        narrow=clinic.bmi.astype("float32"),
        shop=[f"shop {row % 300}" for row in clinic.index],
    )
    problem, exact = pose(odd, "cost", ((clinic.age > 55).to_numpy(),), objective=objective)
    count = len(problem.rows) // divisor
    binned = BinnedTable(problem, count, CPU, effort, lambda: None)
    sample, rows = binned.sample(count, problem.features), np.arange(count)
    assert (sample.bins == exact.sample.bins[:, rows]).all()
    assert binned.sums_by_bin(problem.features) == pytest.approx(exact.sample.table(rows))
    assert binned.sums_by_bin(problem.features, rows[::3]) == pytest.approx(
        exact.sample.table(rows[::3])
    )


@pytest.mark.parametrize(("shift", "screened"), [(2, [24_000]), (0.12, [24_000, 100_000])])
def test_a_long_table_is_read_whole_only_for_a_faint_effect(discover, shift, screened):
    data, (truth,), _ = modest.shifted(0, shift, n_rows=100_000)
    with mock.patch.object(screening, "BinnedTable", wraps=BinnedTable) as binning:
        (found,) = discover(data, "y", device="cpu").subgroups
    assert [call.args[1] for call in binning.call_args_list] == screened
    assert f1(found.mask, truth) > 0.85


def test_a_gpus_effort_finds_the_same_rule(discover, clinic, monkeypatch):
    monkeypatch.setattr(devices, "effort_on", lambda _: devices.GPU_EFFORT)
    assert discover(clinic, "cost").subgroups[0].rule == TRUTH


@pytest.mark.parametrize(
    ("has_cuda", "has_mps", "values", "expected"),
    [
        (True, True, 10**8, "cuda"),
        (False, True, 10**8, "cpu"),
        (True, True, 10**4, "cpu"),
        (False, False, 10**8, "cpu"),
    ],
)
def test_auto_takes_cuda_for_large_tables_and_never_mps(
    monkeypatch, has_cuda, has_mps, values, expected
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    assert devices.choose_device("auto", values).type == expected


@pytest.mark.parametrize("device", ["cuda:99", "mps"])
def test_a_device_that_is_not_there_is_named(discover, clinic, monkeypatch, device):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(ValueError, match=f"'{device}' is not there"):
        discover(clinic, "cost", device=device)


def test_mps_names_a_temperature_that_is_too_cold_for_it():
    assert devices.float_type(torch.device("mps"), sw.Schedule().end_temperature) == torch.float32
    with pytest.raises(ValueError, match=r"end_temperature=0\.002 needs float64"):
        devices.float_type(torch.device("mps"), 0.002)


@pytest.mark.usefixtures("broken_gpu")
def test_auto_falls_back_to_the_cpu_with_one_note(discover, clinic):
    session = discover(clinic, "cost", n_rules=2)
    assert session.subgroups == discover(clinic, "cost", n_rules=2, device="cpu").subgroups
    assert session.notes == (
        "The search ran on the CPU, because CUDA failed: no kernel image is available",
    )


@pytest.mark.usefixtures("broken_gpu")
def test_a_device_that_was_asked_for_does_not_fall_back(discover, clinic):
    with pytest.raises(RuntimeError, match="no kernel image"):
        discover(clinic, "cost", device="cuda")


def test_running_out_of_memory_loses_nothing(discover, clinic, monkeypatch):
    def exhausted(*_):
        raise torch.cuda.OutOfMemoryError

    session = discover(clinic, "cost")
    before = session.subgroups
    monkeypatch.setattr(annealing.Annealing, "rounds", exhausted)
    with pytest.raises(MemoryError, match="device='cpu'"):
        session.drop("bmi")
    assert (session.subgroups, session.dropped) == (before, ())


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_finds_the_same_rule(discover, clinic, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"needs a {device} device")
    (found,) = discover(clinic, "cost", device=device).subgroups
    assert (found.rule, found._trace.device) == (TRUTH, device)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("combination", EACH_MODEL, ids=str)
def test_a_gpus_path_answers_every_question(combination, device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a cuda device")
    monkeypatch.setattr(devices, "effort_on", lambda _: devices.GPU_EFFORT)
    asked = combination.make(0, 1.5, 6_000)
    (found,) = asked.discover(n_rules=1, device=device).subgroups
    assert f1(found.mask, PLANTED.mask(asked.data)) > 0.85


def test_the_worker_takes_the_gpu_that_the_callers_thread_has_chosen(discover, clinic, monkeypatch):
    chosen = {threading.current_thread().name: 1}
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(
        torch.cuda, "current_device", lambda: chosen[threading.current_thread().name]
    )
    monkeypatch.setattr(
        torch.cuda, "set_device", lambda j: chosen.update({threading.current_thread().name: j})
    )
    discover(clinic, "cost", device="cpu")
    assert chosen["syflow-worker"] == 1


def test_a_first_rule_asks_few_operations_and_transfers_of_a_gpu(clinic):
    counts = traffic(partial(sw.discover, clinic, "cost"))
    assert 500 < counts["operations"] < 3_300
    assert 12 < counts["uploads"] < 180
    assert 12 < counts["downloads"] < sw.Schedule().steps
