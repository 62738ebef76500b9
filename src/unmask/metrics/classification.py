"""How well an estimated mask labels time-frequency units (Kim et al., 2009)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unmask.core.errors import UnmaskError
from unmask.core.types import Array


class HitFa(NamedTuple):
    """Percentages: speech units kept, noise units kept, and the first minus the second."""

    hit: float
    fa: float
    hit_fa: float


def hit_fa(ideal: ArrayLike, estimated: ArrayLike) -> HitFa:
    """Compare two masks of one shape, pooling all units. A value above 0.5 counts as 1."""
    speech, kept = _labels(ideal, "ideal"), _labels(estimated, "estimated")
    if speech.shape != kept.shape:
        raise UnmaskError(
            f"the ideal mask is shaped {speech.shape} and the estimated one {kept.shape}; "
            "make both with the same bands and window"
        )
    ones = np.count_nonzero(speech)
    if ones in (0, speech.size):
        raise UnmaskError(
            f"the ideal mask has no {'noise' if ones else 'speech'} units, so HIT-FA is "
            "undefined. Choose an SNR nearer the local criterion"
        )
    hits = np.count_nonzero(speech & kept)
    hit = float(100 * hits / ones)
    fa = float(100 * (np.count_nonzero(kept) - hits) / (speech.size - ones))
    return HitFa(hit, fa, hit - fa)


def _labels(mask: ArrayLike, name: str) -> Array:
    values = np.asarray(mask)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise UnmaskError(f"the {name} mask must hold finite real numbers; check how it was made")
    return values > 0.5
