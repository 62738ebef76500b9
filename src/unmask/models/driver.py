"""The one driver: it runs a model's stages on arrays, files and live streams.

It alone resamples, limits the attenuation and decides the gain of sound above a mask's range.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from unmask.audio.resampling import Resampler
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models.masker import Masker
from unmask.models.model import Model
from unmask.models.other_rate import OtherRate
from unmask.stages import (
    Replay,
    Runner,
    SharesAnalysis,
    Synthesis,
    SynthesisRunner,
    TakesTreble,
    run_blocks,
    run_whole,
)

BLOCK = 1 << 17
MOST_SHARED_SAMPLES = 1_500_000
"""An analysis takes more room than its audio, so one that would wait longer is made again."""


def blocks_of(audio: Array) -> Replay:
    """Replay an array, (channels, samples), in blocks that bound the stages' working memory."""
    return lambda: (audio[:, start : start + BLOCK] for start in range(0, audio.shape[1], BLOCK))


def at_rate(replay: Replay, rate_hz: int, working_hz: int, channels: int) -> Replay:
    if rate_hz == working_hz:
        return replay
    return lambda: run_blocks(Resampler(rate_hz, working_hz, channels), replay())


def floor_for(model: Model, max_attenuation_db: float | None) -> float:
    if max_attenuation_db is None:
        return model.floor
    if not max_attenuation_db >= 0:
        raise UnmaskError(f"max_attenuation_db={max_attenuation_db:g} must be 0 or more")
    return 10 ** (-max_attenuation_db / 20)


def treble_gain(mask: Array) -> Array:
    """The gain of sound above a mask's range, (1, frames): the mean of its top eighth of bands."""
    bands = max(1, len(mask) // 8)
    return np.add.reduce(mask[-bands:], keepdims=True) / bands


class Masking:
    """Audio, (channels, samples) at any rate, to masked audio with the same rate and timing.

    `masker` turns audio at the working rate into the mask. `started` is the synthesis's runner, if
    the masker shares its analysis. `newest_mask` has the frames that the last block brought, before
    the floor.
    """

    def __init__(
        self,
        masker: Runner,
        synthesis: Synthesis,
        floor: float,
        rate_hz: int,
        channels: int,
        started: SynthesisRunner | None = None,
    ) -> None:
        working_hz = synthesis.working_rate_hz(rate_hz)
        grid = synthesis.grid(working_hz)
        self._masker, self._floor = masker, float(floor)
        self._synthesis = started or synthesis.start(working_hz, channels)
        self._has_treble = isinstance(synthesis, TakesTreble) and synthesis.has_treble(working_hz)
        self._other_rate = (
            OtherRate(rate_hz, working_hz, channels, grid) if working_hz != rate_hz else None
        )
        self._frames_at_once = int(BLOCK / (grid.hop_s * rate_hz)) + 2
        self._nothing = np.empty((channels, 0), np.float32)
        self.newest_mask = np.empty((len(grid.centres_hz), 0), np.float32)

    def run(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """Pass a whole recording through."""
        for block in blocks:
            yield from self.feed(block)
        yield from self.feed(self._nothing, last=True)

    def feed(self, block: Array, last: bool = False) -> Iterator[Array]:
        """Take the next block, and give the audio that is now final.

        An estimator that looks far ahead gives many seconds of mask at once. They are rebuilt a
        block at a time, which keeps memory flat.
        """
        if self._other_rate:
            block = self._other_rate.down(block, last)
        mask = run_whole(self._masker, block) if last else self._masker.process(block)
        self.newest_mask = mask
        if self._floor:
            mask = np.maximum(mask, self._floor)
        while mask.shape[-1] > self._frames_at_once:
            yield self._rebuild(block, mask[..., : self._frames_at_once])
            block, mask = self._nothing, mask[..., self._frames_at_once :]
        yield self._rebuild(block, mask)
        if last:
            rest = self._synthesis.flush()
            yield self._other_rate.up(rest, mask[0, :0], last) if self._other_rate else rest

    def _rebuild(self, block: Array, mask: Array) -> Array:
        if not (self._has_treble or self._other_rate):
            return self._synthesis.process(block, mask)
        treble = treble_gain(mask)
        gains = np.concatenate((mask, treble)) if self._has_treble else mask
        masked = self._synthesis.process(block, gains)
        return self._other_rate.up(masked, treble[0]) if self._other_rate else masked


def start_model(
    model: Model, rate_hz: int, channels: int, floor: float, replay: Replay = tuple
) -> Masking:
    """Start a model on one recording. If it needs a first pass, that is made now, over `replay`."""
    working_hz = model.synthesis.working_rate_hz(rate_hz)
    waiting = model.lookahead_frames * model.grid(rate_hz).hop_s * working_hz * channels
    shared = None
    if isinstance(model.features, SharesAnalysis) and waiting <= MOST_SHARED_SAMPLES:
        shared = model.features.start_with(model.synthesis, working_hz, channels)
    analysis, started = shared or (None, None)
    replay = at_rate(replay, rate_hz, working_hz, channels)
    masker = Masker(model, working_hz, channels, replay, analysis)
    return Masking(masker, model.synthesis, floor, rate_hz, channels, started)


def enhance_blocks(
    replay: Replay, rate_hz: int, channels: int, model: Model, max_attenuation_db: float | None
) -> Iterable[Array]:
    """Clean a recording of any length, block by block. Any first pass is over when it returns."""
    floor = floor_for(model, max_attenuation_db)
    if floor == 1:
        return replay()
    return start_model(model, rate_hz, channels, floor, replay).run(replay())
