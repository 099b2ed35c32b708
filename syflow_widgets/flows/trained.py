"""Splines, and the flow of a joint target. All use of nflows stays here."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from nflows import transforms
from nflows.transforms.splines import rational_quadratic_spline
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.overrides import TorchFunctionMode

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.flows.adam import Adam

KNOTS = 8
SPLINE_PARAMETERS = 3 * KNOTS - 1
FIT_STEPS = 60
FLOOR = 1e-5  # No bin is impossible, so that every log-ratio is finite.
JOINT_STEPS = 80
JOINT_BATCH = 256  # Of each group.
JOINT_HIDDEN = 32
JOINT_NOISE = 2.0
UNIT_SLOPE = math.log(math.e - 1)  # nflows passes slopes through a softplus.


def fit_spline(counts: Numbers, population: Numbers) -> Floats:
    """The bin probabilities of a rational-quadratic spline flow (Durkan et al., 2019).

    On the population's CDF the population is uniform. A spline from there to a uniform base is the
    subgroup's CDF, and a bin's probability is the difference of that CDF across the bin.
    """
    shares = population / population.sum()
    inner_edges = shares.cumsum()[:-1].clip(0, 1)  # nflows raises just outside [0, 1].
    middles = inner_edges.searchsorted((np.arange(KNOTS) + 0.5) / KNOTS)
    heights = np.log((counts + shares) / shares.clip(FLOOR))[middles].clip(np.log(FLOOR))
    initial = np.concatenate([np.zeros(KNOTS), heights, np.full(KNOTS + 1, UNIT_SLOPE)])

    def log_bins() -> Tensor:
        at_each_edge = parameters.expand(len(edges), -1).tensor_split([KNOTS, 2 * KNOTS], dim=1)
        cdf: Tensor = rational_quadratic_spline(edges, *at_each_edge)[0]
        ends = cdf.new_zeros(1)
        return (cdf.diff(prepend=ends, append=ends + 1).clamp(min=0) + FLOOR).log()

    with with_gradients():
        parameters, edges, observed = (
            torch.tensor(each, dtype=torch.float64, device="cpu")
            for each in (initial, inner_edges, counts / counts.sum())
        )
        adam = Adam(parameters.requires_grad_(), learning_rate=0.1)
        for _ in range(FIT_STEPS):
            adam.ascend(*torch.autograd.grad(observed @ log_bins(), parameters))
    fitted: Floats = log_bins().softmax(dim=0).detach().numpy()
    return fitted


def unbounded_spline(values: Tensor, knots: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    """A spline of each value within ±`reach`, and the log of its slope. Beyond, it is the identity.

    `knots` is [values, SPLINE_PARAMETERS]. With all of them 0, the whole spline is the identity.
    """
    widths, heights, slopes = knots.tensor_split([KNOTS, 2 * KNOTS], dim=1)
    slopes = torch.nn.functional.pad(slopes, (1, 1)) + UNIT_SLOPE
    within = ((values / reach + 1) / 2).clamp(FLOOR, 1 - FLOOR)  # nflows raises at its very ends.
    shares, log_slope = rational_quadratic_spline(within, widths, heights, slopes)
    return values + 2 * reach * (shares - within), log_slope


class JointFlow:
    """A masked autoregressive flow (Papamakarios et al., 2017), fitted to groups of points.

    The groups share one flow and differ in its context, so equal groups get equal densities.
    """

    def __init__(
        self,
        groups: Sequence[Floats],
        device: torch.device | str = "cpu",
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self._device = device
        self._random, self._axes = np.random.default_rng(0), groups[0].shape[1]
        self._contexts = np.eye(len(groups))
        with with_gradients():
            with torch.device("cpu"), _OwnGenerator():
                layers = [self._layer(), transforms.ReversePermutation(self._axes), self._layer()]
            self._flow = transforms.CompositeTransform(layers).float().to(device)
            self._fit(groups, check)

    def log_ratio(self, points: Floats) -> Floats:
        """The log-density of the first group, less that of the second."""
        with torch.no_grad():
            first, second = (self._log_density(points, np.full(len(points), g)) for g in (0, 1))
        ratio: Floats = (first - second).cpu().numpy()
        return ratio

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Points drawn from the density of the first group."""
        noise = self._put(random.normal(size=(count, self._axes)))
        with torch.no_grad():
            points: Tensor = self._flow.inverse(noise, self._put(self._contexts[[0] * count]))[0]
        return points.cpu().numpy()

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
        noise, log_slope = self._flow(self._put(points), self._put(self._contexts[groups]))
        density: Tensor = log_slope - noise.square().sum(dim=1) / 2
        return density

    def _put(self, values: Floats) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


class _OwnGenerator(TorchFunctionMode):
    """Makes nflows' constructors draw from a seeded generator, and leave the user's alone."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and "generator" in kwargs:
            kwargs = {**kwargs, "generator": self._generator}
        return func(*args, **kwargs or {})


@contextmanager
def with_gradients() -> Iterator[None]:
    """Whatever mode the caller's own torch code is in."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
