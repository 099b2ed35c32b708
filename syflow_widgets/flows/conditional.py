"""A conditional flow: a small network learns the distribution of one column given others."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.flows.adam import Adam
from syflow_widgets.flows.trained import SPLINE_PARAMETERS, unbounded_spline, with_gradients

HIDDEN, BATCH, LEARNING_RATE = 48, 512, 0.03
# A step with the spline costs as much as several without, so location and scale are learned first.
AFFINE_STEPS, SPLINE_STEPS = 250, 100
# Shorter tables take fewer steps, so that the network does not overfit.
FULL_TRAINING_ROWS = 8_000
SPLINE_REACH = 4.0
CHUNK_ROWS = 50_000


class _Network:
    """A perceptron with two hidden layers and a linear skip connection, in picklable arrays."""

    def __init__(self, inputs: int, outputs: int) -> None:
        random, widths = np.random.default_rng(0), (inputs, HIDDEN, HIDDEN)
        self._parts: list[Floats] = []  # The biases and then the weights of each layer.
        for before, after in pairwise(widths):
            self._parts += np.split(random.normal(0, before**-0.5, (before + 1, after)), [1])
        self._parts += [np.zeros((1, outputs)), np.zeros((inputs + HIDDEN, outputs))]

    def start_from(self, biases: list[float], first_weights: list[float]) -> None:
        """Set the first outputs' biases, and their weights on the first input."""
        for part, values in zip(self._parts[-2:], (biases, first_weights), strict=True):
            part[0, : len(values)] = values

    def train(
        self,
        loss: Callable[[Tensor, Tensor], Tensor],
        steps: int,
        rows: tuple[Floats, Numbers, Floats | None],
        check: Callable[[], None],
    ) -> None:
        """Minimise `loss(outputs, outcomes)` on `rows`, which are (inputs, outcomes, weights)."""
        inputs, outcomes, weights = rows
        steps = math.ceil(steps * min(len(inputs) / FULL_TRAINING_ROWS, 1) ** 0.5)
        chances = None if weights is None else weights / weights.sum()
        drawn = np.random.default_rng(steps).choice(len(inputs), (steps, BATCH), p=chances)
        with with_gradients():
            known, wanted, *parts = _tensors([inputs, outcomes, *self._parts])
            vector = parameters_to_vector(parts)
            vector_to_parameters(vector, [each.requires_grad_() for each in parts])
            adam = Adam(vector, LEARNING_RATE)  # The parts are now views of the vector.
            for step, batch in enumerate(torch.from_numpy(drawn)):
                check()
                adam.learning_rate = LEARNING_RATE * min((step + 1) / 20, 1) * (1 - step / steps)
                outputs = _outputs(parts, known.index_select(0, batch))
                slopes = torch.autograd.grad(-loss(outputs, wanted[batch]).mean(), parts)
                adam.ascend(parameters_to_vector(slopes).clamp_(-1, 1))
        self._parts = [each.detach().numpy() for each in parts]

    def apply(
        self, transform: Callable[[Tensor, Tensor], Tensor], inputs: Floats, outcomes: Numbers
    ) -> Floats:
        """Return `transform(outputs, outcomes)`, computed in chunks to bound the memory."""
        chunks = []
        for start in range(0, len(inputs), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            known, wanted, *parts = _tensors([inputs[rows], outcomes[rows], *self._parts])
            chunks.append(transform(_outputs(parts, known), wanted).numpy())
        return np.concatenate(chunks, dtype=float)


def _tensors(arrays: list[Numbers]) -> list[Tensor]:
    return [torch.tensor(each, dtype=torch.float32, device="cpu") for each in arrays]


def _outputs(parts: list[Tensor], inputs: Tensor) -> Tensor:
    hidden = inputs
    for biases, weights in zip(parts[:-2:2], parts[1:-2:2], strict=True):
        hidden = torch.nn.functional.silu(torch.addmm(biases, hidden, weights))
    return torch.addmm(parts[-2], torch.cat([inputs, hidden], dim=1), parts[-1])


class ConditionalFlow:
    """The flow z = spline((y − location) / scale), with z standard normal.

    A network predicts the location, the scale and the spline from each row's inputs.
    """

    def __init__(
        self, rows: tuple[Floats, Floats, Floats | None], check: Callable[[], None]
    ) -> None:
        """Train on `rows`, which are (inputs, y, weights). y should have about unit scale.

        The first input is a prediction of y, which the location starts as.
        """
        self._network = _Network(rows[0].shape[1], 2 + SPLINE_PARAMETERS)
        self._network.start_from([0, math.log(np.std(rows[1] - rows[0][:, 0]) + 1e-3)], [1, 0])
        self._network.train(_affine_loss, AFFINE_STEPS, rows, check)
        self._network.train(_spline_loss, SPLINE_STEPS, rows, check)

    def scores(self, inputs: Floats, outcomes: Floats) -> Floats:
        """Return the normal score z of each row."""
        return self._network.apply(lambda *both: _normalised(*both)[0], inputs, outcomes)


def _standardised(outputs: Tensor, outcomes: Tensor) -> tuple[Tensor, Tensor]:
    log_scale = outputs[:, 1].clamp(-7, 3)
    return (outcomes - outputs[:, 0]) / log_scale.exp(), -log_scale


def _normalised(outputs: Tensor, outcomes: Tensor) -> tuple[Tensor, Tensor]:
    """Return z and the log-Jacobian, log dz/dy."""
    standard, log_slope = _standardised(outputs, outcomes)
    scores, spline_log_slope = unbounded_spline(standard, outputs[:, 2:].clamp(-4, 4), SPLINE_REACH)
    return scores, log_slope + spline_log_slope


def _negative_log_density(scores: Tensor, log_slope: Tensor) -> Tensor:
    """Return the negative log-density, with Huber's loss in the tails to resist outliers."""
    zeros = torch.zeros_like(scores)
    return torch.nn.functional.huber_loss(scores, zeros, "none", SPLINE_REACH) - log_slope


def _affine_loss(outputs: Tensor, outcomes: Tensor) -> Tensor:
    return _negative_log_density(*_standardised(outputs, outcomes))


def _spline_loss(outputs: Tensor, outcomes: Tensor) -> Tensor:
    return _negative_log_density(*_normalised(outputs, outcomes))
