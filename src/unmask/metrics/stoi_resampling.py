"""Resampling to STOI's 10 kHz with the filter of GNU Octave's `resample`.

The filter's slope falls inside STOI's top band for narrow-band audio, and it decides which frames
count as silent, so another resampler would not reproduce published scores to four places.
"""

from functools import lru_cache
from math import ceil, gcd

import numpy as np

from unmask.core.jit import kernel, kernel_part
from unmask.core.lanes import LANES, load, store
from unmask.core.types import Array

RATE_HZ = 10_000
_REJECTION_DB = 60
_GROUP = 5
_BLOCK = 1 << 13


def to_stoi_rate(x: Array, rate_hz: int) -> Array:
    """Resample float32 (samples,) to 10 kHz, without delay."""
    x = np.ascontiguousarray(x)
    if rate_hz == RATE_HZ:
        return x
    common = gcd(rate_hz, RATE_HZ)
    # A cycle is `down` samples in and `up` out, which come in whole groups.
    repeats = _GROUP // gcd(RATE_HZ // common, _GROUP)
    up, down = RATE_HZ // common, rate_hz // common
    taps, starts = _polyphase(up, down, repeats)
    cycles = LANES * ceil(_BLOCK / (repeats * down * LANES))
    y = np.empty(-(-len(x) * up // down), np.float32)
    _filter(x, taps, starts, repeats * down, cycles, y)
    return y


@lru_cache(maxsize=4)
def _polyphase(up: int, down: int, repeats: int) -> tuple[Array, Array]:
    """For each group of outputs: its taps, (taps, 5), and the input sample that meets the first."""
    cutoff = 0.5 / max(up, down)
    half = ceil((_REJECTION_DB - 8) / (28.714 * cutoff / 10))  # Kaiser's rules for length and beta.
    lowpass = np.sinc(2 * cutoff * np.arange(-half, half + 1))
    lowpass *= np.kaiser(len(lowpass), 0.1102 * (_REJECTION_DB - 8.7))
    lowpass *= up / lowpass.sum()
    edges = (np.arange(repeats * up) * down - half).reshape(-1, 1, _GROUP)
    starts = -(-edges[:, :, :1] // up)
    samples = starts + np.arange(ceil((len(lowpass) + (_GROUP - 1) * down) / up))[:, None]
    padded = np.pad(lowpass, 1).astype(np.float32)
    return padded.take(samples * up - edges + 1, mode="clip"), starts.ravel()


@kernel
def _filter(x: Array, taps: Array, starts: Array, down: int, cycles: int, y: Array) -> None:
    """Cycles lie side by side in the lanes, and five outputs share each load of the input."""
    up, spare = _GROUP * len(taps), taps.shape[1] // down + 2
    table = np.empty((down, cycles + spare), np.float32)
    outputs, nothing = np.empty((up, LANES), np.float32), np.zeros((1, LANES), np.float32)
    for first in range(0, -(-len(y) // up), cycles):
        _deal(x, first * down + starts[0], table)
        for lane in range(0, min(cycles, -(-len(y) // up) - first), LANES):
            for group in range(len(taps)):
                column, row = divmod(starts[group] - starts[0], down)
                a = b = c = d = e = load(nothing, 0, 0)
                for h in taps[group]:
                    inputs = load(table, row, lane + column)
                    a, b, c = a + h[0] * inputs, b + h[1] * inputs, c + h[2] * inputs
                    d, e = d + h[3] * inputs, e + h[4] * inputs
                    row += 1
                    if row == down:
                        column, row = column + 1, 0
                for phase, total in enumerate((a, b, c, d, e)):
                    store(outputs, _GROUP * group + phase, 0, total)
            for cycle in range(LANES):
                part = y[(first + lane + cycle) * up :]
                for phase in range(min(up, len(part))):
                    part[phase] = outputs[phase, cycle]


@kernel_part
def _deal(x: Array, start: int, table: Array) -> None:
    """Fill the table's columns one after another from x[start], with zeros beyond its ends."""
    rows, columns = table.shape
    for column in range(columns):
        at = start + column * rows
        if 0 <= at <= len(x) - rows:
            part = x[at:]
            for row in range(rows):
                table[row, column] = part[row]
        else:
            for row in range(rows):
                table[row, column] = x[at + row] if 0 <= at + row < len(x) else 0
