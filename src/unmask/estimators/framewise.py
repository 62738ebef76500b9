"""Estimators that need no state beyond a few neighbouring frames."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unmask.stages import Array, join


class WithContext:
    """Runs a function that looks `past` frames back and `future` frames ahead.

    The function gets its input extended by that many frames, the first and last ones repeated at
    the ends of the recording, and returns (bands, frames) for the frames in between.
    """

    def __init__(self, function: Callable[[Array], Array], past: int = 0, future: int = 0) -> None:
        self._function, self._past, self._future = function, past, future
        self._kept: Array | None = None
        self._nothing = np.empty((0, 0), np.float32)

    def process(self, block: Array) -> Array:
        self._nothing = np.empty((len(block), 0), np.float32)
        if not block.shape[-1]:
            return self._nothing
        if self._kept is None:
            self._kept = np.repeat(block[..., :1], self._past, axis=-1)
        extended = join(self._kept, block) if self._kept.size else block
        ready = max(0, extended.shape[-1] - self._past - self._future)
        self._kept = extended[..., ready:].copy()
        return self._function(extended) if ready else self._nothing

    def flush(self) -> Array:
        if self._kept is None:
            return self._nothing
        return self.process(np.repeat(self._kept[..., -1:], self._future, axis=-1))


@dataclass(frozen=True)
class Framewise:
    """Your own estimator: a function from features, (bands, ..., frames), to a mask.

    It is called on successive stretches of frames, so each frame's result must depend on that
    frame alone.
    """

    function: Callable[[Array], Array]
    lookahead_frames = 0

    def start(self) -> WithContext:
        return WithContext(self.function)
