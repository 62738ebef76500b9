"""What can be done to a mixture before a listener hears it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from unmask.core.defaults import CRITERION_DB, FLOOR
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.filterbanks.gammatone import MAX_BANDS, GammatoneBank
from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
from unmask.filterbanks.vocoder import Vocoder as Vocoder
from unmask.masks.ideal import PAPER_UNITS, ideal_binary_mask, ideal_ratio_mask
from unmask.models.arrays import apply_mask
from unmask.models.model import Model, check_floor

Function: TypeAlias = Callable[[Array, int], ArrayLike]
Treatment: TypeAlias = "PathLike | Model | Function | IdealMask | Processed | Vocoded"

MASK_NAMES = {"ideal": "binary", "ideal-ratio": "ratio", "all-ones": "ones"}
_FILTERS = len(PAPER_UNITS.bank.centres_hz)


@dataclass(frozen=True)
class IdealMask:
    """A mask made from the separate speech and noise, on gammatone bands from 80 to 7641 Hz.

    `kind` is "binary", which keeps the units whose SNR exceeds `criterion_db`; "ratio"; or "ones",
    which keeps all and so shows what the filterbank alone does. `window_ms` is a unit's length and
    `floor` the lowest gain. Fewer `bands` than 31 are groups of those filters, and leave no gaps.
    In a binary mask, the share `misses` of the kept units is dropped, and the share `false_alarms`
    of the dropped ones is kept, both at random.

    >>> IdealMask(criterion_db=-10, bands=16, misses=0.2).floor
    0.1
    """

    kind: str = "binary"
    criterion_db: float = CRITERION_DB
    bands: int = _FILTERS
    window_ms: float = PAPER_UNITS.window_ms
    floor: float = FLOOR
    misses: float = 0.0
    false_alarms: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in MASK_NAMES.values():
            raise UnmaskError(f"kind={self.kind!r} must be binary, ratio or ones")
        if not (0 <= self.misses <= 1 and 0 <= self.false_alarms <= 1):
            raise UnmaskError("misses and false_alarms are shares from 0 to 1; 20 % is 0.2")
        if self.kind != "binary" and (
            self.misses or self.false_alarms or self.criterion_db != CRITERION_DB
        ):
            raise UnmaskError("only a binary mask has a criterion, misses or false alarms")
        if self.bands not in range(1, MAX_BANDS + 1):
            raise UnmaskError(f"bands={self.bands} must be a whole number from 1 to {MAX_BANDS}")
        check_floor(self.floor)
        self._units()

    def gains(self, mixture: Mixture, rng: np.random.Generator) -> Array:
        """The mask before its floor, (filters, frames)."""
        units = self._units()
        stems = mixture.speech, mixture.noise, mixture.rate_hz, units
        if self.kind != "binary":
            ratios = ideal_ratio_mask(*stems).values
            return ratios if self.kind == "ratio" else np.ones_like(ratios)
        mask = ideal_binary_mask(*stems, self.criterion_db).values[units.firsts]
        kept, dropped = np.flatnonzero(mask), np.flatnonzero(mask == 0)
        for places, share, wrong in (kept, self.misses, 0), (dropped, self.false_alarms, 1):
            mask.flat[rng.choice(places, round(share * len(places)), replace=False)] = wrong
        return units.spread(mask)

    def apply(self, mixture: Mixture, rng: np.random.Generator) -> Array:
        gains = self.gains(mixture, rng)
        return apply_mask(mixture.noisy, mixture.rate_hz, gains, self._units(), self.floor)

    def _units(self) -> "_Grouped":
        bands = int(self.bands)
        bank = PAPER_UNITS.bank if bands <= _FILTERS else GammatoneBank(bands=bands)
        return _Grouped(bank, self.window_ms, groups=bands)


@dataclass(frozen=True)
class _Grouped(GammatoneSynthesis):
    """Neighbouring filters share their summed energy, and so their gain."""

    groups: int = _FILTERS

    @property
    def firsts(self) -> Array:
        return np.arange(self.groups) * len(self.bank.centres_hz) // self.groups

    def spread(self, grouped: Array) -> Array:
        return grouped.repeat(np.diff(self.firsts, append=len(self.bank.centres_hz)), axis=0)

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        return self.spread(np.add.reduceat(super().unit_energy(x, rate_hz), self.firsts))


@dataclass(frozen=True)
class Processed:
    """A `folder` with the files of `unmask.write_mixtures`, processed by another program or device.

    They are turned up by `gain_db` or, with `match_level`, each is given its mixture's RMS level.

    >>> Processed("from-matlab", gain_db=-6).match_level
    False
    """

    folder: PathLike
    gain_db: float = 0.0
    match_level: bool = False

    def __post_init__(self) -> None:
        if not abs(self.gain_db) <= 100 or (self.gain_db and self.match_level):
            raise UnmaskError("give either match_level, or a gain_db from -100 to 100")


@dataclass(frozen=True)
class Vocoded:
    """Any other `treatment`, heard through a `vocoder` with the settings of `unmask.vocode`.

    >>> Vocoded("general", Vocoder(channels=22, maxima=8)).vocoder.carrier
    'noise'
    """

    treatment: Treatment = "unprocessed"
    vocoder: Vocoder = field(default_factory=Vocoder)
