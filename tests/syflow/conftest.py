import numpy as np
import pytest

from syflow_widgets.search.options import Options
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request
from syflow_widgets.search.sample import Sample
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import read_table


@pytest.fixture
def pose():
    """The problem that a table poses, and its exact search on all the search rows."""

    def pose(data, target, covered=(), **options):
        split = DataSplit(read_table(data, target, holdout=0.25), seed=0)
        features = np.arange(len(split.table.features))
        free = dict.fromkeys(features.tolist(), "both")
        problem = Problem(Request(split, Options(**options), free, covered=covered))
        bins = split.discretizer.bins(problem.rows)
        sample = Sample(split.discretizer, features, bins, problem.statistics)
        return problem, problem.search_on(sample)

    return pose
