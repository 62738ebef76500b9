"""Estimators that need no state beyond a few neighbouring frames."""

from collections.abc import Callable
from dataclasses import dataclass

from unmask.core.types import Array
from unmask.stages import WithContext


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
