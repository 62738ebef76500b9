"""Greedy pre-training by restricted Boltzmann machines (Hinton and Salakhutdinov, 2006).

The first machine has Gaussian visible units of unit variance and the rest binary ones. Each learns
by one step of contrastive divergence, and passes its probabilities on to the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmask.core.types import Array
from unmask.learning.layers import sigmoid

GAUSSIAN_RATE, BINARY_RATE = 0.01, 0.1
WEIGHT_DECAY = 2e-4


class Rbm(NamedTuple):
    """One machine a band: weights, (bands, hidden, visible), and biases, (bands, units, 1)."""

    weights: Array
    hidden_bias: Array
    visible_bias: Array
    gaussian: bool

    def hidden(self, visible: Array) -> Array:
        drive = self.weights @ visible
        drive += self.hidden_bias
        return sigmoid(drive)

    def visible(self, hidden: Array) -> Array:
        drive = self.weights.mT @ hidden
        drive += self.visible_bias
        return drive if self.gaussian else sigmoid(drive)


def pretrain(
    batches: Array, hidden: Sequence[int], epochs: int, rng: np.random.Generator
) -> list[Rbm]:
    """A stack of machines for standardised inputs, (batches, bands, dimensions, batch)."""
    stack: list[Rbm] = []
    bands, visible = batches.shape[1:3]
    for size in hidden:
        weights = 0.1 * rng.standard_normal((bands, size, visible), np.float32)
        biases = (np.zeros((bands, units, 1), np.float32) for units in (size, visible))
        machine = Rbm(weights, next(biases), next(biases), gaussian=not stack)
        velocities = [np.zeros_like(part) for part in machine[:3]]
        for step in range(epochs * len(batches)):
            data = batches[rng.integers(len(batches))]
            for lower in stack:
                data = lower.hidden(data)
            momentum = 0.5 if step < epochs * len(batches) / 5 else 0.9
            _contrast(machine, data, velocities, momentum, rng)
        stack.append(machine)
        visible = size
    return stack


def _contrast(
    machine: Rbm, data: Array, velocities: list[Array], momentum: float, rng: np.random.Generator
) -> None:
    hidden = machine.hidden(data)
    # The bands' machines never meet, so they can share their random numbers.
    states = (hidden > rng.random(hidden.shape[1:], np.float32)).astype(np.float32)
    fantasy = machine.visible(states)
    echo = machine.hidden(fantasy)
    samples = data.shape[-1]
    ones = np.ones((samples, 1), np.float32)
    changes = (
        hidden @ data.mT - echo @ fantasy.mT - samples * WEIGHT_DECAY * machine.weights,
        hidden @ ones - echo @ ones,
        data @ ones - fantasy @ ones,
    )
    rate = GAUSSIAN_RATE if machine.gaussian else BINARY_RATE
    for part, velocity, change in zip(machine[:3], velocities, changes, strict=True):
        velocity *= momentum
        velocity += rate / samples * change
        part += velocity
