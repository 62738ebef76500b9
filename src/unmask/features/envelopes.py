"""Subband envelopes: half-wave rectification, then a second-order Butterworth low-pass at 1 kHz."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_mono
from unmask.core.jit import clear_tiny, kernel
from unmask.core.lanes import LANES, aligned_empty, load, maximum, store
from unmask.core.types import Array
from unmask.features.median import RowSample, column_medians
from unmask.filterbanks.gammatone import BLOCK, GammatoneBank, bank_for
from unmask.stages import Replay

CUTOFF_HZ = 1000
_SILENCE = 1e-15
_LONGEST_SILENCE = 128


class Rectifier:
    """Turns subbands, (samples, width), into envelopes in place."""

    def __init__(self, bank: GammatoneBank) -> None:
        # The bilinear transform in closed form: importing scipy.signal would cost a second.
        k = np.tan(np.pi * CUTOFF_HZ / bank.rate_hz)
        terms = np.array([k * k, 2 * (k * k - 1), 1 - np.sqrt(2) * k + k * k])
        self._coefficients = (terms / (1 + np.sqrt(2) * k + k * k)).astype(np.float32)
        self._state = np.zeros((2, bank.coefficients.shape[1]), np.float32)

    def __call__(self, subbands: Array) -> Array:
        _rectify(subbands, self._coefficients, self._state)
        return subbands


def envelopes(x: ArrayLike, rate_hz: int, *, bank: GammatoneBank | None = None) -> Array:
    """The cochleagram of one channel: its subbands' envelopes, (bands, samples), not normalised.

    `bank` must be made for `rate_hz`, and defaults to `GammatoneBank()`.

    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(1600) / 16000)
    >>> cochleagram = envelopes(tone, 16000)
    >>> cochleagram.shape, round(GammatoneBank().centres_hz[cochleagram[:, -100:].mean(1).argmax()])
    ((31, 1600), 1028)
    """
    audio, bank = as_mono(x), bank_for(rate_hz, bank)
    analysis, rectify = bank.start(), Rectifier(bank)
    table = aligned_empty(len(audio), analysis.width)
    for start in range(0, len(audio), BLOCK):  # A block is rectified while it is in the cache.
        rectify(analysis.fill(audio[start : start + BLOCK], table[start:]))
    return table[:, : len(bank.centres_hz)].T


class EnvelopeMedians:
    """Each band's exact median over a recording, made safe to divide by.

    Digital silence is left out, since it would pull the median towards zero. Below 800 Hz the
    carrier survives the low-pass and the median can be nil, so it is floored at 1e-4 of the mean
    magnitude. A caller that has the envelopes anyway saves a pass by showing them to `observe`,
    and every pass if they are `lasting`.
    """

    def __init__(self, bank: GammatoneBank, lasting: bool = False) -> None:
        self._lasting = lasting
        self._observed: list[Array] = []
        self._bank, self._bands = bank, len(bank.centres_hz)
        self._sample, self._gate = RowSample(self._bands), _SilenceGate(self._bands)

    def observe(self, table: Array) -> None:
        self._sample.add(sounding := self._gate(table))
        if self._lasting:
            self._observed.append(sounding)

    def find(self, replay: Replay, room: int = 0) -> Array:
        """The divisors, (bands, 1, 1). `room` is as for `column_medians`."""
        if not self._sample.rows:
            for table in self._tables(replay):
                self._sample.add(table)
        if not self._sample.rows:
            return np.full((self._bands, 1, 1), _SILENCE, np.float32)
        medians = column_medians(lambda: self._observed or self._tables(replay), self._sample, room)
        floors = 1e-4 * np.abs(self._sample.ordered).mean(axis=1) + _SILENCE
        return np.maximum(medians, floors).astype(np.float32)[:, None, None]

    def _tables(self, replay: Replay) -> Iterator[Array]:
        analysis, rectify = self._bank.start(), Rectifier(self._bank)
        table, gate = aligned_empty(BLOCK, analysis.width), _SilenceGate(self._bands)
        for block in replay():
            for start in range(0, len(block), BLOCK):
                yield gate(rectify(analysis.fill(block[start : start + BLOCK], table)))


class _SilenceGate:
    """Drops the rows of envelope tables that lie in a long run of digital silence."""

    def __init__(self, bands: int) -> None:
        # The top band is the widest, so it is the first to die away when the input stops.
        self._column, self._silent_rows = bands - 1, 0

    def __call__(self, table: Array) -> Array:
        if not self._silent_rows and _has_no_silence(table, self._column):
            return table
        rows, self._silent_rows = _rows_to_keep(table, self._column, self._silent_rows)
        return table if len(rows) == len(table) else table[rows]


@kernel
def _has_no_silence(table: Array, column: int) -> bool:
    """Neither a long run nor one at the end, of which a few rows are enough to be sure."""
    for row in range(len(table) - 1, -1, -_LONGEST_SILENCE):
        if abs(table[row, column]) <= _SILENCE:
            return False
    return True


@kernel
def _rows_to_keep(table: Array, column: int, silent_rows: int) -> tuple[Array, int]:
    rows, count = np.empty(len(table), np.int32), 0
    for row in range(len(table)):
        silent_rows = silent_rows + 1 if abs(table[row, column]) <= _SILENCE else 0
        rows[count] = row
        count += silent_rows <= _LONGEST_SILENCE
    return rows[:count], silent_rows


@kernel
def _rectify(subbands: Array, coefficients: Array, state: Array) -> None:
    b0, a1, a2 = coefficients
    for lane in range(0, state.shape[1], LANES):
        first, second = load(state, 0, lane), load(state, 1, lane)
        for n in range(len(subbands)):
            drive = b0 * maximum(load(subbands, n, lane), 0.0)
            envelope = drive + first
            first, second = 2.0 * drive + second - a1 * envelope, drive - a2 * envelope
            store(subbands, n, lane, envelope)
        store(state, 0, lane, first)
        store(state, 1, lane, second)
    clear_tiny(state)
