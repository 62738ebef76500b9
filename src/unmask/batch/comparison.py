"""Cleaned audio beside its input: what was removed, and the figures that follow from it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from unmask.batch.journal import Figures
from unmask.core.types import Array

MAX_SNR_DB = 60


class Backlog:
    """Blocks, (channels, samples), that wait to be matched with blocks cut at other places."""

    def __init__(self) -> None:
        self.blocks: deque[Array] = deque()

    def match(self, other: Array) -> Iterator[tuple[Array, Array]]:
        """Pairs of equal length, waiting audio first, until either runs out."""
        while other.size and self.blocks:
            block = self.blocks.popleft()
            samples = min(block.shape[1], other.shape[1])
            if samples < block.shape[1]:
                self.blocks.appendleft(block[:, samples:])
            yield block[:, :samples], other[:, :samples]
            other = other[:, samples:]


def difference(originals: Iterable[Array], cleaned: Iterator[Array]) -> Iterator[Array]:
    """The original minus the cleaned audio, with the original's length."""
    backlog, lacking = Backlog(), 0
    for original in originals:
        lacking += original.shape[1]
        while lacking > 0 and (block := next(cleaned, None)) is not None:
            backlog.blocks.append(block)
            lacking -= block.shape[1]
        removed = original.copy()
        for kept, part in backlog.match(removed):
            part -= kept
        yield removed


class Meter:
    """Sums over one recording, whose input joins `backlog` before its output is measured."""

    def __init__(self, rate_hz: int, floor: float) -> None:
        self.backlog = Backlog()
        self._rate_hz, self._floor = rate_hz, floor
        self._samples, self._peak, self._energy, self._kept = 0, 0.0, 0.0, 0.0

    def measure(self, cleaned: Array) -> Array:
        for x, y in self.backlog.match(cleaned):
            self._samples += x.shape[1]
            self._peak = max(self._peak, float(y.max()), -float(y.min()))
            self._energy += float(np.vecdot(x, x).sum())
            self._kept += float(np.vecdot(x, y).sum())
        return cleaned

    def figures(self) -> Figures:
        return {
            "duration_s": self._samples / self._rate_hz,
            "snr_db": self._snr_db(),
            "peak_dbfs": round(20 * math.log10(self._peak), 3) if self._peak else None,
        }

    def _snr_db(self) -> float | None:
        """Takes each unit's gain, from the floor up to 1, as the share of it that is speech."""
        if self._floor == 1 or not 0 < self._energy < math.inf:
            return None
        noise = (1 - self._kept / self._energy) / (1 - self._floor)
        least = 10 ** (-MAX_SNR_DB / 10)
        return round(10 * math.log10(max(1 - noise, least) / max(noise, least)), 1)
