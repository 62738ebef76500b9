"""Logarithmically scaled AMS features (May, Bentsen and Dau 2015, section 2.1 and Table 1).

Each median-normalised envelope passes through a first-order low-pass at 1.024 / window and
second-order band-passes (Q = 1) at each octave above it, up to 1024 Hz. A feature is the RMS of one
filter's output in one frame. The envelope is not decimated.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio
from unmask.core.defaults import WINDOW_MS
from unmask.core.errors import UnmaskError
from unmask.core.jit import clear_tiny, kernel, kernel_part
from unmask.core.lanes import LANES, aligned_empty, load, store
from unmask.core.types import Array
from unmask.features.envelopes import EnvelopeMedians, Rectifier
from unmask.filterbanks.framing import SubbandEnergy, frame_grid, hop_samples
from unmask.filterbanks.gammatone import GammatoneBank, bank_for
from unmask.stages import Grid, Replay

State = tuple[Array, Array, Array]
_MOST_KEPT = 100_000  # Samples whose envelopes are quicker to keep than to work out twice.
_GOLDEN = (1 + np.sqrt(5)) / 2  # A band-pass with Q = 1 has its edges at centre / and * this.


@dataclass(frozen=True)
class LogAms:
    """The stage for `ams`: features shaped (bands, modulation filters, frames), the low-pass first.

    `bank` gives the bands. Frames last `window_ms`, from 1 to 1024, and overlap by three quarters.
    The band-passes lie an octave apart, up to `top_modulation_hz`. Each band is divided by its
    envelope's median, which takes a first pass.

    >>> LogAms(window_ms=16).modulation_hz.tolist()
    [64.0, 128.0, 256.0, 512.0, 1024.0]
    """

    bank: GammatoneBank = field(default_factory=GammatoneBank)
    window_ms: float = WINDOW_MS
    top_modulation_hz: float = 1024

    def __post_init__(self) -> None:
        hop_samples(self.window_ms, self.bank.rate_hz)
        if not 1024 / self.window_ms <= self.top_modulation_hz < self.bank.rate_hz / 2 / _GOLDEN:
            raise UnmaskError(
                f"top_modulation_hz={self.top_modulation_hz:g} must be at least the low-pass "
                f"cut-off, {1024 / self.window_ms:g} Hz, and its band must end below the Nyquist "
                f"frequency, {self.bank.rate_hz / 2:g} Hz"
            )

    @property
    def modulation_hz(self) -> Array:
        """The low-pass cut-off, then the band-pass centres."""
        cutoff_hz = 1024 / self.window_ms
        return cutoff_hz * 2.0 ** np.arange(int(np.log2(self.top_modulation_hz / cutoff_hz)) + 1)

    def grid(self, rate_hz: int) -> Grid:
        return frame_grid(self.bank, self.window_ms)

    def divisor(self, replay: Replay, rate_hz: int) -> Array:
        # Every step after the envelope scales with it, so dividing can wait until the end.
        return EnvelopeMedians(self.bank).find(replay)

    def start(self, rate_hz: int) -> "ModulationRms":
        hop = hop_samples(self.window_ms, rate_hz)
        return ModulationRms(self.bank, hop, self.modulation_hz[:1], self.modulation_hz[1:])


class ModulationRms(SubbandEnergy):
    """RMS of low-passed, then band-passed envelopes, (bands, filters, frames), not normalised."""

    def __init__(self, bank: GammatoneBank, hop: int, cutoffs_hz: Array, centres_hz: Array) -> None:
        super().__init__(bank, hop, len(cutoffs_hz) + len(centres_hz))
        self._bank, self._rectify = bank, Rectifier(bank)
        self._medians: EnvelopeMedians | None = None
        # Butterworth filters by the bilinear transform, as rows of (gain, damping, stiffness).
        k = np.tan(np.pi * cutoffs_hz / bank.rate_hz)
        pole = ((1 - k) / (1 + k)).astype(np.float32)  # The gain allows for its rounding.
        low_passes = np.array([(1 - pole) / 2, pole, 0 * k])  # With no stiffness, DC passes.
        low, high = np.tan(np.pi * np.outer([1 / _GOLDEN, _GOLDEN], centres_hz) / bank.rate_hz)
        width, square = high - low, low * high
        band_passes = np.array([width, 1 - width + square, 4 * square]) / (1 + width + square)
        self._filters = np.hstack([low_passes, band_passes]).astype(np.float32)
        self._state = np.zeros((self._filters.shape[1], 2, bank.coefficients.shape[1]), np.float32)

    def accumulate(self, subbands: Array, position: int, sums: Array) -> None:
        envelopes = self._rectify(subbands)
        _add_power(envelopes, self._filters, self._state, position, self.hop, sums)
        if self._medians is not None:
            self._medians.observe(envelopes)

    def normalised(self, whole: Array) -> Array:
        """The features of a whole recording, over its medians."""
        if is_short := 0 < len(whole) <= _MOST_KEPT:
            self.table = aligned_empty(len(whole), self.table.shape[1])
        self._medians = EnvelopeMedians(self._bank, lasting=is_short)
        features = self.process(whole)
        features /= self._medians.find(lambda: [whole], room=len(whole) // 8)
        return features

    def process(self, block: Array) -> Array:
        power = super().process(block)
        np.sqrt(power, out=power)
        power *= self._filters[0, :, None]
        return power


def ams(
    x: ArrayLike, rate_hz: int, window_ms: float = WINDOW_MS, *, bank: GammatoneBank | None = None
) -> Array:
    """AMS features, (..., bands, modulation filters, frames), normalised and uncompressed.

    `x` is (samples,) or (channels, samples). Frame t covers `window_ms` from t quarter-windows on.
    `bank` must be made for `rate_hz`, and defaults to `GammatoneBank()`. `LogAms` gives the axes.

    >>> ams(np.zeros(16000), 16000).shape
    (31, 6, 122)
    """
    audio = as_audio(x)
    if audio.ndim == 2:
        return np.stack([ams(channel, rate_hz, window_ms, bank=bank) for channel in audio])
    stage = LogAms(bank_for(rate_hz, bank), window_ms)
    return stage.start(stage.bank.rate_hz).normalised(audio)


@kernel_part
def _step(x: Array, damping: float, stiffness: float, state: State) -> State:
    """A filter keeps a level and its slope, which stays precise in float32 at a few hertz."""
    level, slope, total = state
    step = x + damping * slope - stiffness * level
    return level + step, step, total + (step + slope) * (step + slope)


@kernel_part
def _resume(state: Array, sums: Array, output: int, index: int, lane: int) -> State:
    memory = state[output]
    return load(memory, 0, lane), load(memory, 1, lane), load(sums[output], index, lane)


@kernel_part
def _pause(state: Array, sums: Array, output: int, index: int, lane: int, now: State) -> None:
    store(state[output], 0, lane, now[0])
    store(state[output], 1, lane, now[1])
    store(sums[output], index, lane, now[2])


@kernel
def _add_power(
    envelopes: Array, filters: Array, state: Array, position: int, hop: int, sums: Array
) -> None:
    """Three filters at once, so that none waits for its own last result.

    If their number is no multiple of three, the last one runs more than once, to the same effect.
    """
    last = len(state) - 1
    for a in range(0, len(state), 3):
        b, c = min(a + 1, last), min(a + 2, last)
        damping = filters[1, a], filters[1, b], filters[1, c]
        stiffness = filters[2, a], filters[2, b], filters[2, c]
        for lane in range(0, envelopes.shape[1], LANES):
            for index in range(position // hop, (position + len(envelopes) - 1) // hop + 1):
                one = _resume(state, sums, a, index, lane)
                two = _resume(state, sums, b, index, lane)
                three = _resume(state, sums, c, index, lane)
                first = index * hop - position
                for n in range(max(first, 0), min(first + hop, len(envelopes))):
                    x = load(envelopes, n, lane)
                    one = _step(x, damping[0], stiffness[0], one)
                    two = _step(x, damping[1], stiffness[1], two)
                    three = _step(x, damping[2], stiffness[2], three)
                _pause(state, sums, a, index, lane, one)
                _pause(state, sums, b, index, lane, two)
                _pause(state, sums, c, index, lane, three)
    clear_tiny(state)
