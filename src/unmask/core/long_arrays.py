"""Mono audio of any length in flat memory: kept on disk, or worked out when it is read.

A long array stands in for a float32 array, and is typed as one, in code that only measures it,
slices it and reads it through `pieces` or `np.asarray`. The functions here take either kind.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, Self, cast

import numpy as np

from unmask.core.types import Array

PIECE = 1 << 20
_IN_MEMORY_BYTES = 32 << 20
_Read = Callable[[int, int], Array]


class _LongArray:
    def __init__(self, read: _Read, start: int, stop: int) -> None:
        self._read, self._start, self._stop = read, start, max(start, stop)

    def __len__(self) -> int:
        return self._stop - self._start

    def __getitem__(self, span: slice) -> "_LongArray":
        start, stop, _ = span.indices(len(self))
        return _LongArray(self._read, self._start + start, self._start + stop)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        whole = np.empty(len(self), np.float32)
        for start in range(self._start, self._stop, PIECE):
            stop = min(start + PIECE, self._stop)
            whole[start - self._start : stop - self._start] = self._read(start, stop)
        return whole

    def any(self) -> bool:
        return any(piece.any() for piece in pieces(cast(Array, self)))

    def copy(self) -> Self:
        return self  # It cannot be changed.


class Spool:
    """Room for long arrays in a nameless file in `folder`, which even a kill leaves no trace of."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self._length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, blocks: Iterable[Array]) -> Array:
        """Keep blocks as one long array. Making them must not add to this spool."""
        start = self._length
        for block in blocks:
            self._file.seek(4 * self._length)
            self._length += self._file.write(np.asarray(block, np.float32).tobytes()) // 4
        return cast(Array, _LongArray(self._read, start, self._length))

    def _read(self, start: int, stop: int) -> Array:
        self._file.seek(4 * start)
        return np.frombuffer(self._file.read(4 * (stop - start)), np.float32)


def hold(blocks: Iterable[Array], spool: Spool | None) -> Array:
    """Blocks end to end: in the spool or, without one, as a real array."""
    if spool:
        return spool.add(blocks)
    kept = bytearray()  # It grows in place, where joining blocks would hold them twice.
    for block in blocks:
        kept += np.asarray(block, np.float32).tobytes()
    return np.frombuffer(kept, np.float32)


def pieces(samples: Array, size: int = PIECE) -> Iterator[Array]:
    return (np.asarray(samples[start : start + size]) for start in range(0, len(samples), size))


def mapped(function: Callable[..., Array], *sources: Array) -> Array:
    """`function` of equally long sources, which must treat each sample by itself."""

    def read(start: int, stop: int) -> Array:
        return function(*(np.asarray(source[start:stop]) for source in sources))

    return _derived(read, len(sources[0]), sources)


def joined(parts: Sequence[Array]) -> Array:
    ends = list(accumulate(map(len, parts), initial=0))

    def read(start: int, stop: int) -> Array:
        inside = range(bisect_right(ends, start) - 1, min(bisect_right(ends, stop), len(parts)))
        spans = (parts[n][max(start - ends[n], 0) : stop - ends[n]] for n in inside)
        return np.concatenate([np.empty(0, np.float32), *map(np.asarray, spans)])

    return _derived(read, ends[-1], parts)


def looped(loop: Array, first: int, length: int) -> Array:
    """`length` samples of `loop` played again and again, from its sample `first`."""

    def read(start: int, stop: int) -> Array:
        at = (first + start) % len(loop)
        turn = joined([loop[at : at + stop - start], loop[: min(at, stop - start)]])
        return np.resize(np.asarray(turn[: stop - start]), stop - start)

    return _derived(read, length, [loop])


def _derived(read: _Read, length: int, sources: Sequence[Array]) -> Array:
    """What is short and made from real arrays is itself a real one."""
    if length <= PIECE and all(isinstance(source, np.ndarray) for source in sources):
        return read(0, length)
    return cast(Array, _LongArray(read, 0, length))
