"""Deep belief networks from AMS to a class of local SNR.

The paper on SNR separability names two layouts (section 2). In `per-band`, each band has a network
to itself. In `all-bands`, one network takes a whole frame, and gives a class for every band.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.estimators.gmm import compress
from unmask.features.context import REACH, context_inputs
from unmask.features.linear_ams import Deltas
from unmask.learning.layers import Adam, Layers, Standardiser, one_hot, one_thread, softmax
from unmask.learning.rbm import Rbm, pretrain
from unmask.stages import Chain, Each, Grid, Runner, WithContext, check_bands, join

PER_BAND, ALL_BANDS = "per-band", "all-bands"
BATCH = 128
FEW_INPUTS = 48  # Beyond so many, steps are shortened: Adam moves every weight equally far.
PATIENCE = 2  # Epochs in which no network gets better, after which fine-tuning stops.

INPUTS: dict[str, tuple[Callable[[], Runner], int]] = {
    "linear": (lambda: Each(compress), 0),
    "linear+deltas": (lambda: Chain(Each(compress), Deltas()), 1),
    "context": (lambda: WithContext(context_inputs, REACH, REACH, zeros=True), REACH),
}
"""What a network may see of linear AMS: how to start its runner, and how far that looks ahead."""


def check_inputs(name: str) -> None:
    if name not in INPUTS:
        raise UnmaskError(f"there are no inputs {name!r}; choose from {', '.join(INPUTS)}")


def whole_inputs(name: str, features: Array) -> Array:
    """The inputs for one whole recording's linear AMS, (bands, dimensions, frames)."""
    runner = INPUTS[name][0]()
    return join(*(part for part in (runner.process(features), runner.flush()) if part.size))


@dataclass(frozen=True, eq=False)
class Dbn:
    """A binary mask: 1 where the upper half of the SNR classes is the more probable.

    `layers` hold a network for each band, or one for all.
    """

    inputs: str
    standardise: Standardiser
    layers: Layers
    binary = True

    def __post_init__(self) -> None:
        check_inputs(self.inputs)

    @property
    def lookahead_frames(self) -> int:
        return INPUTS[self.inputs][1]

    def mask_grid(self, features: Grid) -> Grid:
        check_bands("the DBN", len(self.standardise.mean), features)
        return features

    def start(self) -> Chain:
        def decide(inputs: Array) -> Array:
            with one_thread():
                shares = class_probabilities(self.layers, self.standardise(inputs))
            return (shares[:, shares.shape[1] // 2 :].sum(axis=1) > 0.5).astype(np.float32)

        return Chain(INPUTS[self.inputs][0](), WithContext(decide))


def class_probabilities(layers: Layers, standard: Array) -> Array:
    """(bands, dimensions, frames) to (bands, classes, frames), a cacheful at a time."""
    inputs = _regrouped(standard, len(layers.weights[0]))
    scores = (layers(inputs[..., at : at + BATCH]) for at in range(0, inputs.shape[-1], BATCH))
    return join(*(softmax(_regrouped(part, len(standard))) for part in scores))


def _regrouped(values: Array, groups: int) -> Array:
    """(bands, rows, frames) as (networks, rows, frames), or the other way."""
    return values.reshape(groups, -1, values.shape[-1])


@dataclass(frozen=True)
class Schedule:
    """A network's size and layout, and its passes over the data: for each RBM, then at most."""

    hidden: tuple[int, ...] = (64, 64)
    rbm_epochs: int = 3
    epochs: int = 4
    rate: float = 0.02
    layout: str = PER_BAND

    def __post_init__(self) -> None:
        if not 1 <= len(self.hidden) <= 8 or not all(1 <= size <= 1024 for size in self.hidden):
            raise UnmaskError(f"hidden={self.hidden} must be 1 to 8 layers of 1 to 1024 units")
        if not all(1 <= count <= 100_000 for count in (self.epochs, self.rbm_epochs)):
            raise UnmaskError(
                "a network needs at least one epoch of each kind, and at most 100,000"
            )


# The second has about as many weights as the first's 25 networks together.
SCHEDULES = {PER_BAND: Schedule(), ALL_BANDS: Schedule((256, 256), epochs=12, layout=ALL_BANDS)}


class Labels(NamedTuple):
    """The classes of the training and validation frames, each (bands, frames)."""

    training: Array
    validation: Array
    classes: int


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits networks to standardised inputs, (bands, dimensions, frames), in a random order.

    Pre-training needs no labels, so one stack serves every task.
    """

    training: Array
    validation: Array
    schedule: Schedule
    seed: int

    @cached_property
    def _batches(self) -> Array:
        networks = len(self.training) if self.schedule.layout == PER_BAND else 1
        return _in_batches(_regrouped(self.training, networks))

    @cached_property
    def stack(self) -> list[Rbm]:
        rng = np.random.default_rng([self.seed, 0])
        return pretrain(self._batches, self.schedule.hidden, self.schedule.rbm_epochs, rng)

    def fit(self, labels: Labels, *, pretrained: bool = True) -> Layers:
        """Fine-tune by cross-entropy. Each network keeps its best epoch in validation."""
        rng = np.random.default_rng([self.seed, 1])
        bands, (networks, dimensions) = len(self.training), self._batches.shape[1:3]
        rate = self.schedule.rate * min(1, (FEW_INPUTS / dimensions) ** 0.5)
        layers = self._initial(labels.classes, self.stack if pretrained else [], rng)
        targets = _in_batches(one_hot(labels.training, labels.classes))
        adam, steps = Adam(layers.parameters), self.schedule.epochs * len(targets)
        best = [parameter.copy() for parameter in layers.parameters]
        lowest, idle = np.full(networks, np.inf), 0
        for epoch in range(self.schedule.epochs):
            for step, index in enumerate(rng.permutation(len(targets)), epoch * len(targets)):
                values = layers.activations(self._batches[index])
                errors = softmax(_regrouped(values[-1], bands)) - targets[index]
                gradients, _ = layers.gradients(values, _regrouped(errors, networks))
                adam.step(gradients, rate * (1 - step / steps))
            shares = class_probabilities(layers, self.validation)
            right = np.take_along_axis(shares, labels.validation[:, None], 1)
            loss = -np.log(_regrouped(right, networks)).mean((1, 2))
            better = loss < lowest
            for kept, parameter in zip(best, layers.parameters, strict=True):
                kept[better] = parameter[better]
            lowest, idle = np.minimum(loss, lowest), 0 if better.any() else idle + 1
            if idle == PATIENCE:
                break
        return Layers(tuple(best[: len(best) // 2]), tuple(best[len(best) // 2 :]))

    def _initial(self, classes: int, stack: Sequence[Rbm], rng: np.random.Generator) -> Layers:
        networks, dimensions = self._batches.shape[1:3]
        outputs = classes * len(self.training) // networks
        layers = Layers.random((dimensions, *self.schedule.hidden, outputs), rng, (networks,))
        for weights, bias, machine in zip(layers.weights, layers.biases, stack, strict=False):
            weights[:], bias[:] = machine.weights, machine.hidden_bias
        return layers


def _in_batches(values: Array) -> Array:
    """(bands, dimensions, frames) as contiguous batches, less any frames left over."""
    size = min(BATCH, values.shape[-1])
    whole = values[..., : values.shape[-1] // size * size].reshape(*values.shape[:2], -1, size)
    return np.ascontiguousarray(np.moveaxis(whole, 2, 0), np.float32)
