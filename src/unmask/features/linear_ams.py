"""Linearly scaled AMS features (Kim, Lu, Hu and Loizou 2009), as in the SNR-separability paper.

Each mel band's envelope is cut into 32 ms Hann frames, 16 ms apart. A feature is a weighted sum of
three or four magnitudes of a frame's 256-point spectrum; fifteen of them span 16 to 391 Hz.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.resampling import resample
from unmask.core.jit import kernel
from unmask.core.lanes import LANES, aligned_empty, load, store
from unmask.core.types import Array
from unmask.filterbanks.mel import ENVELOPE_HZ, HOP, EnvelopeFrames, MelBank
from unmask.stages import Grid, Replay, join, run_whole

PEAK = 0.4
_FFT_SIZE = 256
_FIRST_BINS = (1, 2, 3, 4, 4, 5, 6, 8, 9, 11, 13, 15, 17, 20, 23)
_LAST_BINS = (3, 5, 6, 6, 7, 8, 9, 10, 12, 13, 15, 17, 19, 22, 25)
_BINS = np.arange(_LAST_BINS[-1] + 1)
DIMENSIONS = len(_FIRST_BINS)


def _triangles() -> Array:
    weights = np.zeros((DIMENSIONS, len(_BINS)), np.float32)
    for row, first, last in zip(weights, _FIRST_BINS, _LAST_BINS, strict=True):
        row[first : last + 1] = (0.25, 0.5, 0.25) if last - first == 2 else (0.1, 0.4, 0.4, 0.1)
    return weights


def _half_basis() -> Array:
    """Windowed cosines and sines about a frame's middle, (2, bins, HOP), for its first half."""
    angles = 2 * np.pi * np.outer(_BINS, np.arange(HOP) - HOP + 0.5) / _FFT_SIZE
    return (np.hanning(2 * HOP)[:HOP] * [np.cos(angles), np.sin(angles)]).astype(np.float32)


WEIGHTS, _BASIS = _triangles(), _half_basis()


@dataclass(frozen=True)
class LinearAms:
    """The stage for `linear_ams`: features shaped (25, 15, frames) on the bands of `bank`.

    The recording is scaled to a highest sample of 0.4, which takes a first pass.

    >>> stage = LinearAms(MelBank(16000))
    >>> stage.grid(16000), stage.modulation_hz[[0, -1]].tolist()
    (<Grid: 25 bands from 120 to 7612 Hz, a frame every 16 ms from 16 ms>, [31.25, 375.0])
    """

    bank: MelBank = field(default_factory=MelBank)

    @property
    def modulation_hz(self) -> Array:
        """The centres of the fifteen triangles."""
        return np.add(_FIRST_BINS, _LAST_BINS) / 2 * ENVELOPE_HZ / _FFT_SIZE

    def grid(self, rate_hz: int) -> Grid:
        return self.bank.grid

    def divisor(self, replay: Replay, rate_hz: int) -> Array:
        extremes = [(block.max(initial=0), -block.min(initial=0)) for block in replay()]
        highest, deepest = np.max([(0, 0), *extremes], axis=0)
        # The reference takes the signed maximum; a recording may have no positive sample.
        return np.full((1, 1, 1), max(highest or deepest, 1e-15) / PEAK, np.float32)

    def start(self, rate_hz: int) -> EnvelopeFrames:
        even, odd = aligned_empty(HOP, LANES), aligned_empty(HOP, LANES)

        def measure(envelopes: Array) -> Array:
            power = _power_spectra(envelopes, _BASIS, even, odd)
            return WEIGHTS @ np.sqrt(power, out=power)

        return EnvelopeFrames(self.bank, measure, DIMENSIONS)


class Deltas:
    """Appends differences from the frame before and from the band below, tripling the features.

    The first frame and the first band copy the second's difference.
    """

    def __init__(self) -> None:
        self._kept = np.empty((0, 0, 0), np.float32)
        self._started = False

    def process(self, block: Array) -> Array:
        frames = join(self._kept, block) if self._kept.size else block
        if frames.shape[-1] < 2:
            self._kept = frames
            return np.tile(frames[..., :0], (1, 3, 1))
        result = _with_deltas(frames)[..., int(self._started) :]
        self._kept, self._started = frames[..., -1:].copy(), True
        return result

    def flush(self) -> Array:
        lone = self._kept.shape[-1] - self._started
        return _with_deltas(np.repeat(self._kept, 2, axis=-1))[..., :lone]


def _with_deltas(features: Array) -> Array:
    in_time, in_frequency = np.diff(features, axis=-1), np.diff(features, axis=0)
    deltas = join(in_time[..., :1], in_time), np.concatenate((in_frequency[:1], in_frequency))
    return np.concatenate((features, *deltas), axis=1)


def linear_ams(
    x: ArrayLike, rate_hz: int, *, deltas: bool = False, bank: MelBank | None = None
) -> Array:
    """Linear AMS, (..., 25 bands, 15 features, frames); with `deltas`, 45 features.

    The audio is resampled to the rate of `bank`: by default the highest of 8, 12 and 16 kHz that
    does not exceed `rate_hz`. Frame t covers 32 ms from 16 t ms on. `LinearAms` gives the axes.

    >>> linear_ams(np.zeros(12000), 12000).shape
    (25, 15, 61)
    """
    audio, rate_hz = as_audio(x), check_rate(rate_hz)
    if audio.ndim == 2:
        return np.stack([linear_ams(one, rate_hz, deltas=deltas, bank=bank) for one in audio])
    stage = LinearAms(bank or MelBank.for_rate(rate_hz))
    audio = resample(audio, rate_hz, stage.bank.rate_hz)
    features = stage.start(stage.bank.rate_hz).process(audio)
    features /= stage.divisor(lambda: [audio], stage.bank.rate_hz)
    return run_whole(Deltas(), features) if deltas else features


@kernel
def _power_spectra(envelopes: Array, basis: Array, even: Array, odd: Array) -> Array:
    """Only 26 bins are needed, so a direct sum over the folded frame is faster than an FFT."""
    power = np.empty((len(envelopes) // HOP - 1, basis.shape[1], LANES), np.float32)
    for frame in range(len(power)):
        spectrum = power[frame]
        for n in range(HOP):
            early = load(envelopes, frame * HOP + n, 0)
            late = load(envelopes, (frame + 2) * HOP - 1 - n, 0)
            store(even, n, 0, early + late)
            store(odd, n, 0, early - late)
        for index in range(0, len(spectrum), 2):
            real, next_real = _project_twice(basis[0], index, even)
            imaginary, next_imaginary = _project_twice(basis[1], index, odd)
            store(spectrum, index, 0, real * real + imaginary * imaginary)
            store(spectrum, index + 1, 0, next_real * next_real + next_imaginary * next_imaginary)
    return power


@kernel
def _project_twice(basis: Array, row: int, table: Array) -> tuple[Array, Array]:
    """Two rows at once, so that each load serves both."""
    one = other = load(table, 0, 0) * 0.0
    for n in range(HOP):
        one += basis[row, n] * load(table, n, 0)
        other += basis[row + 1, n] * load(table, n, 0)
    return one, other
