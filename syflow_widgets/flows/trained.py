"""Trained spline flows, and the flow of a joint target. Only this module uses nflows."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from nflows import transforms
from nflows.transforms.splines import rational_quadratic_spline
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.overrides import TorchFunctionMode

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.flows.adam import Adam
from syflow_widgets.tuning import SPLINE_KNOTS

SPLINE_PARAMETERS = 3 * SPLINE_KNOTS - 1
FIT_STEPS, FIT_RATE = 60, 0.2
FLOOR = 1e-6  # No bin is impossible, so that every log-ratio is finite.
JOINT_STEPS = 80
JOINT_BATCH = 256  # Points drawn from each group in a step.
JOINT_HIDDEN = 32
JOINT_NOISE = 2.0
UNIT_SLOPE = math.log(math.e - 1)  # nflows passes slopes through a softplus.


class Splines:
    """A rational-quadratic spline flow (Durkan et al., 2019) for each of some subgroups.

    On the population's CDF the population is uniform. A spline from there to a uniform base is the
    subgroup's CDF, and a bin's probability is the difference of that CDF across the bin.

    Attributes:
        log_chances: [subgroups, bins].
    """

    def __init__(self, counts: Tensor, shares: Floats) -> None:
        """Initialise the splines near the counts [subgroups, bins].

        The knots are quantiles of an equal mixture of the subgroup and the population.
        """
        edges = counts.new_tensor(np.append(0, shares.cumsum()).clip(0, 1)).expand(len(counts), -1)
        own = (pad(counts.cumsum(dim=1), (1, 0)) + edges) / _sizes(counts)
        mixed = (own + edges) / 2
        wanted = counts.new_tensor(np.linspace(0, 1, SPLINE_KNOTS + 1)).repeat(len(counts), 1)
        after = torch.searchsorted(mixed, wanted).clamp(1, len(shares))
        low, high = mixed.gather(1, after - 1), mixed.gather(1, after)
        part = ((wanted - low) / (high - low).clamp(min=1e-12)).clamp(0, 1)
        widths, heights = (
            (x.gather(1, after - 1).lerp(x.gather(1, after), part).diff() + FLOOR).log()
            for x in (edges, own)
        )
        steepness = pad(heights - widths, (1, 1), "replicate")
        slopes = torch.minimum(steepness[:, 1:], steepness[:, :-1])
        with with_gradients():
            self._edges = edges[:, 1:-1].clone()
            self._parameters = torch.cat([widths, heights, slopes], dim=1).requires_grad_()
            self._adam = Adam(self._parameters, 0)
            self._evaluate()

    def train(self, counts: Tensor, learning_rate: float) -> None:
        """Take one gradient step on the log-likelihood of the counts."""
        with with_gradients():
            likelihood = (self._log_chances * (counts / _sizes(counts))).sum()
            self._adam.learning_rate = learning_rate
            self._adam.ascend(*torch.autograd.grad(likelihood, self._parameters))
            self._evaluate()

    def _evaluate(self) -> None:
        knots = SPLINE_KNOTS
        widths, heights, slopes = self._parameters[:, None].tensor_split([knots, 2 * knots], dim=2)
        slopes = slopes.exp()
        slopes = slopes + (-slopes).expm1().neg().log()  # Undoes nflows' softplus.
        at_each_edge = (x.expand(-1, self._edges.shape[1], -1) for x in (widths, heights, slopes))
        cdf = _spline(self._edges, *at_each_edge)[0]
        zeros = cdf.new_zeros(len(cdf), 1)
        self._log_chances = (cdf.diff(prepend=zeros, append=zeros + 1).relu() + FLOOR).log()
        self.log_chances = self._log_chances.detach()


def _sizes(counts: Tensor) -> Tensor:
    # The prior adds one row, distributed as the population.
    return counts.sum(dim=1, keepdim=True) + 1


def fit_spline(counts: Numbers, shares: Floats) -> Floats:
    """Train one spline on one subgroup's counts, and return its `log_chances`."""
    with with_gradients():
        own = torch.tensor(counts[None], dtype=torch.float64, device="cpu")
    splines = Splines(own, shares)
    for step in range(FIT_STEPS):
        splines.train(own, FIT_RATE * (1 - step / FIT_STEPS))
    return splines.log_chances.numpy()


class _InRange(Tensor):
    """A tensor known to lie in [0, 1]. It skips nflows' range check, which waits for the device."""

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.min, torch.max):
            return 0.5
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs or {})


def _spline(values: Tensor, *knots: Tensor) -> tuple[Tensor, Tensor]:
    outputs, log_slope = rational_quadratic_spline(values.as_subclass(_InRange), *knots)
    return outputs, log_slope


def unbounded_spline(values: Tensor, knots: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    """Return each value's spline transform and its log-slope. Beyond ±`reach` it is the identity.

    `knots` is [values, SPLINE_PARAMETERS]. With all of them 0, the whole spline is the identity.
    """
    widths, heights, slopes = knots.tensor_split([SPLINE_KNOTS, 2 * SPLINE_KNOTS], dim=1)
    slopes = pad(slopes, (1, 1)) + UNIT_SLOPE
    # nflows raises an error at exactly 0 and 1.
    within = ((values / reach + 1) / 2).clamp(FLOOR, 1 - FLOOR)
    shares, log_slope = _spline(within, widths, heights, slopes)
    return values + 2 * reach * (shares - within), log_slope


class JointFlow:
    """A masked autoregressive flow (Papamakarios et al., 2017), fitted to groups of points.

    The groups share one flow and differ in its context, so equal groups get equal densities.
    Its batches are too small for a GPU to be quicker.
    """

    def __init__(self, groups: Sequence[Floats], check: Callable[[], None] = lambda: None) -> None:
        self._random, self._axes = np.random.default_rng(0), groups[0].shape[1]
        self._contexts = np.eye(len(groups))
        with with_gradients():
            with torch.device("cpu"), _OwnGenerator():
                layers = [self._layer(), transforms.ReversePermutation(self._axes), self._layer()]
            self._flow = transforms.CompositeTransform(layers).float()
            self._fit(groups, check)

    def log_ratio(self, points: Floats) -> Floats:
        """Return the log-density of the first group minus that of the second, at each point."""
        with torch.no_grad():
            first, second = (self._log_density(points, np.full(len(points), g)) for g in (0, 1))
        ratio: Floats = (first - second).numpy()
        return ratio

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Draw points from the density of the first group."""
        noise = self._put(random.normal(size=(count, self._axes)))
        with torch.no_grad():
            points: Tensor = self._flow.inverse(noise, self._put(self._contexts[[0] * count]))[0]
        return points.numpy()

    def _layer(self) -> Any:
        return transforms.MaskedAffineAutoregressiveTransform(
            self._axes, JOINT_HIDDEN, len(self._contexts), num_blocks=1, activation=torch.tanh
        )

    def _fit(self, groups: Sequence[Floats], check: Callable[[], None]) -> None:
        weights = list(self._flow.parameters())
        vector = parameters_to_vector(weights).detach()
        vector_to_parameters(vector, weights)  # The weights are now views of the vector.
        adam = Adam(vector, learning_rate=0.0)
        labels = np.repeat(np.arange(len(groups)), JOINT_BATCH)
        # Added noise keeps the flow from overfitting a few points in many dimensions.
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
        return torch.tensor(values, dtype=torch.float32, device="cpu")


class _OwnGenerator(TorchFunctionMode):
    """A torch mode that gives nflows a seeded generator, leaving the user's random state alone."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and "generator" in kwargs:
            kwargs = {**kwargs, "generator": self._generator}
        return func(*args, **kwargs or {})


@contextmanager
def with_gradients() -> Iterator[None]:
    """Enable autograd, even if the caller is in `no_grad` or inference mode."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
