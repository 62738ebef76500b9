"""Ideal masks, from the separate speech and noise of a mixture."""

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_mono, check_rate
from unmask.audio.resampling import resample
from unmask.core.defaults import CRITERION_DB
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
from unmask.stages import Synthesis, TimeFrequency, units_of

PAPER_UNITS = GammatoneSynthesis()


def unit_energy(x: ArrayLike, rate_hz: int, synthesis: Synthesis = PAPER_UNITS) -> TimeFrequency:
    """The energy of one channel in each time-frequency unit of `synthesis`; (bands, frames).

    The default units are the mean square of 31 gammatone bands over 32 ms, every 8 ms.

    >>> unit_energy(np.zeros(16000), 16000)
    <TimeFrequency (31, 122) float32: 31 bands from 80 to 7641 Hz, a frame every 8 ms from 16 ms>
    """
    working_hz = synthesis.working_rate_hz(check_rate(rate_hz))
    energy = synthesis.unit_energy(resample(as_mono(x), rate_hz, working_hz), working_hz)
    return TimeFrequency(energy, units_of(synthesis, rate_hz))


def ideal_binary_mask(
    speech: ArrayLike,
    noise: ArrayLike,
    rate_hz: int,
    synthesis: Synthesis = PAPER_UNITS,
    criterion_db: float | tuple[float, ...] = CRITERION_DB,
) -> TimeFrequency:
    """1 in the units of `synthesis` whose SNR exceeds `criterion_db`, else 0; (bands, frames).

    `speech` and `noise`, (samples,), are the stems of one mixture. The criterion is one number, or
    one for each band.

    >>> noise = np.random.default_rng(0).standard_normal(16000)
    >>> [float(ideal_binary_mask(noise, noise, 16000, criterion_db=db).mean()) for db in (-5, 5)]
    [1.0, 0.0]
    """
    target, masker = stem_energies(speech, noise, rate_hz, synthesis)
    return TimeFrequency(binary_gains(target.values, masker, criterion_db), target.grid)


def binary_gains(speech: Array, noise: Array, criterion_db: float | tuple[float, ...]) -> Array:
    """The binary mask of two stems' energies, each (bands, frames)."""
    criteria_db = np.reshape(criterion_db, (-1, 1))
    if not np.all(abs(criteria_db) <= 100):
        raise UnmaskError(f"criterion_db={criterion_db} must be from -100 to 100")
    if len(criteria_db) not in (1, len(noise)):
        raise UnmaskError(f"criterion_db has {len(criteria_db)} values; give 1 or {len(noise)}")
    return (speech > noise * (10 ** (criteria_db / 10)).astype(np.float32)).astype(np.float32)


def ideal_ratio_mask(
    speech: ArrayLike, noise: ArrayLike, rate_hz: int, synthesis: Synthesis = PAPER_UNITS
) -> TimeFrequency:
    """sqrt(S / (S + N)) of the energies in the units of `synthesis`; (bands, frames).

    `speech` and `noise`, (samples,), are the stems of one mixture. It is 0 where both are nil.

    >>> noise = np.random.default_rng(0).standard_normal(16000)
    >>> np.allclose(ideal_ratio_mask(3 * noise, 4 * noise, 16000), 0.6)
    True
    """
    target, masker = stem_energies(speech, noise, rate_hz, synthesis)
    return TimeFrequency(ratio_gains(target.values, masker), target.grid)


def ratio_gains(speech: Array, noise: Array) -> Array:
    return np.sqrt(speech / np.maximum(speech + noise, np.finfo(np.float32).tiny))


def stem_energies(
    speech: ArrayLike, noise: ArrayLike, rate_hz: int, synthesis: Synthesis
) -> tuple[TimeFrequency, Array]:
    """The units' energies in the speech and in the noise of one mixture."""
    target, masker = as_mono(speech, "speech"), as_mono(noise, "noise")
    if len(target) != len(masker):
        raise UnmaskError(
            f"speech has {len(target)} samples and noise {len(masker)}; "
            "give the two stems of one mixture"
        )
    return unit_energy(target, rate_hz, synthesis), unit_energy(masker, rate_hz, synthesis).values
