"""The one driver: it runs a model's stages on arrays, files and live streams.

It alone resamples, limits the attenuation and decides the gain of sound above a mask's range.
Each channel has its own mask, unless `linking` finds that they should share one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from unmask.audio.resampling import Resampler
from unmask.core.defaults import Link
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models.linking import Linker
from unmask.models.masker import Masker
from unmask.models.model import Model
from unmask.models.other_rate import OtherRate
from unmask.models.prefiltering import Prefiltering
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
AnyMasker = TypeVar("AnyMasker", bound=Runner)


def block_length(channels: int) -> int:
    """The samples in a block. Beyond four, more channels take no more room."""
    return 4 * BLOCK // max(channels, 4)


def blocks_of(audio: Array) -> Replay:
    """Replay an array, (channels, samples), in blocks that bound the stages' working memory."""
    size = block_length(len(audio))
    return lambda: (audio[:, start : start + size] for start in range(0, audio.shape[1], size))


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


def check_link(link: str) -> Link:
    if str(link).lower() not in set(Link):
        raise UnmaskError(f"link={link!r} must be {', '.join(map(repr, map(str, Link)))}")
    return Link(link.lower())


def treble_gain(mask: Array) -> Array:
    """The gain of sound above a mask's range, as one row: the mean of its top eighth of bands."""
    bands = max(1, mask.shape[-2] // 8)
    return np.add.reduce(mask[..., -bands:, :].real, -2, keepdims=True) / bands


def floored(mask: Array, floor: float) -> Array:
    """A change of phase is limited as the gain is, so a floor of 1 changes nothing."""
    gains = np.maximum(mask.real, floor)
    return gains + mask.imag * np.complex64(1j * (1 - floor)) if np.iscomplexobj(mask) else gains


class Masking(Generic[AnyMasker]):
    """Audio, (channels, samples) at any rate, to masked audio with the same rate and timing.

    `masker` turns audio at the working rate into the mask. `started` is the synthesis's runner, if
    it has been started. `newest_mask` has the newest frames that a block brought, before the floor.
    `watch` is shown all such frames.
    """

    def __init__(
        self,
        masker: AnyMasker,
        synthesis: Synthesis,
        floor: float,
        rate_hz: int,
        channels: int,
        started: SynthesisRunner | None = None,
        prefilter: Prefiltering | None = None,
        watch: Callable[[Array], None] | None = None,
    ) -> None:
        working_hz = synthesis.working_rate_hz(rate_hz)
        grid = synthesis.grid(working_hz)
        self.masker, self._floor, self._prefilter = masker, float(floor), prefilter
        self._synthesis = started or synthesis.start(working_hz, channels)
        self._has_treble = isinstance(synthesis, TakesTreble) and synthesis.has_treble(working_hz)
        self._other_rate = (
            OtherRate(rate_hz, working_hz, channels, grid) if working_hz != rate_hz else None
        )
        self._block_length = block_length(channels)
        self._frames_at_once = int(self._block_length / (grid.hop_s * rate_hz)) + 2
        self._nothing, self._watch = np.empty((channels, 0), np.float32), watch
        self.newest_mask = np.empty((len(grid.centres_hz), 0), np.float32)

    def run(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """Pass a whole recording through."""
        for block in blocks:
            yield from self.feed(block)
        yield from self.finish()

    def feed(self, block: Array) -> Iterator[Array]:
        """Take the next block, and give the audio that is now final."""
        block = self._prefilter.process(block) if self._prefilter else block
        return self._limited(self._in_blocks(block))

    def finish(self) -> Iterator[Array]:
        """Give the rest of the audio."""
        if self._prefilter:
            yield from self._limited(self._in_blocks(self._prefilter.flush()))
        yield from self._limited(self._masked(self._nothing, last=True))

    def _limited(self, pieces: Iterator[Array]) -> Iterator[Array]:
        return map(self._prefilter.limited, pieces) if self._prefilter and self._floor else pieces

    def _in_blocks(self, audio: Array) -> Iterator[Array]:
        if audio.shape[1] <= self._block_length:
            return self._masked(audio)
        blocks = blocks_of(audio)()
        # As a view, the last block that waits for its mask would keep all of a prefilter's output.
        return chain.from_iterable(
            map(self._masked, map(np.copy, blocks) if self._prefilter else blocks)
        )

    def _masked(self, block: Array, last: bool = False) -> Iterator[Array]:
        """Many seconds of mask may come at once. Rebuilding them in blocks bounds the memory."""
        if self._other_rate:
            block = self._other_rate.down(block, last)
        mask = run_whole(self.masker, block) if last else self.masker.process(block)
        if mask.size:
            self.newest_mask = mask
        if self._watch:
            self._watch(mask)
        if self._floor:
            mask = floored(mask, self._floor)
        while mask.shape[-1] > self._frames_at_once:
            yield self._rebuild(block, mask[..., : self._frames_at_once])
            block, mask = self._nothing, mask[..., self._frames_at_once :]
        yield self._rebuild(block, mask)
        if last:
            rest = self._synthesis.flush()
            yield self._other_rate.up(rest, self._nothing, last) if self._other_rate else rest

    def _rebuild(self, block: Array, mask: Array) -> Array:
        if not (self._has_treble or self._other_rate):
            return self._synthesis.process(block, mask)
        treble = treble_gain(mask)
        gains = np.concatenate((mask, treble), -2) if self._has_treble else mask
        masked = self._synthesis.process(block, gains)
        if not self._other_rate:
            return masked
        return self._other_rate.up(masked, treble if mask.ndim == 2 else treble[:, 0])


class _EachSynthesis:
    """Takes a mask for each channel, (channels, bands, frames)."""

    def __init__(self, runners: Sequence[SynthesisRunner]) -> None:
        self._runners = runners

    def process(self, audio: Array, masks: Array) -> Array:
        each = zip(self._runners, audio, masks, strict=True)
        return np.concatenate([runner.process(x[None], mask) for runner, x, mask in each])

    def flush(self) -> Array:
        return np.concatenate([runner.flush() for runner in self._runners])


def for_features(model: Model, replay: Replay, rate_hz: int, channels: int) -> Replay:
    """A recording as the model's features get it: after any prefilter, at the working rate."""

    def prefiltered() -> Iterator[Array]:
        assert model.prefilter
        for block in run_blocks(Prefiltering(model.prefilter, rate_hz, channels), replay()):
            yield from blocks_of(block)()

    working_hz = model.synthesis.working_rate_hz(rate_hz)
    return at_rate(prefiltered if model.prefilter else replay, rate_hz, working_hz, channels)


def start_model(
    model: Model,
    rate_hz: int,
    channels: int,
    floor: float,
    replay: Replay | None = None,
    link: str = Link.AUTO,
    threads: int = 1,
    watch: Callable[[Array], None] | None = None,
) -> Masking[Masker]:
    """Start a model on one recording. If it needs a first pass, that is made now, over `replay`.

    A stream has no `replay`.
    """
    synthesis, features = model.synthesis, model.features
    working_hz = synthesis.working_rate_hz(rate_hz)
    waiting = model.lookahead_frames * model.grid(rate_hz).hop_s * working_hz * channels * threads
    shared = []
    if isinstance(features, SharesAnalysis) and waiting <= MOST_SHARED_SAMPLES:
        shared = [
            *filter(None, (features.start_with(synthesis, working_hz, 1) for _ in range(channels)))
        ]
    analyses = [analysis for analysis, _ in shared]
    each = [one for _, one in shared] or [synthesis.start(working_hz, 1) for _ in range(channels)]
    again, link = for_features(model, replay or tuple, rate_hz, channels), check_link(link)
    masker = Masker(model, working_hz, channels, again, link, threads, analyses, replay is None)
    prefilter = Prefiltering(model.prefilter, rate_hz, channels, floor) if model.prefilter else None
    started = each[0] if channels == 1 else _EachSynthesis(each)
    return Masking(masker, synthesis, floor, rate_hz, channels, started, prefilter, watch)


@dataclass(frozen=True)
class Cleaned:
    """Blocks that can be read once. Afterwards, `linker` says whether the channels were linked."""

    blocks: Iterable[Array]
    linker: Linker | None = None

    def __iter__(self) -> Iterator[Array]:
        return iter(self.blocks)


def enhance_blocks(
    replay: Replay,
    rate_hz: int,
    channels: int,
    model: Model,
    max_attenuation_db: float | None,
    link: str = Link.AUTO,
    threads: int = 1,
) -> Cleaned:
    """Clean a recording of any length, block by block. Any first pass is over when it returns."""
    floor, link = floor_for(model, max_attenuation_db), check_link(link)
    if floor == 1:
        return Cleaned(replay())
    masking = start_model(model, rate_hz, channels, floor, replay, link, threads)
    return Cleaned(masking.run(replay()), masking.masker.linker if channels > 1 else None)
