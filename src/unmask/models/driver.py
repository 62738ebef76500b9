"""The one driver: it runs a model's stages on arrays, files and live streams.

It alone resamples, shares a mask between channels and limits the attenuation.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import cast

import numpy as np

from unmask.audio.resampling import Resampler
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import OverlapAdd
from unmask.models.high_band import HighBand
from unmask.models.model import Model
from unmask.stages import (
    Estimator,
    Features,
    Normalised,
    Replay,
    Runner,
    Synthesis,
    SynthesisRunner,
    join,
    run_whole,
)

BLOCK = 1 << 17
MOST_WAITING_SAMPLES = 1_500_000


def blocks_of(audio: Array) -> Replay:
    """Replay an array, (channels, samples), in blocks that bound the stages' working memory."""
    return lambda: (audio[:, start : start + BLOCK] for start in range(0, audio.shape[1], BLOCK))


def run(runner: Runner, blocks: Iterable[Array]) -> Iterator[Array]:
    for block in blocks:
        yield runner.process(block)
    yield runner.flush()


def at_rate(replay: Replay, rate_hz: int, working_hz: int, channels: int) -> Replay:
    if rate_hz == working_hz:
        return replay
    return lambda: run(Resampler(rate_hz, working_hz, channels), replay())


def floor_for(model: Model, max_attenuation_db: float | None) -> float:
    if max_attenuation_db is None:
        return model.floor
    if not max_attenuation_db >= 0:
        raise UnmaskError(f"max_attenuation_db={max_attenuation_db:g} must be 0 or more")
    return 10 ** (-max_attenuation_db / 20)


class SharedMask:
    """Audio at the working rate, (channels, samples), to one mask for all channels.

    Features are pooled, not the audio: a sum of channels cancels speech that reaches them at
    different times or in opposite phase. `analysis` gives all channels' features, if the synthesis
    works them out anyway.
    """

    def __init__(
        self,
        features: Features,
        estimator: Estimator,
        rate_hz: int,
        channels: int,
        replay: Replay | None,
        analysis: Runner | None = None,
    ) -> None:
        self._divisor = None
        if isinstance(features, Normalised):
            if replay is None:
                raise UnmaskError(
                    "this model needs the whole recording first, so it cannot stream; "
                    'use the model "live"'
                )
            each = [partial(_channel, replay, channel) for channel in range(channels)]
            self._divisor = _pool(np.array([features.divisor(one, rate_hz) for one in each]))
        self._analysis = analysis or _EachChannel(
            [features.start(rate_hz) for _ in range(channels)]
        )
        self._estimator = estimator.start()

    def process(self, block: Array) -> Array:
        return self._estimator.process(self._normalise(self._analysis.process(block)))

    def flush(self) -> Array:
        return run_whole(self._estimator, self._normalise(self._analysis.flush()))

    def _normalise(self, each: Array) -> Array:
        return _pool(each) if self._divisor is None else _pool(each) / self._divisor


class _EachChannel:
    def __init__(self, runners: list[Runner]) -> None:
        self._runners = runners

    def process(self, block: Array) -> Array:
        return np.array([runner.process(block[i]) for i, runner in enumerate(self._runners)])

    def flush(self) -> Array:
        return np.array([runner.flush() for runner in self._runners])


def _channel(replay: Replay, channel: int) -> Iterator[Array]:
    return (block[channel] for block in replay())


def _pool(each: Array) -> Array:
    return each[0] if len(each) == 1 else np.sqrt(np.mean(np.square(each), axis=0))


class Masking:
    """Audio, (channels, samples) at any rate, to masked audio with the same rate and timing.

    `start_masker`, given the running synthesis, starts what turns audio at its rate into the mask.
    """

    def __init__(
        self,
        start_masker: Callable[[SynthesisRunner], Runner],
        synthesis: Synthesis,
        floor: float,
        rate_hz: int,
        channels: int,
    ) -> None:
        working_hz = synthesis.working_rate_hz(rate_hz)
        self._synthesis = synthesis.start(working_hz, channels)
        self._masker, self._floor = start_masker(self._synthesis), float(floor)
        self._nothing = np.empty((channels, 0), np.float32)
        self._other_rate = (
            HighBand(rate_hz, working_hz, channels, synthesis.grid(working_hz))
            if working_hz != rate_hz
            else None
        )

    def process(self, block: Array) -> Array:
        if self._other_rate:
            block = self._other_rate.down(block)
        mask = self._masker.process(block)
        if self._floor:
            mask = np.maximum(mask, self._floor)
        masked = self._synthesis.process(block, mask)
        return self._other_rate.up(masked, mask) if self._other_rate else masked

    def flush(self) -> Array:
        block = (
            self._other_rate.down(self._nothing, last=True) if self._other_rate else self._nothing
        )
        mask = np.maximum(run_whole(self._masker, block), self._floor)
        masked = join(self._synthesis.process(block, mask), self._synthesis.flush())
        return self._other_rate.up(masked, mask, last=True) if self._other_rate else masked


def start_model(
    model: Model, rate_hz: int, channels: int, floor: float, replay: Replay | None = None
) -> Masking:
    """A runner for one recording. `replay` serves the models that need a first pass."""
    working_hz = model.synthesis.working_rate_hz(rate_hz)
    replay = replay and at_rate(replay, rate_hz, working_hz, channels)

    def start_masker(synthesis: SynthesisRunner) -> SharedMask:
        analysis = None
        if isinstance(model.features, Spectrum) and model.features.stft == model.synthesis:
            analysis = cast(OverlapAdd, synthesis).share_analysis()
        return SharedMask(model.features, model.estimator, working_hz, channels, replay, analysis)

    return Masking(start_masker, model.synthesis, floor, rate_hz, channels)


def enhance_blocks(
    replay: Replay, rate_hz: int, channels: int, model: Model, max_attenuation_db: float | None
) -> Iterable[Array]:
    """Clean a recording of any length, block by block."""
    floor = floor_for(model, max_attenuation_db)
    if floor == 1:
        return replay()
    working_hz = model.synthesis.working_rate_hz(rate_hz)
    hop = model.synthesis.grid(working_hz).hop_s * working_hz
    waiting = model.estimator.lookahead_frames * hop * channels
    if working_hz == rate_hz and waiting > MOST_WAITING_SAMPLES:
        masker = SharedMask(model.features, model.estimator, rate_hz, channels, replay)
        synthesis = model.synthesis.start(rate_hz, channels)
        return _behind_the_mask(masker, synthesis, floor, hop, channels, replay())
    return run(start_model(model, rate_hz, channels, floor, replay), replay())


def _behind_the_mask(
    masker: Runner,
    synthesis: SynthesisRunner,
    floor: float,
    hop: float,
    channels: int,
    blocks: Iterable[Array],
) -> Iterator[Array]:
    """As `Masking`, but a block enters the synthesis only once its mask is known.

    That costs a second analysis. It saves most of the memory where a long look-ahead meets a high
    rate and many channels, since the synthesis then never rebuilds many seconds at once.
    """
    waiting: deque[Array] = deque()

    def arriving() -> Iterator[Array]:
        for block in blocks:
            waiting.append(block)
            yield block

    covered, nothing = 0.0, np.empty((channels, 0), np.float32)
    for mask in run(masker, arriving()):
        covered += mask.shape[1] * hop
        yield synthesis.process(nothing, np.maximum(mask, np.float32(floor)))
        while waiting and waiting[0].shape[1] <= covered:
            covered -= waiting[0].shape[1]
            yield synthesis.process(waiting.popleft(), mask[:, :0])
    for block in waiting:
        yield synthesis.process(block, mask[:, :0])
    yield synthesis.flush()
