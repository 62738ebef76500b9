"""Running a model's prefilter on each channel, within the limit on attenuation."""

import numpy as np

from unmask.core.types import Array
from unmask.stages import Prefilter, join


class Prefiltering:
    """With a `floor`, it keeps what it took out, for `limited` to put that share of it back."""

    def __init__(self, prefilter: Prefilter, rate_hz: int, channels: int, floor: float = 0) -> None:
        self._runners, self._floor = [prefilter.start(rate_hz) for _ in range(channels)], floor
        self._given = self._removed = np.empty((channels, 0), np.float32)

    def process(self, block: Array) -> Array:
        if self._floor:
            self._given = join(self._given, block)
        return self._noted([one.process(x) for one, x in zip(self._runners, block, strict=True)])

    def flush(self) -> Array:
        return self._noted([one.flush() for one in self._runners])

    def limited(self, masked: Array) -> Array:
        """The next masked samples, with the floor's share of what was taken out before."""
        removed, self._removed = np.split(self._removed, [masked.shape[1]], axis=1)
        return masked + self._floor * removed

    def _noted(self, each: list[Array]) -> Array:
        kept = each[0][None] if len(each) == 1 else np.array(each)
        if self._floor:
            given, self._given = np.split(self._given, [kept.shape[1]], axis=1)
            self._removed = join(self._removed, given - kept)
        return kept
