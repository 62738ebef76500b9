"""One set of features for several channels."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from unmask.core.types import Array
from unmask.stages import Features, Normalised, Replay, Runner


class PooledFeatures:
    """Audio at the working rate, (channels, samples), to one normalised set of features.

    Features are pooled, not the audio: a sum of channels cancels speech that reaches them at
    different times or in opposite phase. `replay` serves a first pass, which is made at once.
    `analysis` gives all channels' features, if the synthesis works them out anyway.
    """

    def __init__(
        self,
        features: Features,
        rate_hz: int,
        channels: int,
        replay: Replay,
        analysis: Runner | None = None,
    ) -> None:
        self.divisor = None
        if isinstance(features, Normalised):
            each = [partial(_channel, replay, channel) for channel in range(channels)]
            self.divisor = _pool(np.array([features.divisor(one, rate_hz) for one in each]))
        self._analysis = analysis or _EachChannel(
            [features.start(rate_hz) for _ in range(channels)]
        )

    def process(self, block: Array) -> Array:
        return self._normalise(self._analysis.process(block))

    def flush(self) -> Array:
        return self._normalise(self._analysis.flush())

    def _normalise(self, each: Array) -> Array:
        return _pool(each) if self.divisor is None else _pool(each) / self.divisor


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
