"""How the training set's local SNRs are distributed: the paper's Table 1 and Fig. 2."""

from dataclasses import dataclass

import numpy as np

from unmask.core.types import Array, Row
from unmask.corpus.mixing import Mixture
from unmask.filterbanks.mel import BANDS, MelBank
from unmask.masks.local_snr import SILENCE_DB, is_sounding, ratio_db
from unmask.stages import join
from unmask.training.snr_data import Material, true_snr_db

PAPER_THRESHOLDS_DB = (
    *(-10, -22, -16, -12, -12, -15, -18, -19, -15, -13, -11, -13, -14),
    *(-16, -16, -15, -15, -15, -17, -18, -16, -11, -11, -16, -21, -6),
)
WHOLE_FRAME = "whole frame"


@dataclass(frozen=True, eq=False)
class Distribution:
    """The SNRs of the 25 bands and then of the whole frame, (26, frames), as they were mixed."""

    snr_db: Array
    mixed_at_db: Array
    bank: MelBank

    @classmethod
    def of(cls, material: Material, seed: int) -> "Distribution":
        bank, maps, mixed_at_db = MelBank(material.noise.rate_hz), [], []
        for mixture in material.mixtures(seed):
            bands = true_snr_db(mixture)
            whole = _whole_frame_db(mixture, bank)[: bands.shape[1]]
            maps.append(np.vstack([bands, whole])[:, is_sounding(bands)])
            mixed_at_db.append(np.full(maps[-1].shape[1], mixture.snr_db, np.float32))
        return cls(join(*maps), join(*mixed_at_db), bank)

    @property
    def bands_db(self) -> Array:
        return self.snr_db[:BANDS]

    def at(self, snr_db: float | None) -> Array:
        """As mixed, or as if every sentence were at one SNR, which shifts all its units alike.

        Units of digital silence, where other bands still ring, are NaN.
        """
        values = np.where(abs(self.snr_db) < SILENCE_DB, self.snr_db, np.nan)
        return values if snr_db is None else values + (snr_db - self.mixed_at_db)

    def table(self, snrs_db: tuple[float, ...]) -> list[Row]:
        """A row for each band at each SNR, and for all together, as the classifiers saw them."""
        names = [*range(1, BANDS + 1), WHOLE_FRAME]
        centres_hz = [*self.bank.centres_hz, None]
        columns = "min_db", "lower_quartile_db", "threshold_db", "upper_quartile_db", "max_db"
        rows = []
        for snr_db in *snrs_db, None:
            shares = np.linspace(0, 1, 5)
            quantiles = np.nanquantile(self.at(snr_db), shares, axis=1).T.round(2).tolist()
            rows += [
                {"snr_db": "all" if snr_db is None else snr_db, "band": name, "centre_hz": hz}
                | dict(zip(columns, row, strict=True))
                for name, hz, row in zip(names, centres_hz, quantiles, strict=True)
            ]
        return rows


def _whole_frame_db(mixture: Mixture, bank: MelBank) -> Array:
    hop = round(bank.grid.hop_s * bank.rate_hz)
    stems = np.array([mixture.speech, mixture.noise])[:, : len(mixture.speech) // hop * hop]
    hops = np.sum(stems.reshape(2, -1, hop) ** 2, axis=2)
    return ratio_db(*(hops[:, :-1] + hops[:, 1:]))
