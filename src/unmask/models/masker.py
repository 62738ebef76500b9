"""The first half of the driver: from a recording's channels to their masks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from unmask.core.defaults import Link
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models.linking import Linker
from unmask.models.model import Model
from unmask.models.pauses import PauseFloor
from unmask.models.pooling import PooledFeatures
from unmask.stages import Normalised, Replay, Runner, UsesThreads, join, run_whole

SEGMENT_S = 10.24
"""How much of a recording is heard before its channels are linked, unless it streams."""


class Masker:
    """Audio at the working rate to a mask, (bands, frames), or one for each of several channels.

    `analyses` give each channel's features, if the synthesis works them out anyway.
    """

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        channels: int,
        replay: Replay,
        link: Link = Link.ON,
        threads: int = 1,
        analyses: Sequence[Runner] = (),
        streams: bool = False,
    ) -> None:
        start = model.estimator.start
        if threads > 1 and isinstance(model.estimator, UsesThreads):
            pool = ThreadPoolExecutor(threads)  # Its threads end when it is no longer used.
            start = partial(model.estimator.start_threads, pool, -(-threads // channels))
        self._channels = []
        for index in range(channels):
            own = partial(_one_channel, replay, index)
            analysis = analyses[index] if analyses else None
            features = PooledFeatures(model.features, rate_hz, 1, own, analysis)
            self._channels.append(_Channel(model, rate_hz, features, start(), channels > 1))
        hop_s = model.grid(rate_hz).hop_s
        is_offline = isinstance(model.features, Normalised) or model.lookahead_frames * hop_s > 1
        segment = round(SEGMENT_S / hop_s) if is_offline and not streams else 1
        self.linker = Linker(link, channels, hop_s, segment)
        self._ahead: list[Array] = []  # Levels and masks that wait for other channels' frames.

    def process(self, block: Array) -> Array:
        if len(self._channels) == 1:
            return self._channels[0].process(block)
        each = zip(self._channels, block, strict=True)
        return self.linker.process(*self._aligned([one.process(x[None]) for one, x in each]))

    def flush(self) -> Array:
        if len(self._channels) == 1:
            return self._channels[0].flush()
        levels, masks = self._aligned([one.flush() for one in self._channels])
        return self.linker.process(levels, masks, last=True)

    def _aligned(self, masks: list[Array]) -> tuple[Array, Array]:
        """All channels' levels and masks, for the frames that they all have.

        An estimator may hold back more of one channel, as log-MMSE does where sound begins.
        """
        parts = [*(one.levels() for one in self._channels), *masks]
        if self._ahead:
            parts, self._ahead = list(map(join, self._ahead, parts)), []
        if len(counts := {part.shape[1] for part in parts}) > 1:
            self._ahead = [part[:, min(counts) :] for part in parts]
            parts = [part[:, : min(counts)] for part in parts]
        return np.array(parts[: len(masks)]), np.array(parts[len(masks) :])


def _one_channel(replay: Replay, index: int) -> Iterator[Array]:
    return (block[index : index + 1] for block in replay())


class _Channel:
    """One channel's mask, which is held to the model's units."""

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        features: PooledFeatures,
        estimator: Runner,
        is_linked: bool,
    ) -> None:
        grid = model.grid(rate_hz)
        self._features, self._estimator = features, estimator
        self._nothing = np.empty((len(grid.centres_hz), 0), np.float32)
        self._floor = PauseFloor(grid.hop_s) if model.steady_pauses else None
        self._keeps_features = is_linked or model.steady_pauses
        self._waiting = self._judged = self._nothing  # Features before, and with, their mask.
        self._owed = 0  # Frames that the estimator has taken and not yet given back.

    def process(self, block: Array) -> Array:
        features = self._features.process(block)
        return self._finished(features, self._estimator.process(features))

    def flush(self) -> Array:
        features = self._features.flush()
        mask = self._finished(features, run_whole(self._estimator, features))
        if self._owed:
            raise UnmaskError(
                f"the estimator gave {abs(self._owed)} frame(s) too "
                f"{'few' if self._owed > 0 else 'many'}; it must give one for each that it takes"
            )
        return mask

    def levels(self) -> Array:
        """How loud the units of the newest mask are, (bands, frames)."""
        levels, divisor = np.abs(self._judged), self._features.divisor
        if not levels.size:
            return self._nothing
        levels = levels if divisor is None else levels * divisor
        if levels.ndim > 2:
            levels = levels.reshape(len(levels), -1, levels.shape[-1]).mean(1)
        if len(levels) != len(self._nothing):
            levels = np.broadcast_to(levels.mean(0), (len(self._nothing), levels.shape[1]))
        return levels

    def _finished(self, features: Array, mask: Array) -> Array:
        frames = mask.shape[-1]
        self._owed += features.shape[-1] - frames
        if self._keeps_features:
            if self._waiting.size:
                features = join(self._waiting, features) if features.size else self._waiting
            self._judged, self._waiting = features[..., :frames], features[..., frames:]
        if not mask.size or self._owed < 0:
            self._judged = self._nothing
            return self._nothing
        if mask.ndim != 2 or len(mask) != len(self._nothing):
            raise UnmaskError(
                f"the estimator gave values shaped {mask.shape}, but the synthesis takes gains "
                f"shaped ({len(self._nothing)}, frames)"
            )
        if mask.dtype.kind != "c":
            mask = mask.astype(np.float32, copy=bool(self._floor))
        elif features.dtype.kind != "c" and features.size:
            raise UnmaskError("the estimator must give real gains, unless features have phase")
        if self._floor:
            self._floor.apply(self._judged, mask)
        return mask
