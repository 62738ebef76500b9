"""From a model's bands to those of a caller's own filter bank."""

from functools import lru_cache

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array

MOST_BANDS = 4096


@lru_cache(maxsize=8)
def band_shares(model_hz: tuple[float, ...], own_hz: tuple[float, ...], rate_hz: int) -> Array:
    """How much of each of the caller's bands each of the model's covers; (own, model)."""
    centres = np.array(own_hz)
    is_valid = centres.dtype.kind in "fiu" and 0 < len(centres) <= MOST_BANDS
    if not (
        is_valid
        and np.all(centres[1:] > centres[:-1])
        and 0 <= centres[0] <= centres[-1] <= rate_hz / 2
    ):
        raise UnmaskError(
            f"centres_hz must be 1 to {MOST_BANDS} rising frequencies from 0 to {rate_hz / 2:g} Hz"
        )
    # The model's gains above the Nyquist frequency are for no sound.
    own, model = _edges(centres).clip(max=rate_hz / 2), _edges(np.array(model_hz))
    model[[0, -1]] = -np.inf, np.inf
    overlaps = np.minimum(own[1:, None], model[1:]) - np.maximum(own[:-1, None], model[:-1])
    overlaps = overlaps.clip(0)
    return (overlaps / overlaps.sum(1, keepdims=True)).astype(np.float32)


def _edges(centres: Array) -> Array:
    """Halfway between the centres. The outer bands are as wide outwards as inwards."""
    steps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    edges = np.r_[centres[0] - steps[0] / 2, centres[:-1] + np.diff(centres) / 2]
    return np.r_[edges, centres[-1] + steps[-1] / 2].clip(0)
