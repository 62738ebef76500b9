"""Estimators that need no state."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from unmask.core.types import Array
from unmask.stages import Grid, WithContext


@dataclass(frozen=True)
class Framewise:
    """Your own estimator: `function` turns features, (bands, ..., frames), into a mask.

    It is called on successive stretches of frames, so each frame's result must depend on that
    frame alone. Give `centres_hz` if the mask, (bands, frames), has other bands than the features.

    >>> import unmask
    >>> slow = Framewise(lambda ams: ams[:, 0] > 3 * ams[:, 1])
    >>> model = unmask.Model(unmask.LogAms(), slow, unmask.GammatoneSynthesis())
    >>> unmask.estimate_mask(np.zeros(16000), 16000, model).shape
    (31, 122)
    """

    function: Callable[[Array], Array]
    centres_hz: ArrayLike | None = None

    def mask_grid(self, features: Grid) -> Grid:
        if self.centres_hz is None:
            return features
        return replace(features, centres_hz=np.asarray(self.centres_hz, float))

    def start(self) -> WithContext:
        return WithContext(self.function)
