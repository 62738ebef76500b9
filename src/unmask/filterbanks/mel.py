"""The 25 mel-spaced bands of Kim, Lu, Hu and Loizou (2009), and their envelopes at 4 kHz.

Bands are causal sixth-order Butterworth band-passes, but the top one is a high-pass. An envelope
is the full-wave rectified band, decimated by a 31-tap filter whose delay is removed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.jit import clear_tiny, kernel
from unmask.core.lanes import LANES, aligned_empty, load, maximum, pad_lanes, store
from unmask.core.types import Array
from unmask.stages import Grid, join

RATES_HZ = (8000, 12000, 16000)
BANDS = 25
ENVELOPE_HZ = 4000
HOP = 64  # Envelope samples; a frame is two hops, 32 ms.
_CORNER_HZ = 800
_REACH = 15  # Taps of the decimator on each side of its centre.
_HOPS_AT_ONCE = 48  # Their envelopes stay in the second-level cache.


@dataclass(frozen=True)
class MelBank:
    """25 mel bands, from about 60 Hz to half of `rate_hz`, which is 8, 12 or 16 kHz.

    >>> MelBank.for_rate(44100).grid
    <Grid: 25 bands from 120 to 7612 Hz, a frame every 16 ms from 16 ms>
    """

    rate_hz: int = 12000

    def __post_init__(self) -> None:
        if self.rate_hz not in RATES_HZ:
            raise UnmaskError(
                f"the mel bands cannot run at {self.rate_hz} Hz; choose 8000, 12000 or 16000"
            )

    @classmethod
    def for_rate(cls, rate_hz: int) -> "MelBank":
        """The widest bank that a recording of this rate fills."""
        return cls(max(hz for hz in RATES_HZ if hz <= rate_hz))

    @property
    def edges_hz(self) -> Array:
        """Lower and upper edges, (2, bands), from centres and widths rounded to whole hertz."""
        steps = np.arange(1, BANDS + 2) / (BANDS + 1)
        edges = _CORNER_HZ * ((1 + self.rate_hz / 2 / _CORNER_HZ) ** steps - 1)
        centres, widths = np.round((edges[:-1] + edges[1:]) / 2), np.round(np.diff(edges))
        return np.array([centres - widths / 2, centres + widths / 2])

    @property
    def centres_hz(self) -> Array:
        return self.edges_hz.mean(axis=0)

    @property
    def grid(self) -> Grid:
        return Grid(self.centres_hz, HOP / ENVELOPE_HZ, HOP / ENVELOPE_HZ, self.rate_hz)

    def frames(self, samples: int) -> int:
        return max(0, (samples * ENVELOPE_HZ // self.rate_hz - _REACH) // HOP - 1)

    def power_response(self, frequencies_hz: Array) -> Array:
        """Squared gains, (bands, frequencies); nil above the Nyquist frequency."""
        low, high = np.tan(np.pi * self.edges_hz / self.rate_hz)[..., None]
        warped = np.abs(np.tan(np.pi * frequencies_hz / self.rate_hz)) + 1e-12
        power = 1 / (1 + ((warped - low * high / warped) / (high - low)) ** 6)
        power[-1] = 1 / (1 + (low[-1] / warped) ** 12)
        return power * (frequencies_hz <= self.rate_hz / 2)


@cache
def _coefficients(bank: MelBank) -> Array:
    """Rows of three (damping, stiffness) pairs, the sign that places the zeros, and the gain.

    This is the bilinear transform in closed form: importing scipy.signal would cost a second.
    """
    low, high = np.tan(np.pi * bank.edges_hz / bank.rate_hz)
    width, square = high - low, low * high
    # Each analogue section is s^2 + linear s + constant.
    half = width * np.exp(2j * np.pi / 3) / 2
    poles = half + np.outer([1, -1], np.ones(BANDS)) * np.sqrt(half**2 - square)
    linear, constant = np.vstack([width, -2 * poles.real]), np.vstack([square, np.abs(poles) ** 2])
    linear[:, -1], constant[:, -1] = 2 * low[-1] * np.sin(np.radians([75, 45, 15])), low[-1] ** 2
    scale = 1 + linear + constant
    sections = np.stack([(1 - linear + constant) / scale, 4 * constant / scale], axis=1)
    is_top = np.arange(BANDS) == BANDS - 1
    gain = np.where(is_top, 1, width**3) / scale.prod(axis=0)
    return pad_lanes(np.vstack([*sections, np.where(is_top, -1, 1), gain]))


@cache
def _decimator(factor: int) -> Array:
    taps = np.sinc(np.arange(-_REACH, _REACH + 1) / factor) * np.hamming(2 * _REACH + 1)
    return (taps / taps.sum()).astype(np.float32)


class EnvelopeFrames:
    """Runs `measure` on one channel's envelopes, giving (bands, outputs, frames).

    `measure` takes whole hops, (samples, 32), and gives (frames, outputs, 32): a frame for each
    pair of neighbouring hops.
    """

    def __init__(self, bank: MelBank, measure: Callable[[Array], Array], outputs: int) -> None:
        self._measure, self._outputs = measure, outputs
        self._factor = bank.rate_hz // ENVELOPE_HZ
        self._coefficients = _coefficients(bank)
        self._state = np.zeros((6, LANES), np.float32)
        self._rectified = aligned_empty(_REACH + (_REACH + HOP) * self._factor, LANES)
        self._envelopes = aligned_empty((1 + _HOPS_AT_ONCE) * HOP, LANES)
        self._waiting = np.empty(0, np.float32)
        self._started = False

    def process(self, block: Array) -> Array:
        audio, step = join(self._waiting, block).astype(np.float32, copy=False), HOP * self._factor
        if not self._started and len(audio) >= _REACH * self._factor + step:
            audio = self._begin(audio)
        hops = len(audio) // step if self._started else 0
        self._waiting = audio[hops * step :].copy()
        result = np.empty((BANDS, self._outputs, hops), np.float32)
        for first in range(0, hops, _HOPS_AT_ONCE):
            last = min(first + _HOPS_AT_ONCE, hops)
            envelopes = self._envelopes[: (1 + last - first) * HOP]
            self._fill(audio[first * step : last * step], envelopes[HOP:])
            result[..., first:last] = self._measure(envelopes)[..., :BANDS].T
            envelopes[:HOP] = envelopes[-HOP:]
        return result

    def flush(self) -> Array:
        return np.empty((BANDS, self._outputs, 0), np.float32)

    def _begin(self, audio: Array) -> Array:
        """Extend the start by odd reflection and take the first hop; gives the audio left."""
        lead, rows = _REACH * self._factor, self._rectified
        _rectify(audio[:lead], self._coefficients, self._state, rows[_REACH:])
        rows[:_REACH] = 2 * rows[_REACH] - rows[2 * _REACH : _REACH : -1]
        end = lead + HOP * self._factor
        self._fill(audio[lead:end], self._envelopes[:HOP])
        self._started = True
        return audio[end:]

    def _fill(self, audio: Array, envelopes: Array) -> None:
        taps = _decimator(self._factor)
        _envelopes(audio, self._coefficients, self._state, taps, self._rectified, envelopes)


def start_energy(bank: MelBank) -> EnvelopeFrames:
    """A runner for the summed squares of each envelope in each frame, (bands, 1, frames)."""
    return EnvelopeFrames(bank, _frame_energy, 1)


@kernel
def _frame_energy(envelopes: Array) -> Array:
    sums = np.empty((len(envelopes) // HOP, LANES), np.float32)
    for hop in range(len(sums)):
        total = load(envelopes, 0, 0) * 0.0
        for n in range(hop * HOP, (hop + 1) * HOP):
            total += load(envelopes, n, 0) * load(envelopes, n, 0)
        store(sums, hop, 0, total)
    return (sums[:-1] + sums[1:]).reshape(-1, 1, LANES)


@kernel
def _rectify(x: Array, coefficients: Array, state: Array, rectified: Array) -> None:
    """Each biquad keeps a level and its slope, which stays precise in float32 near 100 Hz."""
    sign, gain = load(coefficients, 6, 0), load(coefficients, 7, 0)
    for row in range(0, 6, 2):
        damping, stiffness = load(coefficients, row, 0), load(coefficients, row + 1, 0)
        level, slope = load(state, row, 0), load(state, row + 1, 0)
        for n in range(len(x)):
            drive = load(rectified, n, 0) if row else gain * x[n]
            step = drive + damping * slope - stiffness * level
            output = step + sign * slope
            store(rectified, n, 0, maximum(output, 0.0 - output) if row == 4 else output)
            level, slope = level + step, step
        store(state, row, 0, level)
        store(state, row + 1, 0, slope)
    clear_tiny(state)


@kernel
def _envelopes(
    x: Array, coefficients: Array, state: Array, taps: Array, rectified: Array, envelopes: Array
) -> None:
    factor = len(x) // len(envelopes)
    step = HOP * factor
    kept = len(rectified) - step
    for hop in range(len(envelopes) // HOP):
        _rectify(x[hop * step : (hop + 1) * step], coefficients, state, rectified[kept:])
        for sample in range(0, HOP, 2):  # Two at once, so that neither waits for its own sum.
            row = sample * factor
            one = other = load(rectified, row, 0) * 0.0
            for tap in range(2 * _REACH + 1):
                one += taps[tap] * load(rectified, row + tap, 0)
                other += taps[tap] * load(rectified, row + factor + tap, 0)
            store(envelopes, hop * HOP + sample, 0, one)
            store(envelopes, hop * HOP + sample + 1, 0, other)
        for row in range(kept):
            store(rectified, row, 0, load(rectified, row + step, 0))
