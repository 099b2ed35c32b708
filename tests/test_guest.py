"""While torch loads behind the explorer, the user's own code goes on unharmed."""

import subprocess
import sys

import pytest

WHILE_LOADING = """
import sys, time, types
import numpy as np, scipy.stats
import syflow_widgets as sw

explorer = sw.explore(sw.datasets.penguins(), "body_mass_g", n_rules=1)
while "torch" not in sys.modules:
    time.sleep(0.001)
assert "Tensor" not in vars(sys.modules["torch"])
"""
USE = """
assert sys.modules["torch"].Tensor
assert scipy.stats.zscore(np.arange(3.0))[1] == 0
explorer.session.wait()
assert type(sys.modules["torch"]) is types.ModuleType
assert not any("syflow" in type(each).__module__ for each in sys.meta_path)
"""
FORK = """
import multiprocessing

def job(_):
    return len(sw.discover(sw.datasets.penguins(), "sex", n_rules=1, progress=False).subgroups)

with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(job, [0]).get(120) == [1]
explorer.session.wait()
"""


def run(code):
    job = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert job.returncode == 0, job.stderr


def test_a_library_that_looks_for_torch_gets_all_of_it():
    run(WHILE_LOADING + USE)


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_a_forked_child_can_search():
    run(WHILE_LOADING + FORK)
