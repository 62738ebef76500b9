"""Exact medians of columns too long to keep, in bounded memory.

A sample of the rows brackets each median. A second pass counts the values below the bracket and
collects the few inside it, among which the median is then selected. If they are too many, or the
bracket missed, the pass repeats with a better one; the sample affects only the time taken.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmask.core.jit import kernel
from unmask.core.lanes import LANES, bits_at_most, is_below, load, pad_lanes, store, trailing_zeros
from unmask.core.types import Array

Tables = Callable[[], Iterable[Array]]
"""Gives the same float32 tables, (rows, whole vectors), each time it is called."""

SAMPLED_ROWS = 1 << 14
MOST_COLLECTED = 1 << 17
_LARGEST = np.finfo(np.float32).max


class RowSample:
    """Evenly spaced rows of the tables that it is shown, and a count of all rows."""

    def __init__(self, columns: int) -> None:
        self.rows = 0
        self._columns = columns
        self._kept = [np.empty((0, columns), np.float32)]
        self._stride = 23  # A prime, so that it seldom beats with a periodic signal.

    def add(self, table: Array) -> None:
        self._kept.append(table[-self.rows % self._stride :: self._stride, : self._columns].copy())
        self.rows += len(table)
        if self.rows > self._stride * SAMPLED_ROWS:
            self._kept, self._stride = [np.concatenate(self._kept)[::2]], 2 * self._stride

    @cached_property
    def ordered(self) -> Array:
        """Each column's sample, sorted: (columns, some rows)."""
        ordered = np.concatenate(self._kept).T.copy()
        ordered.sort()
        return ordered


def column_medians(tables: Tables, sample: RowSample, room: int = 0) -> Array:
    """The medians of the sample's columns. It must have seen all of the tables, one row or more.

    A caller whose memory grows with the rows anyway can give `room` for more values of each column
    than MOST_COLLECTED, which saves a pass.
    """
    rows, room = sample.rows, max(room, MOST_COLLECTED)
    lower = [_Search((rows - 1) // 2, rows) for _ in sample.ordered]
    for search, values in zip(lower, sample.ordered, strict=True):
        search.bracket(values, search.rank / rows, rows)
    upper = [_Search(rows // 2, one.expected, low=one.low, high=one.high) for one in lower]
    searches = lower, upper
    # Both middle ranks learn from every pass, so the second seldom needs one of its own.
    for found in searches:
        while any(search.value is None for search in found):
            for column, result in enumerate(_scan(tables(), found, room)):
                for each in searches:
                    each[column].learn(*result)
    return np.array([[search.value for search in found] for found in searches]).mean(axis=0)


@dataclass
class _Search:
    """For the value of one rank in one column. It is known to lie from `least` to `most`."""

    rank: int
    expected: int  # About how many values lie in the trial bracket, from `low` to `high`.
    least: np.float32 = -_LARGEST
    most: np.float32 = _LARGEST
    low: np.float32 = -_LARGEST
    high: np.float32 = _LARGEST
    value: float | None = None

    def bracket(self, sample: Array, share: float, population: int) -> None:
        """Choose the next trial from a sorted sample of the candidates."""
        middle, margin = int(share * len(sample)), int(1.6 * len(sample) ** 0.5) + 1
        self.low = sample[middle - margin] if middle >= margin else self.least
        self.high = sample[middle + margin] if middle + margin < len(sample) else self.most
        self.expected = population * 2 * margin // len(sample)
        if (self.low, self.high) == (self.least, self.most):  # Many equal values: try one.
            self.low = self.high = sample[middle]

    def learn(
        self, low: np.float32, high: np.float32, below: int, inside: int, collected: Array
    ) -> None:
        if self.value is not None or low > high:
            return
        index = self.rank - below
        if index < 0:
            self.most = min(self.most, np.nextafter(low, -_LARGEST))
            self.low, self.high, self.expected = self.least, self.most, below
        elif index >= inside:
            self.least = max(self.least, np.nextafter(high, _LARGEST))
            self.low, self.high, self.expected = self.least, self.most, self.rank + 2
        elif len(collected) == inside or low == high:
            self.value = float(low if low == high else collected[index])
        else:
            self.least, self.most = low, high
            self.bracket(collected, index / inside, inside)


def _scan(
    tables: Iterable[Array], searches: list[_Search], most: int
) -> list[tuple[np.float32, np.float32, int, int, Array]]:
    """For each column: the bracket, the counts below and inside, and sorted values from inside."""
    bounds = np.array([(s.low, s.high) if s.value is None else (1, 0) for s in searches], "f4")
    padded = pad_lanes(bounds.T)
    padded[0, len(searches) :] = 1  # An empty bracket.
    room = np.array([2 * search.expected + 64 for search in searches])
    thinning = np.ceil(np.log2(np.maximum(room / most, 1))).astype(np.int64)
    collected = np.empty((len(searches), min(room.max(), most)), np.float32)
    below, inside = np.zeros(padded.shape[1], np.int64), np.zeros(len(searches), np.int64)
    for table in tables:
        _collect(table, padded, thinning, below, inside, collected)
    kept = ((inside - 1) >> thinning) + 1
    values = [row[:count] for row, count in zip(collected, kept.tolist(), strict=True)]
    for row in values:
        row.sort()
    return list(zip(*bounds.T, below.tolist(), inside.tolist(), values, strict=False))


@kernel
def _collect(
    table: Array, bounds: Array, thinning: Array, below: Array, inside: Array, collected: Array
) -> None:
    """Keeps one in 2 ** thinning of the values inside the bounds, while there is room."""
    counts = np.zeros((1, table.shape[1]), np.float32)
    hits = np.empty(len(table) + 2, np.uint64)
    for lane in range(0, table.shape[1], LANES):
        low, high, count = load(bounds, 0, lane), load(bounds, 1, lane), load(counts, 0, lane)
        rows = 0
        for row in range(len(table)):
            values = load(table, row, lane)
            count += is_below(values, low)
            bits = np.int64(bits_at_most(low, values) & bits_at_most(values, high))
            hits[rows + 1] = row << LANES | bits
            rows += bits != 0
        store(counts, 0, lane, count)
        # One loop, since the processor could not predict where an inner one ends.
        index, lanes = np.uint64(0), np.uint64(0)
        while index < rows or lanes:
            index += np.uint64(lanes == 0)
            hit = hits[index]
            lanes |= hit & np.uint64(0xFFFFFFFF * (lanes == 0))
            column = np.uint64(lane) + trailing_zeros(lanes)
            lanes &= lanes - np.uint64(1)
            place = np.uint64(min(inside[column] >> thinning[column], collected.shape[1] - 1))
            collected[column, place] = table[hit >> np.uint64(LANES), column]
            inside[column] += 1
    for band in range(len(below)):
        below[band] += np.int64(counts[0, band])
