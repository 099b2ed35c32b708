"""The subgroups' target distributions, one for each start. All use of nflows is here."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from nflows import transforms
from nflows.transforms.splines import rational_quadratic_spline
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.overrides import TorchFunctionMode

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.syflow.adam import Adam

KNOTS = 8
FIT_STEPS = 60
FLOOR = 1e-5  # No cell is impossible, so that every log-ratio is finite.
JOINT_STEPS = 80
JOINT_BATCH = 256  # Of each group.
JOINT_HIDDEN = 32
JOINT_NOISE = 2.0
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


class JointFlow:
    """A masked autoregressive flow (Papamakarios et al., 2017), fitted to groups of points.

    The groups share one flow and differ in its context, so equal groups get equal densities.
    It is too small to gain from a GPU.
    """

    def __init__(self, groups: Sequence[Floats], check: Callable[[], None] = lambda: None) -> None:
        self._random, self._axes = np.random.default_rng(0), groups[0].shape[1]
        self._contexts = np.eye(len(groups))
        with torch.device("cpu"), _OwnGenerator():
            layers = [self._layer(), transforms.ReversePermutation(self._axes), self._layer()]
            self._flow = transforms.CompositeTransform(layers).float()
        with torch.enable_grad():
            self._fit(groups, check)

    def log_ratio(self, points: Floats) -> Floats:
        """The log-density of the first group, less that of the second."""
        with torch.no_grad():
            first, second = (self._log_density(points, np.full(len(points), g)) for g in (0, 1))
        ratio: Floats = (first - second).numpy()
        return ratio

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Points drawn from the density of the first group."""
        noise = _on_cpu(random.normal(size=(count, self._axes)))
        with torch.no_grad():
            points: Tensor = self._flow.inverse(noise, _on_cpu(self._contexts[[0] * count]))[0]
        return points.numpy()

    def _layer(self) -> Any:
        return transforms.MaskedAffineAutoregressiveTransform(
            self._axes, JOINT_HIDDEN, len(self._contexts), num_blocks=1, activation=torch.tanh
        )

    def _fit(self, groups: Sequence[Floats], check: Callable[[], None]) -> None:
        weights = list(self._flow.parameters())
        vector = parameters_to_vector(weights).detach()
        vector_to_parameters(vector, weights)  # They are now views of the vector.
        adam = Adam(vector, learning_rate=0.0)
        labels = np.repeat(np.arange(len(groups)), JOINT_BATCH)
        # Noise keeps the flow from learning a few points in many dimensions by heart.
        blur = min(JOINT_NOISE * self._axes / min(map(len, groups)), 1) ** 0.5
        for step in range(JOINT_STEPS):
            check()
            batch = np.vstack([self._random.choice(group, JOINT_BATCH) for group in groups])
            batch = batch + self._random.normal(0, blur, batch.shape)
            likelihood = self._log_density(batch, labels).mean()
            adam.learning_rate = 0.03 * (1 - step / JOINT_STEPS)
            adam.ascend(parameters_to_vector(torch.autograd.grad(likelihood, weights)))

    def _log_density(self, points: Floats, groups: Ints) -> Tensor:
        noise, log_slope = self._flow(_on_cpu(points), _on_cpu(self._contexts[groups]))
        density: Tensor = log_slope - noise.square().sum(dim=1) / 2
        return density


class _OwnGenerator(TorchFunctionMode):
    """Makes nflows' constructors draw from a seeded generator, and leave the user's alone."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and "generator" in kwargs:
            kwargs = {**kwargs, "generator": self._generator}
        return func(*args, **kwargs or {})


def _on_cpu(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device="cpu")
