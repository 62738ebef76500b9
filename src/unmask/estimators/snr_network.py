"""The fine-grained estimator of local SNR that the paper on SNR separability proposes.

It sorts each unit into 5 dB intervals, and answers with the median of their probabilities. An
encoder sums up each band's context inputs, a trunk weighs all the bands of a frame together, and a
head that the bands share decides from the trunk's message and the unit's own inputs.
"""

from dataclasses import dataclass

import numpy as np

from unmask.core.types import Array
from unmask.features.context import REACH, context_inputs, has_sound
from unmask.learning.layers import Layers, Standardiser, one_hot, one_thread, softmax
from unmask.stages import Chain, Each, Grid, WithContext, check_bands, join

EDGES_DB = np.arange(-30, 31, 5, dtype=np.float32)
"""Of the intervals. One more class lies beyond each end, where estimates are clipped."""
CLASSES = len(EDGES_DB) + 1
_CODE, _TRUNK, _MESSAGE, _HEAD = 12, (192, 192), 8, (48,)
_FRAMES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class SnrNetwork:
    """A soft mask, S / (S + N), from the SNR that it estimates in linear AMS.

    It learns from equal counts of each interval. `log_prior`, (classes, 1), puts back how common
    they really were.
    """

    standardise: Standardiser
    encoder: Layers
    trunk: Layers
    head: Layers
    log_prior: Array
    lookahead_frames = REACH
    snr_limit_db = float(EDGES_DB[-1])

    @classmethod
    def untrained(cls, inputs: Array, log_prior: Array, rng: np.random.Generator) -> "SnrNetwork":
        """A network for context inputs like these, (bands, dimensions, frames)."""
        bands, dimensions = inputs.shape[:2]
        encoder, trunk, head = (
            Layers.random(sizes, rng, rectified=True)
            for sizes in (
                (dimensions, _CODE),
                (_CODE * bands, *_TRUNK, _MESSAGE * bands),
                (_MESSAGE + dimensions, *_HEAD, CLASSES),
            )
        )
        return cls(Standardiser.of(inputs, (0, 2)), encoder, trunk, head, log_prior)

    @property
    def parameters(self) -> list[Array]:
        return self.encoder.parameters + self.trunk.parameters + self.head.parameters

    def mask_grid(self, features: Grid) -> Grid:
        check_bands("the SNR network", len(self.trunk.biases[-1]) // _MESSAGE, features)
        return features

    def start(self) -> Chain:
        return Chain(self.start_snr(), Each(lambda snr_db: 1 / (1 + 10 ** (-snr_db / 10))))

    def start_powers(self) -> Chain:
        def powers(snr_db: Array) -> Array:  # It knows only their ratio, so the noise is 1.
            return np.array([10 ** (snr_db.astype(float) / 10), np.ones_like(snr_db)])

        return Chain(self.start_snr(), Each(powers))

    def start_snr(self) -> WithContext:
        """A runner from linear AMS to the SNR in dB, (bands, frames)."""

        def estimate(features: Array) -> Array:
            snr_db = self.snr_db(context_inputs(features))
            return np.where(has_sound(features)[REACH:-REACH], snr_db, EDGES_DB[0])

        return WithContext(estimate, REACH, REACH, zeros=True)

    def snr_db(self, inputs: Array) -> Array:
        """The estimates, (bands, frames), for context inputs."""
        parts = []
        with one_thread():
            for start in range(0, inputs.shape[-1], _FRAMES_AT_ONCE):
                standard = self.standardise(inputs[..., start : start + _FRAMES_AT_ONCE])
                scores = self._activations(standard, slice(None))[-1][-1]
                parts.append(_median_db(softmax(scores + self.log_prior)).reshape(len(inputs), -1))
        return join(*parts)

    def gradients(self, standard: Array, classes: Array, counts: Array) -> list[Array]:
        """Of the cross-entropy, in which each unit of (bands, frames) is counted `counts` times."""
        drawn = np.flatnonzero(counts)
        encoded, mixed, decided = self._activations(standard, drawn)
        error = softmax(decided[-1]) - one_hot(classes.take(drawn), CLASSES)
        error *= counts.take(drawn)
        for_head, for_message = self.head.gradients(decided, error, _MESSAGE)
        error = np.zeros((_MESSAGE, counts.size), np.float32)
        error[:, drawn] = for_message
        for_trunk, error = self.trunk.gradients(
            mixed, error.reshape(mixed[-1].shape), len(mixed[0])
        )
        error *= mixed[0] > 0
        for_encoder, _ = self.encoder.gradients(encoded, error.reshape(encoded[-1].shape))
        return for_encoder + for_trunk + for_head

    def _activations(self, standard: Array, units: Array | slice) -> tuple[list[Array], ...]:
        """Of the encoder, the trunk, and the head for the given units alone."""
        bands, dimensions, frames = standard.shape
        columns = standard.swapaxes(0, 1).reshape(dimensions, -1)
        encoded = self.encoder.activations(columns)
        mixed = self.trunk.activations(np.maximum(encoded[-1], 0).reshape(-1, frames))
        both = np.concatenate((mixed[-1].reshape(-1, bands * frames), columns))
        chosen = both[:, units] if isinstance(units, slice) else both.take(units, axis=1)
        return encoded, mixed, self.head.activations(chosen)


def _median_db(shares: Array) -> Array:
    """The median of (classes, units), taking each interval's probability as evenly spread."""
    below, snr_db = shares[0].copy(), np.full(shares.shape[1], EDGES_DB[0])
    for share, width_db in zip(shares[1:-1], np.diff(EDGES_DB), strict=True):
        snr_db += width_db * np.clip((0.5 - below) / share, 0, 1)
        below += share
    return snr_db
