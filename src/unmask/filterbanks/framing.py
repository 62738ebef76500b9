"""The paper's frames: rectangular, unpadded, and overlapping by three quarters."""

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.lanes import LANES, aligned_empty, load, store
from unmask.core.types import Array
from unmask.filterbanks.gammatone import BLOCK, GammatoneBank
from unmask.stages import Grid

WINDOWS_MS = (4, 8, 16, 32, 64, 128, 256)
HOPS_PER_WINDOW = 4


def hop_samples(window_ms: float, rate_hz: int) -> int:
    if not 1 <= window_ms <= 1024:
        raise UnmaskError(f"window_ms={window_ms:g} must be from 1 to 1024; the paper's is 32")
    return round(window_ms / 1000 / HOPS_PER_WINDOW * rate_hz)


def frame_grid(bank: GammatoneBank, window_ms: float) -> Grid:
    hop_s = hop_samples(window_ms, bank.rate_hz) / bank.rate_hz
    return Grid(bank.centres_hz, hop_s * HOPS_PER_WINDOW / 2, hop_s, bank.rate_hz)


class SubbandEnergy:
    """Mean square of each band in each frame, (bands, outputs, frames).

    A subclass overrides `accumulate` to measure several outputs derived from each band. The
    subbands that it is given stay valid until `table` is full, which by default is at once.
    """

    def __init__(self, bank: GammatoneBank, hop: int, outputs: int = 1) -> None:
        self.hop = hop
        self._analysis = bank.start()
        self._bands = len(bank.centres_hz)
        self.table = aligned_empty(BLOCK, self._analysis.width)
        # Sums of the hops that later frames still need; the last one is unfinished.
        self._kept = np.zeros((outputs, 1, self._analysis.width), np.float32)
        self._phase = 0

    def accumulate(self, subbands: Array, position: int, sums: Array) -> None:
        """Add squares to sums[output, hop], where `subbands` begins `position` samples in."""
        _add_squares(subbands, position, self.hop, sums[0])

    def process(self, block: Array) -> Array:
        outputs, kept, width = self._kept.shape
        position = (kept - 1) * self.hop + self._phase
        hops, self._phase = divmod(position + len(block), self.hop)
        sums = np.zeros((outputs, hops + 1, width), np.float32)
        sums[:, :kept] = self._kept
        for start in range(0, len(block), BLOCK):
            rows = self.table[start % len(self.table) :]
            subbands = self._analysis.fill(block[start : start + BLOCK], rows)
            self.accumulate(subbands, position + start, sums)
        frames = max(0, hops - HOPS_PER_WINDOW + 1)
        self._kept = sums[:, frames:].copy()
        return _frame_means(sums, self._bands, frames, self.hop)

    def flush(self) -> Array:
        return np.empty((self._bands, len(self._kept), 0), np.float32)


@kernel
def _add_squares(subbands: Array, position: int, hop: int, sums: Array) -> None:
    for lane in range(0, subbands.shape[1], LANES):
        for index in range(position // hop, (position + len(subbands) - 1) // hop + 1):
            total, first = load(sums, index, lane), index * hop - position
            for n in range(max(first, 0), min(first + hop, len(subbands))):
                value = load(subbands, n, lane)
                total += value * value
            store(sums, index, lane, total)


@kernel
def _frame_means(sums: Array, bands: int, frames: int, hop: int) -> Array:
    means = np.empty((bands, len(sums), frames), np.float32)
    tile = np.empty((64, LANES), np.float32)  # It keeps the transposition in the cache.
    for output in range(len(sums)):
        hops = sums[output]
        for lane in range(0, bands, LANES):
            for first in range(0, frames, len(tile)):
                count = min(len(tile), frames - first)
                for row in range(count):
                    total = load(hops, first + row, lane)
                    for age in range(1, HOPS_PER_WINDOW):
                        total += load(hops, first + row + age, lane)
                    store(tile, row, 0, total * (1 / (HOPS_PER_WINDOW * hop)))
                for band in range(min(LANES, bands - lane)):
                    target = means[lane + band, output, first:]
                    for row in range(count):
                        target[row] = tile[row, band]
    return means
