"""How well an estimated mask labels time-frequency units (Kim et al., 2009)."""

from collections.abc import Sequence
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
    """Compare two masks of one shape, pooling all units. A value above 0.5 counts as 1.

    `ideal` and `estimated` are usually (bands, frames). The result is in percent. Pooling rewards a
    mask for knowing which bands mostly hold speech, so report it beside `fixed_mask_hit_fa`.

    >>> hit_fa([[1, 1, 0, 0]], [[0.9, 0.2, 0.1, 0.3]])
    HitFa(hit=50.0, fa=0.0, hit_fa=50.0)
    """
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


def fixed_mask_hit_fa(ideals: Sequence[ArrayLike]) -> list[float]:
    """The HIT-FA, in percent, of the best mask that never hears the audio, on each ideal mask.

    `ideals` are the masks, (bands, frames), of the mixtures of one condition. The fixed mask keeps
    the same whole bands in all of them: those that give the highest mean. An ideal mask with only
    one class gives NaN.

    >>> fixed_mask_hit_fa([[[1, 1, 1, 0], [0, 0, 0, 1]]])
    [50.0]
    """
    return fixed_mask_scores([band_worth(ideal) for ideal in ideals])


def band_worth(ideal: ArrayLike) -> Array:
    """What keeping each whole band adds to HIT-FA, (bands,), so that masks need not be kept."""
    speech = _labels(ideal, "ideal")
    if speech.ndim != 2:
        raise UnmaskError(f"the ideal mask is shaped {speech.shape}; give (bands, frames)")
    ones = np.count_nonzero(speech, axis=1)
    zeros = speech.shape[1] - ones
    with np.errstate(invalid="ignore"):
        return 100 * (ones / ones.sum() - zeros / zeros.sum())


def fixed_mask_scores(worths: Sequence[Array]) -> list[float]:
    """`fixed_mask_hit_fa` from the `band_worth` of each mixture."""
    kept = np.nansum(worths, axis=0) > 0
    return [float(np.sum(worth * kept)) for worth in worths]


def balanced_accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean, over the classes in `truth`, of the share that was labelled right; 0 to 1.

    `truth` and `predicted` hold class labels in one shape. Guessing scores 1 / classes,
    however unequal the classes are.

    >>> balanced_accuracy([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.shape != predicted.shape or not truth.size:
        raise UnmaskError(
            f"the true labels are shaped {truth.shape} and the predicted ones {predicted.shape}; "
            "give one of each for at least one unit"
        )
    classes = np.unique(truth, return_inverse=True)[1].ravel()
    right = np.bincount(classes, (truth == predicted).ravel())
    return float(np.mean(right / np.bincount(classes)))


def _labels(mask: ArrayLike, name: str) -> Array:
    values = np.asarray(mask)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise UnmaskError(f"the {name} mask must hold finite real numbers; check how it was made")
    return values > 0.5
