"""The true local SNR (Eq. 1 of the paper on SNR separability), and its classes."""

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.filterbanks.mel import MelBank
from unmask.filterbanks.mel_synthesis import MelSynthesis
from unmask.masks.ideal import stem_energies
from unmask.stages import TimeFrequency

FIXED_THRESHOLDS_DB = np.repeat([[-8.0], [-16.0]], [15, 10], axis=0)
"""Kim et al.'s criteria, (25, 1): -8 dB in bands 1 to 15, and -16 dB above."""
SILENCE_DB = 100
_EPSILON = 2.0**-52


def ideal_local_snr(
    speech: ArrayLike, noise: ArrayLike, rate_hz: int, *, bank: MelBank | None = None
) -> TimeFrequency:
    """10 log10(sum c^2 / sum n^2) over each frame of the stems' envelopes; (25, frames), in dB.

    `speech` and `noise` are (samples,). The units and the default `bank` are those of `linear_ams`.
    Digital silence reads -156.5 dB in the speech, and +156.5 dB in the noise alone.

    >>> noise = np.random.default_rng(0).standard_normal(16000)
    >>> np.allclose(ideal_local_snr(10 * noise, noise, 16000), 20)
    True
    """
    units = MelSynthesis(bank or MelBank.for_rate(check_rate(rate_hz)))
    target, masker = stem_energies(speech, noise, rate_hz, units)
    return TimeFrequency(ratio_db(target.values, masker), target.grid)


def ratio_db(speech: Array, noise: Array) -> Array:
    """A ratio of energies in dB, finite even where either is nil."""
    ratio = speech / np.maximum(noise, 1e-200, dtype=float)
    return 10 * np.log10(np.clip(ratio + _EPSILON, None, 1 / _EPSILON).astype(np.float32))


def is_sounding(snr_db: Array) -> Array:
    """The frames of a map, (bands, frames), in which neither stem is digitally silent."""
    return np.mean(np.abs(snr_db) < SILENCE_DB, axis=0) > 0.5


def balanced_thresholds(snr_db: ArrayLike, classes: int = 2) -> Array:
    """Thresholds in dB, (bands, classes - 1), that split each band into equally large `classes`.

    Give `snr_db`, (bands, frames), from training data only. Frames of digital silence are left out.

    >>> balanced_thresholds([[-9, -3, 1, 7], [0, 2, 4, 6]]).tolist()
    [[-1.0], [3.0]]
    """
    values = np.asarray(snr_db)
    if values.ndim != 2 or classes < 2:
        raise UnmaskError(
            f"SNRs shaped {values.shape} cannot be split into {classes} classes; "
            "give (bands, frames) and at least 2"
        )
    values = values[:, is_sounding(values)]
    if values.shape[1] < classes:
        raise UnmaskError(
            f"{values.shape[1]} frame(s) with both speech and noise are too few for "
            f"{classes} classes; give a longer mixture"
        )
    thresholds = np.quantile(values, np.arange(1, classes) / classes, axis=1).T
    check_classes(snr_classes(values, thresholds), thresholds)
    return thresholds


def snr_classes(snr_db: ArrayLike, thresholds_db: ArrayLike) -> Array:
    """How many of its band's `thresholds_db`, (bands, classes - 1), each unit of `snr_db` exceeds.

    Both it and the result are (bands, frames). The worst class is 0.

    >>> snr_classes([[-9, -3, 1, 7]], [[-5, 0]]).tolist()
    [[0, 1, 2, 2]]
    """
    values, limits = np.asarray(snr_db), np.asarray(thresholds_db)
    if values.ndim != 2 or limits.ndim != 2 or len(limits) not in (1, len(values)):
        raise UnmaskError(
            f"thresholds shaped {limits.shape} do not go with SNRs shaped {values.shape}; "
            "give (bands, classes - 1) and (bands, frames)"
        )
    return np.add.reduce(values > limits.T[..., None], dtype=np.uint8)


def check_classes(labels: Array, thresholds_db: Array) -> None:
    """Refuse training labels, (bands, frames), that leave a class of some band empty."""
    for band, (row, limits) in enumerate(zip(labels, thresholds_db, strict=True), 1):
        counts = np.bincount(row, minlength=len(limits) + 1)
        if not counts.all():
            raise UnmaskError(
                f"class {counts.argmin()} of band {band} is empty: its local SNRs do not fall on "
                f"every side of {', '.join(f'{limit:.3g}' for limit in limits)} dB. Mix at other "
                "SNRs, or lower the rate if the speech or noise has no sound in that band"
            )
