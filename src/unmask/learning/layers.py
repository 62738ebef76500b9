"""Small dense networks in NumPy. Values are (..., units, samples), in float32.

Leading axes hold separate networks, so one call serves all the bands.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.types import Array

LIMIT = 6  # Standard deviations; an input unlike any in training goes no further.
_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread: on matrices this small, more only spin."""
    return _controller().limit(limits=1, user_api="blas")


def sigmoid(z: Array) -> Array:
    """In place."""
    z *= 0.5
    np.tanh(z, out=z)
    z += 1
    z *= 0.5
    return z


def softmax(scores: Array) -> Array:
    # The floor keeps the gradients of unlikely classes from becoming denormal, which is slow.
    shares = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), -30))
    shares /= shares.sum(axis=-2, keepdims=True)
    return shares


def one_hot(labels: Array, classes: int) -> Array:
    """Labels, (..., samples), as (..., classes, samples)."""
    return labels[..., None, :] == np.arange(classes)[:, None]


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Z-scores by the statistics of the training inputs, each (..., dimensions, 1)."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, inputs: Array, axis: int | tuple[int, ...] = -1) -> "Standardiser":
        spread = inputs.std(axis, keepdims=True) + np.float32(1e-3)
        return cls(inputs.mean(axis, keepdims=True), spread)

    def __call__(self, inputs: Array) -> Array:
        standard = inputs - self.mean
        standard /= self.scale
        return np.clip(standard, -LIMIT, LIMIT, out=standard)


@dataclass(frozen=True, eq=False)
class Layers:
    """`weights` are (..., outputs, inputs) and `biases` (..., outputs, 1).

    The last layer is linear. The others are sigmoid, or with `rectified` max(0, z).
    """

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    rectified: bool = False

    def __post_init__(self) -> None:
        shapes = [weights.shape for weights in self.weights]
        if [(*shape[:-1], 1) for shape in shapes] != [bias.shape for bias in self.biases] or any(
            lower[-2] != upper[-1] for lower, upper in pairwise(shapes)
        ):
            raise UnmaskError("the network's arrays do not fit one another")

    @classmethod
    def random(
        cls,
        sizes: Sequence[int],
        rng: np.random.Generator,
        leading: tuple[int, ...] = (),
        rectified: bool = False,
    ) -> "Layers":
        weights = tuple(
            rng.standard_normal((*leading, outputs, inputs), np.float32) / inputs**0.5
            for inputs, outputs in pairwise(sizes)
        )
        biases = tuple(np.zeros((*leading, size, 1), np.float32) for size in sizes[1:])
        return cls(weights, biases, rectified)

    @property
    def parameters(self) -> list[Array]:
        return [*self.weights, *self.biases]

    def __call__(self, inputs: Array) -> Array:
        return self.activations(inputs)[-1]

    def activations(self, inputs: Array) -> list[Array]:
        """The inputs, then each layer's output."""
        values = [inputs]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            if len(values) > 1 and self.rectified:
                np.maximum(values[-1], 0, out=values[-1])
            elif len(values) > 1:
                sigmoid(values[-1])
            values.append(weights @ values[-1])
            values[-1] += bias
        return values

    def gradients(
        self, values: Sequence[Array], error: Array, inputs: int = 0
    ) -> tuple[list[Array], Array]:
        """Back-propagate the loss's gradient at the output, given the `activations`.

        Gives its gradients in the `parameters`, and in the first `inputs` inputs.
        """
        for_weights, for_biases = [], []
        ones = np.ones((error.shape[-1], 1), np.float32)
        for layer in reversed(range(len(self.weights))):
            for_weights.append(error @ values[layer].mT)
            for_biases.append(error @ ones)
            error = self.weights[layer].mT[..., : None if layer else inputs, :] @ error
            if layer:
                _times_slope(error.reshape(-1), values[layer].reshape(-1), self.rectified)
        return for_weights[::-1] + for_biases[::-1], error


class Adam:
    """Kingma and Ba's optimiser. It changes contiguous `parameters` in place."""

    def __init__(self, parameters: Sequence[Array]) -> None:
        self._flat = [parameter.reshape(-1) for parameter in parameters]
        self._moments = [np.zeros((2, len(flat)), np.float32) for flat in self._flat]
        self._steps = 0

    def step(self, gradients: Sequence[Array], rate: float) -> None:
        self._steps += 1
        unbiased = np.float32(rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps))
        for flat, gradient, moments in zip(self._flat, gradients, self._moments, strict=True):
            _adam(flat, gradient.reshape(-1), moments[0], moments[1], unbiased)


@kernel
def _times_slope(error: Array, outputs: Array, rectified: bool) -> None:
    one = np.float32(1)
    for n in range(len(error)):
        error[n] *= np.float32(outputs[n] > 0) if rectified else outputs[n] * (one - outputs[n])


@kernel
def _adam(values: Array, gradient: Array, mean: Array, power: Array, rate: np.float32) -> None:
    tiny = np.float32(1e-15)  # It keeps a dead unit's moments from decaying into denormals.
    for n in range(len(values)):
        slope = gradient[n] + tiny
        mean[n] += np.float32(0.1) * (slope - mean[n])
        power[n] += np.float32(0.01) * (slope * slope - power[n])
        values[n] -= rate * mean[n] / (np.sqrt(power[n]) + np.float32(1e-8))
