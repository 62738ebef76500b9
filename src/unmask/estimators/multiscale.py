"""Decisions at several time constants, combined into one mask (May, Bentsen and Dau 2015, sect. 5).

Each window has its own GMMs. A small network weighs their log odds, and the features behind them,
before and after each unit and across all bands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.progress import Progress, silent
from unmask.core.types import Array
from unmask.estimators.gmm import Gmm, compress
from unmask.learning.layers import Adam, Layers, Standardiser, one_thread, sigmoid
from unmask.stages import Chain, Grid, WithContext, join

LOCAL_SIZES, ACROSS_SIZE, HEAD_SIZE = (48, 24), 96, 32
BATCH_FRAMES = 128
LEARNING_RATE, WARM_UP_STEPS, WEIGHT_DECAY = 4e-3, 30, 1.0
MOST_TAP_FRAMES = 4096
_SUREST = 2e-3  # Beyond this, a GMM's odds say more about its tails than about the speech.


def evidence(gmms: Sequence[Gmm], features: Array) -> Array:
    """Each window's log odds of speech, then all log features: (bands, rows, frames)."""
    ends = np.cumsum([gmm.mean.shape[1] for gmm in gmms])
    streams = zip(gmms, np.split(features, ends[:-1], axis=1), strict=True)
    speech = np.stack([gmm.speech_probability(own) for gmm, own in streams], axis=1)
    np.clip(speech, _SUREST, 1 - _SUREST, out=speech)
    return np.concatenate([np.log(speech / (1 - speech)), compress(features)], axis=1)


@dataclass(frozen=True, eq=False)
class Combiner:
    """Inputs, (taps, bands, frames), to the logit of each unit's gain, (bands, frames).

    All bands share `local` and `head`, so little data trains them. Between the two, `across` sees
    every band's summary and corrects each.
    """

    local: Layers
    across: Layers
    head: Layers

    @classmethod
    def random(cls, taps: int, bands: int, rng: np.random.Generator) -> "Combiner":
        summary = LOCAL_SIZES[-1]
        sizes = (
            (taps, *LOCAL_SIZES),
            (summary * bands, ACROSS_SIZE, summary * bands),
            (summary, HEAD_SIZE, 1),
        )
        return cls(*(Layers.random(each, rng, rectified=True) for each in sizes))

    @property
    def parameters(self) -> list[Array]:
        return [*self.local.parameters, *self.across.parameters, *self.head.parameters]

    def __call__(self, inputs: Array) -> Array:
        return self._activations(inputs)[-1][-1].reshape(inputs.shape[1:])

    def _activations(self, inputs: Array) -> tuple[list[Array], list[Array], list[Array]]:
        local = self.local.activations(inputs.reshape(len(inputs), -1))
        across = self.across.activations(local[-1].reshape(-1, inputs.shape[-1]))
        return local, across, self.head.activations(local[-1] + across[-1].reshape(local[-1].shape))

    def gradients(self, inputs: Array, gains: Array, importance: Array) -> list[Array]:
        """Of the weighted mean cross-entropy with the wanted `gains`, in the `parameters`."""
        local, across, head = self._activations(inputs)
        error = (sigmoid(head[-1]) - gains.reshape(1, -1)) * importance.reshape(1, -1) / gains.size
        for_head, error = self.head.gradients(head, error, len(head[0]))
        for_across, more = self.across.gradients(
            across, error.reshape(across[0].shape), len(across[0])
        )
        for_local, _ = self.local.gradients(local, error + more.reshape(error.shape))
        return [*for_local, *for_across, *for_head]


@dataclass(frozen=True, eq=False)
class Multiscale:
    """A mask from `MultiscaleAms` features: gains from 0 to 1, or without `soft` just those two.

    Each of `taps`, (inputs, 2), names a row of the `evidence` and an offset in frames.
    """

    gmms: tuple[Gmm, ...]
    standardiser: Standardiser
    taps: Array
    combiner: Combiner
    soft: bool = True

    def __post_init__(self) -> None:
        rows, offsets = self.taps.T
        if (
            len(rows) != self.combiner.local.weights[0].shape[1]
            or rows.max() >= self.standardiser.mean.shape[1]
            or np.abs(offsets).max() > MOST_TAP_FRAMES
        ):
            raise UnmaskError("the multiscale estimator's arrays do not fit one another")

    @property
    def lookahead_frames(self) -> int:
        return _reach(self.taps)[1]

    @property
    def binary(self) -> bool:
        return not self.soft

    def mask_grid(self, features: Grid) -> Grid:
        return self.gmms[0].mask_grid(features)

    def start(self) -> Chain:
        return Chain(
            WithContext(
                lambda features: self.standardiser(evidence(self.gmms, features)),
                inner=(self.standardiser.mean.shape[1],),
            ),
            WithContext(self._gains, *_reach(self.taps)),
        )

    def _gains(self, table: Array) -> Array:
        past, future = _reach(self.taps)
        end, parts = table.shape[-1] - future, []
        with one_thread():
            for first in range(past, end, BATCH_FRAMES):  # A batch stays in the cache.
                last = min(first + BATCH_FRAMES, end)
                inputs = [table[:, row, first + at : last + at] for row, at in self.taps.tolist()]
                parts.append(self.combiner(np.array(inputs)))
        logits = join(*parts)
        return sigmoid(logits) if self.soft else (logits > 0).astype(np.float32)


def _reach(taps: Array) -> tuple[int, int]:
    """How many frames the taps look back, and how many ahead."""
    return max(0, -int(taps[:, 1].min())), max(0, int(taps[:, 1].max()))


def fit_multiscale(
    gmms: Sequence[Gmm],
    examples: Sequence[tuple[Array, Array]],
    taps: Array,
    frame_step: int,
    steps: int,
    seed: int,
    progress: Progress = silent,
) -> Multiscale:
    """Train the combiner on (features, wanted gains) pairs that hold every `frame_step`th frame."""
    sample = join(*(evidence(gmms, features[..., ::8]) for features, _ in examples))
    standardiser = Standardiser.of(sample)
    rows, offsets = taps[:, 0].copy(), taps[:, 1] // frame_step
    past, future = (frames // frame_step for frames in _reach(taps))
    # Frames come first here, so that drawing one reads neighbouring memory.
    starts = np.cumsum([0, *(past + gains.shape[1] + future for _, gains in examples)])
    table = np.empty((starts[-1], *sample.shape[1::-1]), np.float32)
    centres = []
    for (features, _), (start, stop) in zip(examples, pairwise(starts), strict=True):
        standard = standardiser(evidence(gmms, features)).T
        table[start:stop] = np.pad(standard, ((past, future), (0, 0), (0, 0)), "edge")
        centres.append(np.arange(start + past, stop - future))
    frames, wanted = join(*centres), np.concatenate([gains.T for _, gains in examples])
    # A wrong gain does harm in proportion to the level that it multiplies.
    importance = np.concatenate([(one[:, 0].T / one[:, 0].mean(axis=1)) for one, _ in examples])

    rng = np.random.default_rng(seed)
    combiner = Combiner.random(len(taps), len(sample), rng)
    optimiser = Adam(combiner.parameters)
    inputs = np.empty((len(taps), len(sample), BATCH_FRAMES), np.float32)
    with one_thread():
        for step in progress(range(steps), "Combining", steps):
            batch = rng.integers(len(frames), size=BATCH_FRAMES)
            _gather(table, frames[batch], rows, offsets, inputs)
            rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            optimiser.step(combiner.gradients(inputs, wanted[batch].T, importance[batch].T), rate)
            for parameter in combiner.parameters:
                parameter *= np.float32(1 - rate * WEIGHT_DECAY)
    return Multiscale(tuple(gmms), standardiser, taps, combiner)


@kernel
def _gather(table: Array, frames: Array, rows: Array, offsets: Array, inputs: Array) -> None:
    for tap in range(len(rows)):
        for n in range(len(frames)):
            source = table[frames[n] + offsets[tap], rows[tap]]
            for band in range(len(source)):
                inputs[tap, band, n] = source[band]
