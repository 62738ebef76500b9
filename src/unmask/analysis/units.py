"""Features and maps of a recording of any length, block by block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from unmask.core.defaults import WINDOW_MS, FeatureKind
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.features.linear_ams import Deltas, LinearAms
from unmask.features.log_ams import LogAms
from unmask.filterbanks.gammatone import GammatoneBank
from unmask.filterbanks.mel import MelBank
from unmask.models import driver
from unmask.models.pooling import PooledFeatures
from unmask.stages import Features, Grid, Replay, TimeFrequency, join, run_blocks


@dataclass(frozen=True, eq=False)
class UnitBlocks:
    """Blocks shaped (*shape, frames), which can be read once, and their axes.

    Features have a `modulation_hz` each, and a suffix that tells deltas from the rest.
    """

    blocks: Iterable[Array]
    shape: tuple[int, ...]
    grid: Grid
    modulation_hz: Array | None = None
    suffixes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Array]:
        return (block for block in self.blocks if block.size)

    def gather(self) -> TimeFrequency:
        return TimeFrequency(join(np.empty((*self.shape, 0), np.float32), *self), self.grid)


def feature_blocks(
    stage: Features, working_hz: int, replay: Replay, rate_hz: int, channels: int
) -> Iterator[Array]:
    """Features as an estimator would get them: normalised, and pooled over the channels."""
    replay = driver.at_rate(replay, rate_hz, working_hz, channels)
    runner = PooledFeatures(stage, working_hz, channels, replay)
    yield from (block for block in run_blocks(runner, replay()) if block.size)


def ams_blocks(
    replay: Replay,
    rate_hz: int,
    channels: int,
    kind: str = FeatureKind.LINEAR,
    *,
    deltas: bool = False,
    window_ms: float = WINDOW_MS,
    analysis_hz: int | None = None,
) -> UnitBlocks:
    """Either kind of AMS, by default at the highest of 8, 12 and 16 kHz within `rate_hz`."""
    bank = MelBank.for_rate(rate_hz) if analysis_hz is None else MelBank(analysis_hz)
    working_hz = bank.rate_hz
    if kind.lower() not in list(FeatureKind):
        raise UnmaskError(f"there is no kind of AMS {kind!r}; choose linear or log")
    is_linear = kind.lower() == FeatureKind.LINEAR
    if is_linear and window_ms != 32:
        raise UnmaskError(f"linear AMS has 32 ms windows, not {window_ms:g}; log AMS has others")
    stage = LinearAms(bank) if is_linear else LogAms(GammatoneBank(working_hz), window_ms)
    blocks = feature_blocks(stage, working_hz, replay, rate_hz, channels)
    grid, ends = stage.grid(working_hz), ("", "_time_delta", "_band_delta") if deltas else ("",)
    suffixes = tuple(end for end in ends for _ in stage.modulation_hz)
    return UnitBlocks(
        run_blocks(Deltas(), blocks) if deltas else blocks,
        (len(grid.centres_hz), len(suffixes)),
        grid,
        np.tile(stage.modulation_hz, len(ends)),
        suffixes,
    )
