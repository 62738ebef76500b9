"""The first half of the driver: from a recording's channels to their features and their mask."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models.model import Model
from unmask.stages import Features, Normalised, Replay, Runner, run_whole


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
        self._divisor = None
        if isinstance(features, Normalised):
            each = [partial(_channel, replay, channel) for channel in range(channels)]
            self._divisor = _pool(np.array([features.divisor(one, rate_hz) for one in each]))
        self._analysis = analysis or _EachChannel(
            [features.start(rate_hz) for _ in range(channels)]
        )

    def process(self, block: Array) -> Array:
        return self._normalise(self._analysis.process(block))

    def flush(self) -> Array:
        return self._normalise(self._analysis.flush())

    def _normalise(self, each: Array) -> Array:
        return _pool(each) if self._divisor is None else _pool(each) / self._divisor


class Masker:
    """Audio at the working rate to a model's mask, which is held to the model's units."""

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        channels: int,
        replay: Replay,
        analysis: Runner | None = None,
    ) -> None:
        self._nothing = np.empty((len(model.grid(rate_hz).centres_hz), 0), np.float32)
        self._features = PooledFeatures(model.features, rate_hz, channels, replay, analysis)
        self._estimator = model.estimator.start()
        self._owed = 0  # Frames that the estimator has taken and not yet given back.

    def process(self, block: Array) -> Array:
        features = self._features.process(block)
        return self._checked(features, self._estimator.process(features))

    def flush(self) -> Array:
        features = self._features.flush()
        mask = self._checked(features, run_whole(self._estimator, features))
        if self._owed:
            raise UnmaskError(
                f"the estimator gave {abs(self._owed)} frame(s) too "
                f"{'few' if self._owed > 0 else 'many'}; it must give one for each that it takes"
            )
        return mask

    def _checked(self, features: Array, mask: Array) -> Array:
        self._owed += features.shape[-1] - mask.shape[-1]
        if not mask.size:
            return self._nothing
        if mask.ndim != 2 or len(mask) != len(self._nothing) or mask.dtype.kind == "c":
            raise UnmaskError(
                f"the estimator gave {mask.dtype} values shaped {mask.shape}, but the synthesis "
                f"takes real gains shaped ({len(self._nothing)}, frames)"
            )
        return mask.astype(np.float32, copy=False)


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
