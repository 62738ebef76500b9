"""Resampling to STOI's 10 kHz with the filter of GNU Octave's `resample`.

The filter's slope falls inside STOI's top band for narrow-band audio, and it decides which frames
count as silent, so another resampler would not reproduce published scores to four places.
"""

from functools import lru_cache
from math import ceil, gcd

import numpy as np

from unmask.core.jit import kernel
from unmask.core.types import Array

RATE_HZ = 10_000
_REJECTION_DB = 60
_VECTOR = 16
_BLOCK = 1 << 16


def to_stoi_rate(x: Array, rate_hz: int) -> Array:
    """Resample float32 (samples,) to 10 kHz, without delay."""
    if rate_hz == RATE_HZ:
        return np.ascontiguousarray(x)
    common = gcd(rate_hz, RATE_HZ)
    up, down = RATE_HZ // common, rate_hz // common
    taps, starts = _polyphase(up, down)
    # A cycle is `down` samples in and `up` out. The kernel takes cycles in fours.
    cycles = 4 * ceil(len(x) / (4 * down))
    step = 4 * ceil(_BLOCK / (4 * down))
    y = np.empty((cycles, up), np.float32)
    for first in range(0, cycles, step):
        part = y[first : first + step]
        begin = first * down + starts[0]
        padded = np.zeros((len(part) + 1) * down + taps.shape[1], np.float32)
        inside = x[max(begin, 0) : begin + len(padded)]
        padded[max(-begin, 0) :][: len(inside)] = inside
        _filter(padded, taps, starts - starts[0], down, part)
    return y.ravel()[: -(-len(x) * up // down)]


@lru_cache(maxsize=4)
def _polyphase(up: int, down: int) -> tuple[Array, Array]:
    """For each output of a cycle: its taps, and the input sample that meets the first of them."""
    cutoff = 0.5 / max(up, down)
    half = ceil((_REJECTION_DB - 8) / (28.714 * cutoff / 10))  # Kaiser's rules for length and beta.
    lowpass = np.sinc(2 * cutoff * np.arange(-half, half + 1))
    lowpass *= np.kaiser(len(lowpass), 0.1102 * (_REJECTION_DB - 8.7))
    lowpass *= up / lowpass.sum()
    edges = np.arange(up) * down - half
    starts = -(-edges // up)
    taps = np.zeros((up, _VECTOR * ceil(len(lowpass) / (up * _VECTOR))), np.float32)
    for row, offset in zip(taps, starts * up - edges, strict=True):
        phase = lowpass[offset::up]
        row[: len(phase)] = phase
    return taps, starts


@kernel
def _filter(x: Array, taps: Array, starts: Array, down: int, y: Array) -> None:
    # Four cycles share each load of the taps, which is what bounds the speed.
    for cycle in range(0, len(y), 4):
        for phase in range(len(taps)):
            h = taps[phase]
            at = cycle * down + starts[phase]
            x0, x1, x2, x3 = x[at:], x[at + down :], x[at + 2 * down :], x[at + 3 * down :]
            y0 = y1 = y2 = y3 = np.float32(0)
            for k in range(len(h)):
                y0 += h[k] * x0[k]
                y1 += h[k] * x1[k]
                y2 += h[k] * x2[k]
                y3 += h[k] * x3[k]
            y[cycle, phase] = y0
            y[cycle + 1, phase] = y1
            y[cycle + 2, phase] = y2
            y[cycle + 3, phase] = y3
