"""The fourth-order gammatone bank of May, Bentsen and Dau (2015), section 2.

Each band is four complex one-pole stages, y[n] = (1 - r) x[n] + p y[n-1], and the subband is
2 Re(y). The cascade stays stable at low frequencies and high rates, where one polynomial does not.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.jit import clear_tiny, kernel, kernel_part
from unmask.core.lanes import NARROW, aligned_empty, dot, load_narrow, pad_lanes, store
from unmask.core.types import Array

ORDER = 4
MAX_BANDS = 512
BLOCK = 2048  # Samples of 32 bands that stay in the second-level cache.
_EAR_Q = 9.265
_CORNER_HZ = 24.7 * _EAR_Q


def _erb_number(frequency_hz: float) -> float:
    return float(_EAR_Q * np.log1p(frequency_hz / _CORNER_HZ))


@dataclass(frozen=True)
class GammatoneBank:
    """Bands evenly spaced in ERB number. The defaults give the paper's 31, from 80 to 7641 Hz.

    Without `bands`, they step by one ERB from `low_hz` up to `high_hz` (at most 8 kHz by default).
    With it, that many bands span the range, both ends included. The filters run at `rate_hz`.

    >>> GammatoneBank(16000, low_hz=300, high_hz=5000, bands=4).centres_hz.round()
    array([ 300.,  906., 2207., 5000.])
    """

    rate_hz: int = 16000
    low_hz: float = 80.0
    high_hz: float | None = None
    bands: int | None = None

    def __post_init__(self) -> None:
        nyquist_hz = check_rate(self.rate_hz) / 2
        if self.high_hz is not None and not self.high_hz < nyquist_hz:
            raise UnmaskError(
                f"high_hz={self.high_hz:g} is not below the Nyquist frequency, {nyquist_hz:g} Hz; "
                "lower it or raise the rate"
            )
        if not 10 <= self.low_hz < self._limit_hz:
            raise UnmaskError(f"low_hz={self.low_hz:g} must be from 10 to {self._limit_hz:g} Hz")
        if self.bands is not None and not 1 <= self.bands <= MAX_BANDS:
            raise UnmaskError(f"bands={self.bands} must be from 1 to {MAX_BANDS}")

    @property
    def _limit_hz(self) -> float:
        return min(8000, self.rate_hz / 2) if self.high_hz is None else self.high_hz

    @cached_property
    def centres_hz(self) -> Array:
        low, high = _erb_number(self.low_hz), _erb_number(self._limit_hz)
        numbers = np.arange(low, high + 1e-9)
        if self.bands is not None:
            numbers = np.linspace(low, numbers[-1] if self.high_hz is None else high, self.bands)
        return _CORNER_HZ * np.expm1(numbers / _EAR_Q)

    @cached_property
    def poles(self) -> Array:
        bandwidths_hz = 1.018 * (24.7 + 0.108 * self.centres_hz)
        return np.exp(2 * np.pi * (1j * self.centres_hz - bandwidths_hz) / self.rate_hz)

    @property
    def ring(self) -> int:
        """Samples after which the narrowest band's impulse response is 100 dB below its peak."""
        return int(-20.5 / np.log(np.abs(self.poles[0])))

    @cached_property
    def coefficients(self) -> Array:
        """Rows of pole real part, pole imaginary part and whole gain, as the kernels take them."""
        gains = 2 * (1 - np.abs(self.poles)) ** ORDER
        return pad_lanes(np.array([self.poles.real, self.poles.imag, gains]))

    def response(self, frequencies_hz: Array) -> Array:
        """Complex gains, (bands, frequencies)."""
        delay = np.exp(-2j * np.pi * frequencies_hz / self.rate_hz)
        poles = self.poles[:, None]
        stage, image = ((1 - np.abs(p)) / (1 - p * delay) for p in (poles, poles.conj()))
        return stage**ORDER + image**ORDER

    def start(self) -> "GammatoneRunner":
        return GammatoneRunner(self)


class GammatoneRunner:
    """Filters one channel, block by block."""

    def __init__(self, bank: GammatoneBank) -> None:
        self._coefficients = bank.coefficients
        self._bands = len(bank.centres_hz)
        self.width = bank.coefficients.shape[1]
        self._state = np.zeros((2 * ORDER, self.width), np.float32)

    def fill(self, block: Array, table: Array) -> Array:
        """Write subbands to the first rows of `table`, (samples, width), and return those rows."""
        rows = table[: len(block)]
        _analyse(np.ascontiguousarray(block, np.float32), self._coefficients, self._state, rows)
        return rows

    def process(self, block: Array) -> Array:
        """Subbands, (bands, samples)."""
        table = aligned_empty(len(block), self.width)
        for start in range(0, len(block), BLOCK):
            self.fill(block[start : start + BLOCK], table[start:])
        return table[:, : self._bands].T

    def flush(self) -> Array:
        return np.empty((self._bands, 0), np.float32)


def gammatone(x: ArrayLike, rate_hz: int, *, bank: GammatoneBank | None = None) -> Array:
    """Split audio, (samples,) or (channels, samples), into subbands, (..., bands, samples).

    The filters are causal and run at `rate_hz`, which `bank` must be made for; it defaults to
    `GammatoneBank()`. The result has bands innermost in memory.

    >>> gammatone(np.zeros(160), 16000).shape
    (31, 160)
    """
    audio = as_audio(x)
    bank = bank_for(rate_hz, bank)
    if audio.ndim == 2:
        return np.stack([bank.start().process(channel) for channel in audio])
    return bank.start().process(audio)


def bank_for(rate_hz: int, bank: GammatoneBank | None) -> GammatoneBank:
    """The given bank, which must be for this rate, or else the default one."""
    if bank is not None and bank.rate_hz != rate_hz:
        raise UnmaskError(f"the bank is for {bank.rate_hz} Hz but rate_hz is {rate_hz}")
    return bank or _default_bank(check_rate(rate_hz))


_default_bank = cache(GammatoneBank)  # Designed once for each rate.


@kernel_part
def _cascade(
    drive: Array, real: Array, imaginary: Array, state: tuple[Array, ...]
) -> tuple[Array, ...]:
    """One sample through the four stages. The state is their outputs, real then imaginary."""
    a, b, c, d, e, f, g, h = state
    a, b = drive + real * a - imaginary * b, imaginary * a + real * b
    c, d = a + real * c - imaginary * d, b + real * d + imaginary * c
    e, f = c + real * e - imaginary * f, d + real * f + imaginary * e
    g, h = e + real * g - imaginary * h, f + real * h + imaginary * g
    return a, b, c, d, e, f, g, h


@kernel
def _analyse(x: Array, coefficients: Array, state: Array, subbands: Array) -> None:
    for lane in range(0, state.shape[1], NARROW):
        real, imaginary, gain = _three_rows(coefficients, 0, lane)
        last = load_narrow(state, 6, lane), load_narrow(state, 7, lane)
        stages = _three_rows(state, 0, lane) + _three_rows(state, 3, lane) + last
        for n in range(len(x)):
            stages = _cascade(x[n], real, imaginary, stages)
            store(subbands, n, lane, gain * stages[6])
        for row in range(2 * ORDER):
            store(state, row, lane, stages[row])
    clear_tiny(state)


@kernel
def sum_time_reversed(subbands: Array, coefficients: Array, samples: int) -> Array:
    """Filter each column of (samples, width) backwards from rest; sum the bands' first samples."""
    sums = np.zeros(len(subbands), np.float32)
    for lane in range(0, subbands.shape[1], NARROW):
        real, imaginary, gain = _three_rows(coefficients, 0, lane)
        zero = gain * 0.0
        stages: tuple[Array, ...] = (zero, zero, zero, zero, zero, zero, zero, zero)
        for n in range(len(subbands) - 1, -1, -1):
            stages = _cascade(load_narrow(subbands, n, lane), real, imaginary, stages)
            sums[n] += dot(gain, stages[6])
    return sums[:samples]


@kernel
def _three_rows(table: Array, row: int, lane: int) -> tuple[Array, ...]:
    first, second = load_narrow(table, row, lane), load_narrow(table, row + 1, lane)
    return first, second, load_narrow(table, row + 2, lane)
