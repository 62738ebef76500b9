"""The results as arrays over sentences, so that comparisons are paired."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from unmask.core.types import Array, Row
from unmask.studies.window_duration.design import (
    GMM,
    IRM,
    MULTISCALE,
    MULTISCALE_MS,
    PAPER_WINDOW_MS,
)

STOI_GAIN, HIT_FA, FIXED_HIT_FA = "stoi_gain", "hit_fa", "hit_fa_fixed"


class Scores:
    """Rows in which every system meets the same mixtures, in the same order."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows: dict[tuple[str, int, str], list[Row]] = defaultdict(list)
        for row in rows:
            self._rows[row["system"], row["window_ms"], row["noise"]].append(row)
        self.noises: list[str] = list(dict.fromkeys(row["noise"] for row in rows))
        self.windows_ms: list[int] = sorted({ms for one, ms, _ in self._rows if one == GMM})
        self._snrs = len({row["snr_db"] for row in rows})

    def mixtures(
        self,
        system: str,
        window_ms: int = PAPER_WINDOW_MS,
        noise: str | None = None,
        measure: str = STOI_GAIN,
    ) -> Array:
        """(noises, sentences, SNRs), for one noise or all."""
        window_ms = MULTISCALE_MS if system in (MULTISCALE, IRM) else window_ms
        noises = self.noises if noise is None else [noise]
        values = [[row[measure] for row in self._rows[system, window_ms, one]] for one in noises]
        return np.array(values, float).reshape(len(noises), -1, self._snrs)

    def __call__(
        self,
        system: str,
        window_ms: int = PAPER_WINDOW_MS,
        noise: str | None = None,
        measure: str = STOI_GAIN,
    ) -> Array:
        """Each sentence's mean over SNRs and noises: it is one observation, not several."""
        return sentence_means(self.mixtures(system, window_ms, noise, measure))

    def curve(self, system: str, noise: str | None = None, measure: str = STOI_GAIN) -> Array:
        """(windows, sentences)."""
        return np.array([self(system, ms, noise, measure) for ms in self.windows_ms])

    def best_window_ms(
        self, system: str, noise: str | None = None, measure: str = STOI_GAIN
    ) -> int:
        means = np.ma.masked_invalid(self.curve(system, noise, measure)).mean(axis=1)
        return self.windows_ms[int(means.argmax())]


def sentence_means(mixtures: Array) -> Array:
    """(noises, sentences, SNRs) to (sentences,). NaN is left out, and is given for no values."""
    return np.ma.masked_invalid(mixtures).mean(axis=(0, 2)).filled(np.nan)
