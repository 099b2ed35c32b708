from functools import cache

import numpy as np
import pytest

from benchmarks.combinations import Combination
from syflow_widgets.search.options import Options
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request
from syflow_widgets.search.sample import Sample
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import read_table

# Between them they have each model of the target, with and without weights.
EACH_MODEL = [
    Combination("numbers", "rest", "none", "plain"),
    Combination("numbers", "rest", "given", "weights"),
    Combination("classes", "rest", "none", "plain"),
    Combination("numbers", "two_arms", "none", "plain"),
    Combination("rates", "slope", "none", "weights"),
    Combination("survival", "rest", "none", "plain"),
]


def posed(split, covered=(), **options):
    features = np.arange(len(split.table.features))
    free = dict.fromkeys(features.tolist(), "both")
    problem = Problem(Request(split, Options(**options), free, covered=covered))
    bins = split.discretizer.bins(problem.rows)
    return problem, problem.search_on(Sample(split.discretizer, features, bins, problem.statistics))


@pytest.fixture
def pose():
    """The problem that a table poses, and its exact search on all the search rows."""
    return lambda data, target, covered=(), **options: posed(
        DataSplit(read_table(data, target, holdout=0.25), seed=0), covered, **options
    )


@cache
def split_of(combination):
    return combination.make(0, 1.0, 3_000).discover(n_rules=0)._runner.split


@pytest.fixture
def pose_question():
    def pose_question(combination, is_later):
        split = split_of(combination)
        return posed(split, (np.arange(split.table.n_rows) % 5 == 0,) * is_later)[1]

    return pose_question
