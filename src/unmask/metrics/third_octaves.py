"""STOI's front end: drop the silent frames, then measure 15 third-octave bands at 10 kHz."""

from typing import Any

import numpy as np

from unmask.core.jit import kernel, kernel_part
from unmask.core.lanes import LANES, aligned_empty, load, store
from unmask.core.types import Array
from unmask.metrics.stoi_resampling import RATE_HZ

HOP = 128
BANDS = 15
_FRAME = 2 * HOP
_FFT = 512
_RANGE_DB = 40
_WINDOW = np.hanning(_FRAME + 2)[1:-1].astype(np.float32)
_EDGE_BINS = np.rint(150 * 2 ** ((np.arange(BANDS + 1) - 0.5) / 3) * _FFT / RATE_HZ).astype(int)
_TURNS = np.exp(-2j * np.pi * np.arange(_FFT) / _FFT).astype(np.complex64)
# Where the transform leaves each bin: at its index with the four base-4 digits reversed.
_ROWS = np.arange(_FRAME).reshape(4, 4, 4, 4).T.ravel()


def speech_frames(clean: Array) -> Array:
    """The first samples of the frames that lie within 40 dB of the loudest."""
    starts = np.arange(0, len(clean) - _FRAME, HOP)
    energy = np.empty(len(starts))
    _frame_energy(clean, _WINDOW, energy)
    return starts[energy > energy.max(initial=0) * 10 ** (-_RANGE_DB / 10)]


def band_envelopes(x: Array, starts: Array) -> Array:
    """Magnitudes, (bands, len(starts) - 1), of the frames at `starts` once overlapped and added.

    Taal et al. (2011), equation 1, up to a constant factor. As in their code, the last frame is
    not measured.
    """
    envelopes = np.empty((BANDS, len(starts) - 1))
    # Squares are summed in single precision, which needs an ordinary level.
    gain = np.float32(1 / max(x.max(), -x.min(), 1e-30))
    _measure(x, starts, _WINDOW, gain, aligned_empty(_FFT, LANES), envelopes)
    return envelopes


@kernel
def _frame_energy(x: Array, window: Array, energy: Array) -> None:
    for t in range(len(energy)):
        frame = x[t * HOP :]
        total = 0.0
        for i in range(_FRAME):
            total += np.float64(window[i] * frame[i]) ** 2
        energy[t] = total


@kernel
def _measure(
    x: Array, starts: Array, window: Array, gain: np.float32, table: Array, envelopes: Array
) -> None:
    """Frames lie side by side in the lanes, which a library's FFT cannot match."""
    frame, powers = np.empty(_FRAME, np.float32), np.empty((BANDS, LANES), np.float32)
    for first in range(0, envelopes.shape[1], LANES):
        count = min(LANES, envelopes.shape[1] - first)
        table[_FRAME if count == LANES else 0 :] = 0
        for lane in range(count):
            _reframe(x, starts, first + lane, window, gain, frame)
            for i in range(_FRAME):
                table[i, lane] = frame[i]
        _transform(table)
        _sum_bands(table, powers)
        for band in range(BANDS):
            for lane in range(count):
                envelopes[band, first + lane] = np.sqrt(powers[band, lane])


@kernel_part
def _reframe(
    x: Array, starts: Array, t: int, window: Array, gain: np.float32, frame: Array
) -> None:
    """Each frame of the overlap-added signal is one kept frame and half of each neighbour."""
    rise, fall, right = window[:HOP], window[HOP:], frame[HOP:]
    head, tail = x[starts[t] :], x[starts[t] + HOP :]
    before, after = x[starts[max(t - 1, 0)] + HOP :], x[starts[t + 1] :]
    has_before = np.float32(t > 0)
    for i in range(HOP):
        frame[i] = gain * rise[i] * (rise[i] * head[i] + has_before * fall[i] * before[i])
    for i in range(HOP):
        right[i] = gain * fall[i] * (fall[i] * tail[i] + rise[i] * after[i])


@kernel_part
def _transform(table: Array) -> None:
    """A radix-4 FFT down each lane, in place. Even rows are real parts, and odd ones imaginary."""
    for span in (_FFT // 4, _FFT // 16, _FFT // 64, _FFT // 256):
        for start in range(0, _FFT, 4 * span):
            for a in range(start, start + span, 2):
                b, c, d = a + span, a + 2 * span, a + 3 * span
                even_re, even_im, odd_re, odd_im = _sum_and_difference(table, a, c)
                high_re, high_im, turn_re, turn_im = _sum_and_difference(table, b, d)
                step = (a - start) * (_FFT // 4 // span)
                store(table, a, 0, even_re + high_re)
                store(table, a + 1, 0, even_im + high_im)
                _store_turned(table, b, odd_re + turn_im, odd_im - turn_re, step)
                _store_turned(table, c, even_re - high_re, even_im - high_im, 2 * step)
                _store_turned(table, d, odd_re - turn_im, odd_im + turn_re, 3 * step)


@kernel_part
def _sum_bands(table: Array, powers: Array) -> None:
    """Bin k of 512 real samples follows from bins k and -k of their 256 complex pairs."""
    powers[:] = 0
    for band in range(BANDS):
        power = load(powers, band, 0)
        for k in range(_EDGE_BINS[band], _EDGE_BINS[band + 1]):
            rows, turn = (2 * _ROWS[k], 2 * _ROWS[_FRAME - k]), _TURNS[k]
            even_re, odd_im, odd_re, even_im = _sum_and_difference(table, rows[0], rows[1])
            real = even_re + odd_im * turn.real + odd_re * turn.imag
            imaginary = even_im + odd_im * turn.imag - odd_re * turn.real
            power += real * real + imaginary * imaginary
        store(powers, band, 0, power)


@kernel_part
def _sum_and_difference(table: Array, a: int, b: int) -> tuple[Any, Any, Any, Any]:
    a_re, a_im = load(table, a, 0), load(table, a + 1, 0)
    b_re, b_im = load(table, b, 0), load(table, b + 1, 0)
    return a_re + b_re, a_im + b_im, a_re - b_re, a_im - b_im


@kernel_part
def _store_turned(table: Array, row: int, real: Any, imaginary: Any, step: int) -> None:
    turn = _TURNS[step]
    store(table, row, 0, real * turn.real - imaginary * turn.imag)
    store(table, row + 1, 0, real * turn.imag + imaginary * turn.real)
