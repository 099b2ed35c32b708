"""The subgroups' target distributions, one for each start. All use of nflows is here."""

import math
from typing import Protocol

import numpy as np
import torch
from nflows.transforms.splines import rational_quadratic_spline
from torch import Tensor

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.syflow.adam import Adam

KNOTS = 8
FIT_STEPS = 60
FLOOR = 1e-5  # No cell is impossible, so that every log-ratio is finite.
UNIT_SLOPE = math.log(math.e - 1)  # nflows passes slopes through a softplus.


class Densities(Protocol):
    parameters: Tensor

    def log_cells(self) -> Tensor:
        """The log-probability of each cell: [starts, cells]."""


class SplineFlows:
    """Rational-quadratic spline flows (Durkan et al., 2019) on the target's own CDF.

    The population is uniform there, so it needs no flow. A spline from [0, 1] to a uniform base is
    the subgroup's CDF, and a cell's probability is the difference of that CDF across the cell.
    """

    def __init__(self, population: Tensor, tilts: Tensor) -> None:
        """Start from `population` [cells] times exp(`tilts`) [starts, cells]."""
        edges = population.cumsum(0)[:-1].clamp(0, 1)  # nflows raises just outside [0, 1].
        middles = (torch.arange(KNOTS, device=edges.device, dtype=edges.dtype) + 0.5) / KNOTS
        heights = tilts[:, torch.bucketize(middles, edges)]
        slopes = heights.new_full((len(tilts), KNOTS + 1), UNIT_SLOPE)
        self.parameters = torch.cat(
            [torch.zeros_like(heights), heights, slopes], dim=1
        ).requires_grad_()
        self._edges = edges.expand(len(tilts), -1)

    def log_cells(self) -> Tensor:
        at_each_edge = self.parameters[:, None].expand(-1, self._edges.shape[1], -1)
        widths, heights, slopes = at_each_edge.tensor_split([KNOTS, 2 * KNOTS], dim=2)
        cdf: Tensor = rational_quadratic_spline(self._edges, widths, heights, slopes)[0]
        ends = cdf.new_zeros(len(cdf), 1)
        return (cdf.diff(prepend=ends, append=ends + 1).clamp(min=0) + FLOOR).log()


class ClassShares:
    """A class target needs no flow: its distribution is a share for each class."""

    def __init__(self, population: Tensor, tilts: Tensor) -> None:
        self.parameters = (population.log() + tilts).requires_grad_()

    def log_cells(self) -> Tensor:
        return self.parameters.log_softmax(dim=1)


def learn(densities: Densities, adam: Adam, log_cells: Tensor, counts: Tensor) -> None:
    """One step up the mean log-likelihood of each start's counts [starts, cells]."""
    likelihood = (counts / counts.sum(dim=1, keepdim=True) * log_cells).sum()
    adam.ascend(*torch.autograd.grad(likelihood, densities.parameters))


def fit_cells(counts: Ints, population: Ints) -> Floats:
    """The cell probabilities of a spline flow fitted to one subgroup's counts."""
    shares = population / population.sum()
    tilt = np.log((counts + shares) / shares)
    on_cpu = (
        torch.tensor(each, dtype=torch.float64, device="cpu") for each in (shares, tilt, counts)
    )
    population_shares, tilts, observed = on_cpu
    flow = SplineFlows(population_shares, tilts[None])
    adam = Adam(flow.parameters, learning_rate=0.1)
    with torch.enable_grad():
        for _ in range(FIT_STEPS):
            learn(flow, adam, flow.log_cells(), observed[None])
    fitted: Floats = flow.log_cells().softmax(dim=1)[0].detach().numpy()
    return fitted
