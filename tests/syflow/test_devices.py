import numpy as np
import pytest
import torch

import syflow_widgets as sw
from syflow_widgets.search.options import Options
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request
from syflow_widgets.search.study import Study
from syflow_widgets.syflow import annealing, devices, pipeline, search
from syflow_widgets.syflow.soft_rule import Terms
from syflow_widgets.table import read_table

TRUTH = sw.Rule.parse("smoker == 'yes' and bmi >= 30")


class Silent:
    def __getattr__(self, _):
        return lambda *_: None


@pytest.fixture
def request_on_cpu(clinic):
    study = Study(read_table(clinic, "cost"), holdout=0.25, seed=0)
    return Request(study, Options(device="cpu"), dict.fromkeys(range(6), "both"))


def test_no_tensor_strays_to_the_default_device(request_on_cpu):
    with torch.device("meta"):
        assert search(request_on_cpu, Silent()).rule == TRUTH


def test_rule_steps_never_wait_for_the_device(request_on_cpu):
    """A meta tensor has no values, so any step that read one on the host would raise."""
    problem = Problem(request_on_cpu)
    sample, cells = problem.sample, len(problem.present)
    run = annealing.Annealing(
        sample,
        Terms.of(sample, problem.sweeper(sample).limits),
        problem.objective,
        np.zeros((4, cells)),
        row_shares=np.full(len(sample.cells), 1 / len(sample.cells)),
        has_classes=False,
        schedule=sw.Schedule(),
        random=np.random.default_rng(0),
        device=torch.device("meta"),
    )
    assert run.step_rules(torch.zeros(4, cells, device="meta"), steps=3).is_meta


def test_a_gpus_effort_finds_the_same_rule(discover, clinic, monkeypatch):
    monkeypatch.setattr(pipeline, "effort_on", lambda _: devices.CUDA_EFFORT)
    assert discover(clinic, "cost").subgroups[0].rule == TRUTH


@pytest.mark.parametrize(
    ("has_cuda", "values", "expected"),
    [(True, 10**7, "cuda"), (True, 10**4, "cpu"), (False, 10**7, "cpu")],
)
def test_auto_takes_cuda_for_large_tables(monkeypatch, has_cuda, values, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    assert devices.choose_device("auto", values).type == expected


def test_a_device_that_is_not_there_is_named(discover, clinic):
    with pytest.raises(ValueError, match="'cuda:99' is not there"):
        discover(clinic, "cost", device="cuda:99")


def test_running_out_of_memory_loses_nothing(discover, clinic, monkeypatch):
    def exhausted(*_):
        raise torch.cuda.OutOfMemoryError

    session = discover(clinic, "cost")
    before = session.subgroups
    monkeypatch.setattr(annealing.Annealing, "step_rules", exhausted)
    with pytest.raises(MemoryError, match="device='cpu'"):
        session.drop("bmi")
    assert (session.subgroups, session.dropped) == (before, ())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_finds_the_same_rule(discover, clinic):
    (found,) = discover(clinic, "cost", device="cuda").subgroups
    assert (found.rule, found._trace.device) == (TRUTH, "cuda")
