"""Exact medians of columns too long to keep, in bounded memory.

A histogram of the floats' leading bits finds the narrow range that holds each median. A last pass
collects the few values in it and selects among them. Long recordings take one more histogram.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from unmask.jit import kernel
from unmask.lanes import LANES, above, at_most, load, maximum, minimum, pad_lanes, store
from unmask.stages import Array

_BINS = 1 << 12
_MOST_COLLECTED = 1 << 18
_LARGEST_KEY = 0x7F7FFFFF


def column_medians(tables: Callable[[], Iterable[Array]], columns: int) -> tuple[Array, Array]:
    """The median and the mean magnitude of the first `columns` columns; zeros if there is no row.

    Each call of `tables` gives the same float32 tables, (rows, whole vectors).
    """
    # Keys are integers that sort as the floats do. The lower middle value is the one of index
    # `ranks` among the `inside` values whose keys start at `low` and span 2 ** shift.
    low = np.full(columns, -(1 << 31))
    for shift in (20, 8, 0):
        counts = np.zeros((columns, _BINS + 2), np.uint32)  # The end bins take what lies outside.
        for table in tables():
            _count(table.view(np.int32), low, shift, counts)
        rows = int(counts[0].sum())
        if not rows:
            return np.zeros(columns), np.zeros(columns)
        ranks, inside = _narrow(counts, (rows - 1) // 2, shift, low)
        if inside.max() <= _MOST_COLLECTED:
            break

    keys = np.clip([low, low + (1 << shift) - 1], -_LARGEST_KEY, _LARGEST_KEY)
    bounds = pad_lanes(np.sign(keys) * np.abs(keys).astype(np.int32).view(np.float32))
    bounds[0, columns:] = 1  # An empty range for the padding.
    collected = np.empty((columns, min(inside.max(), _MOST_COLLECTED)), np.float32)
    filled = np.zeros(columns, np.int64)
    next_above = np.full((1, bounds.shape[1]), np.inf, np.float32)
    magnitudes = np.zeros(bounds.shape[1])
    for table in tables():
        magnitudes += _collect(table, bounds, collected, filled, next_above)

    medians = np.empty(columns)
    for column, rank in enumerate(ranks):
        # Only equal values can overflow the collection, so any of them serves.
        middle = np.minimum([rank, rank + 1 - rows % 2], filled[column] - 1)
        pair = np.partition(collected[column, : filled[column]], middle)[middle].astype(float)
        if rows % 2 == 0 and rank + 1 == inside[column]:
            pair[1] = next_above[0, column]
        medians[column] = pair.mean()
    return medians, magnitudes[:columns] / rows


@kernel
def _count(bits: Array, low: Array, shift: int, counts: Array) -> None:
    for row in range(len(bits)):
        for column in range(len(counts)):
            value = np.int64(bits[row, column])
            key = value if value >= 0 else -(1 << 31) - value
            if shift == 20:  # The first histogram spans every float.
                index = (key >> 20) + _BINS // 2
            else:
                index = min(max((key - low[column]) >> shift, -1), _BINS)
            counts[column, np.uint64(index + 1)] += 1


@kernel
def _narrow(counts: Array, rank: int, shift: int, low: Array) -> tuple[Array, Array]:
    """Move `low` to the bin that holds `rank`; give the rank within it and its count."""
    ranks, inside = np.full(len(counts), rank), np.empty(len(counts), np.int64)
    for column in range(len(counts)):
        index = 0
        while ranks[column] >= counts[column, index]:
            ranks[column] -= counts[column, index]
            index += 1
        low[column] += (index - 1) << shift
        inside[column] = counts[column, index]
    return ranks, inside


@kernel
def _collect(
    table: Array, bounds: Array, collected: Array, filled: Array, next_above: Array
) -> Array:
    magnitudes = np.zeros((1, table.shape[1]), np.float32)
    for lane in range(0, table.shape[1], LANES):
        low, high = load(bounds, 0, lane), load(bounds, 1, lane)
        nearest, total = load(next_above, 0, lane), load(magnitudes, 0, lane)
        for row in range(len(table)):
            values = load(table, row, lane)
            nearest = minimum(nearest, above(values, high))
            total += maximum(values, 0.0 - values)
            hits = np.int64(at_most(low, values) & at_most(values, high))
            while hits:
                column = lane + trailing_zeros(hits)
                hits &= hits - 1
                if filled[column] < collected.shape[1]:
                    collected[column, filled[column]] = table[row, column]
                    filled[column] += 1
        store(next_above, 0, lane, nearest)
        store(magnitudes, 0, lane, total)
    return magnitudes[0]
