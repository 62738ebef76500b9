"""Phase-aligned resynthesis from masked gammatone bands (May, Bentsen and Dau 2015, section 2.3).

The mask is interpolated with one raised cosine a frame, as long as the window. Each weighted band
then passes through its filter again, backwards in time, which cancels the filter's phase.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from unmask.core.defaults import WINDOW_MS
from unmask.core.jit import kernel
from unmask.core.lanes import LANES, aligned_empty, load, pad_lanes, store
from unmask.core.types import Array
from unmask.filterbanks.framing import HOPS_PER_WINDOW, SubbandEnergy, frame_grid, hop_samples
from unmask.filterbanks.gammatone import BLOCK, GammatoneBank, sum_time_reversed
from unmask.stages import Grid, join, run_whole

_CHUNK_S = 0.75


@dataclass(frozen=True)
class GammatoneSynthesis:
    """Rebuilds audio from gains on the bands of `bank`, in frames of `window_ms` as in `LogAms`.

    `equalise` flattens the bank's summed response, which in the paper ripples by 1.2 dB.

    >>> GammatoneSynthesis(window_ms=16).grid(16000)
    <Grid: 31 bands from 80 to 7641 Hz, a frame every 4 ms from 8 ms>
    """

    bank: GammatoneBank = field(default_factory=GammatoneBank)
    window_ms: float = WINDOW_MS
    equalise: bool = True

    def __post_init__(self) -> None:
        hop_samples(self.window_ms, self.bank.rate_hz)

    def working_rate_hz(self, rate_hz: int) -> int:
        return self.bank.rate_hz

    def grid(self, rate_hz: int) -> Grid:
        return frame_grid(self.bank, self.window_ms)

    def lookahead(self, rate_hz: int) -> int:
        window = HOPS_PER_WINDOW * hop_samples(self.window_ms, rate_hz)
        return window + 2 * self.bank.ring + round(_CHUNK_S * rate_hz)

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        hop = hop_samples(self.window_ms, rate_hz)
        return run_whole(SubbandEnergy(self.bank, hop), x)[:, 0]

    def start(self, rate_hz: int, channels: int) -> "_Runner":
        return _Runner(self, channels)


@cache
def _equaliser(bank: GammatoneBank, equalise: bool, size: int) -> Array:
    """The spectrum of a linear-phase filter with a delay of `bank.ring` samples."""
    taps = 2 * bank.ring
    summed = np.sum(np.abs(bank.response(np.fft.rfftfreq(taps, 1 / bank.rate_hz))) ** 2, axis=0)
    spacing = np.median(summed[summed > summed.max() / 2])  # 1 for bands one ERB apart.
    # A soft limit of 6 dB keeps the filter from raising what lies outside the bank.
    gain = (summed**8 + (spacing / 2) ** 8) ** (-1 / 8) if equalise else np.ones(len(summed))
    return np.fft.rfft(np.roll(np.fft.irfft(gain), bank.ring), size).astype(np.complex64)


class _Runner:
    """Works on chunks at fixed places, so that the result does not depend on the blocks given."""

    def __init__(self, settings: GammatoneSynthesis, channels: int) -> None:
        bank = self._bank = settings.bank
        self._hop = hop_samples(settings.window_ms, bank.rate_hz)
        window = HOPS_PER_WINDOW * self._hop
        hann = np.sin(np.pi * np.arange(window) / window) ** 2 * 2 / HOPS_PER_WINDOW
        self._fades = hann.astype(np.float32).reshape(HOPS_PER_WINDOW, self._hop)
        self._chunk = round(_CHUNK_S * bank.rate_hz)
        self._size = 1 << (self._chunk + 2 * bank.ring).bit_length()
        self._equaliser = _equaliser(bank, settings.equalise, self._size)
        self._analyses = [bank.start() for _ in range(channels)]
        width = self._analyses[0].width
        self._table = aligned_empty(bank.ring + self._chunk, width)
        self._ringing = np.zeros((channels, bank.ring, width), np.float32)
        self._unequalised = np.zeros((channels, 2 * bank.ring), np.float32)
        self._audio = np.empty((channels, 0), np.float32)
        self._mask = np.empty((0, width), np.float32)
        self._position = 0  # Of the first waiting sample, from the start of the first kept frame.
        self._to_skip = 2 * bank.ring

    def process(self, audio: Array, mask: Array) -> Array:
        self._audio = join(self._audio, audio)
        if mask.size:
            self._mask = np.concatenate([self._mask, pad_lanes(mask.T)])
        ready = min(self._audio.shape[1], len(self._mask) * self._hop - self._position)
        return self._advance(ready - ready % self._chunk)

    def flush(self) -> Array:
        if not len(self._mask):  # Too short for one frame: nothing is known, so nothing is removed.
            self._mask = np.ones((1, self._mask.shape[1]), np.float32)
        self._audio = np.pad(self._audio, ((0, 0), (0, 2 * self._bank.ring)))
        return self._advance(self._audio.shape[1])

    def _advance(self, samples: int) -> Array:
        output = np.empty((len(self._audio), samples), np.float32)
        for start in range(0, samples, self._chunk):
            stop = min(start + self._chunk, samples)
            for channel, audio in enumerate(self._audio):
                output[channel, start:stop] = self._rebuild(channel, audio[start:stop])
            self._position += stop - start
        spent = max(0, self._position // self._hop - HOPS_PER_WINDOW)
        self._mask, self._position = self._mask[spent:], self._position - spent * self._hop
        self._audio = self._audio[:, samples:]
        skipped = min(self._to_skip, samples)
        self._to_skip -= skipped
        return output[:, skipped:]

    def _rebuild(self, channel: int, audio: Array) -> Array:
        """One chunk, delayed by one ring time for the reversed filters and one to equalise."""
        ring = self._bank.ring
        table = self._table[: ring + len(audio)]
        table[:ring] = self._ringing[channel]
        for start in range(0, len(audio), BLOCK):
            rows = self._analyses[channel].fill(audio[start : start + BLOCK], table[ring + start :])
            _weight(rows, self._mask, self._fades, self._position + start)
        self._ringing[channel] = table[-ring:]
        summed = sum_time_reversed(table, self._bank.coefficients, len(audio))
        summed = join(self._unequalised[channel], summed)
        self._unequalised[channel] = summed[-2 * ring :]
        spectrum = np.fft.rfft(summed, self._size, norm="ortho")  # Unscaled, it uses float64.
        return np.fft.irfft(spectrum * self._equaliser, norm="ortho")[2 * ring : len(summed)]


@kernel
def _weight(subbands: Array, mask: Array, fades: Array, position: int) -> None:
    """Multiply by the interpolated mask, holding its first and last frames beyond the ends."""
    hop, last = fades.shape[1], len(mask) - 1
    for lane in range(0, subbands.shape[1], LANES):
        frame, phase = divmod(position, hop)
        for n in range(len(subbands)):
            gain = fades[0, phase] * load(mask, min(frame, last), lane)
            for age in range(1, HOPS_PER_WINDOW):
                gain += fades[age, phase] * load(mask, min(max(frame - age, 0), last), lane)
            store(subbands, n, lane, gain * load(subbands, n, lane))
            phase += 1
            if phase == hop:
                frame, phase = frame + 1, 0
