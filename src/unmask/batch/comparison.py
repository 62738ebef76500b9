"""Cleaned audio beside its input: what was removed, and the figures that follow from it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

import numpy as np

from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.audio.resampling import Resampler
from unmask.audio.sound import without_start
from unmask.batch.journal import Figures
from unmask.core.types import Array
from unmask.stages import run_blocks

Pair = tuple[Array, Array]
"""The input and the output over the same samples, each shaped (channels, samples)."""
MAX_SNR_DB = 60
MAX_HELD_VALUES = 5_000_000  # Enough for stereo at 48 kHz, with the default model on two cores.


class Originals:
    """Gives the driver its input as often as it asks, and then sets the same beside its output.

    The newest pass is held until its output comes, to spare decoding it again. A pass that runs
    too far ahead of any output, as a first pass does, is let go.
    """

    def __init__(self, blocks: Callable[[], Iterator[Array]]) -> None:
        self._blocks = blocks
        self._held: deque[Array | None] = deque()  # None marks where holding stopped.

    def replay(self) -> Iterator[Array]:
        held = self._held = deque()
        for block in self._blocks():
            if not held or held[-1] is not None:
                held.append(block if len(held) * block.size < MAX_HELD_VALUES else None)
            yield block

    def beside(self, cleaned: Iterable[Array]) -> Iterator[Pair]:
        return ((x, y) for y, x in aligned(cleaned, self._again()))

    def _again(self) -> Iterator[Array]:
        held, samples = self._held, 0
        while held and (block := held[0]) is not None:
            held.popleft()
            samples += block.shape[1]
            yield block
        held.append(None)
        yield from without_start(self._blocks(), samples)


def aligned(leading: Iterable[Array], other: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
    """Pieces of equal length from both, until the first ends. The other must be no shorter."""
    rest = np.empty((0, 0))
    for block in leading:
        while block.size:
            while not rest.size:
                rest = next(other)
            samples = min(block.shape[1], rest.shape[1])
            yield block[:, :samples], rest[:, :samples]
            block, rest = block[:, samples:], rest[:, samples:]


def beside_written(
    originals: Iterable[Array], output: AudioFile, rate_hz: int, first_sample: int
) -> Iterator[Pair]:
    """The input beside a written track, whose first coded sample is the input's `first_sample`."""
    silence = np.zeros((output.channels, BLOCK_SAMPLES), np.float32)

    def written() -> Iterator[Array]:
        # Outside Ogg, Opus decodes to 48 kHz whatever it was given.
        resampler = Resampler(output.rate_hz, rate_hz, output.channels)
        blocks = run_blocks(resampler, output.blocks())
        first = [next(blocks, silence)]  # Only then is its start known.
        late = first_sample - output.timeline.lead_samples * rate_hz // output.rate_hz
        yield from (silence[:, : late - start] for start in range(0, late, BLOCK_SAMPLES))
        yield from without_start(chain(first, blocks, repeat(silence)), -late)

    return aligned(originals, written())


class Meter:
    """Sums over one track."""

    def __init__(self, rate_hz: int, floor: float) -> None:
        self._rate_hz, self._floor = rate_hz, floor
        self._samples, self._peak, self._energy, self._kept = 0, 0.0, 0.0, 0.0

    def weigh(self, pair: Pair) -> Pair:
        """Take what the model gave, for the SNR."""
        x, y = pair
        self._energy += float(np.vecdot(x, x).sum())
        self._kept += float(np.vecdot(x, y).sum())
        return pair

    def count(self, written: Array) -> None:
        self._samples += written.shape[1]
        self._peak = max(self._peak, float(written.max()), -float(written.min()))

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
