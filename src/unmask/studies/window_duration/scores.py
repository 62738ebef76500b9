"""The results as arrays over sentences, so that comparisons are paired."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmask.core.types import Array, Row
from unmask.corpus.speech import Sentence
from unmask.features.modulation_spectrum import modulation_spectrum
from unmask.metrics.summary import Interval, mean_interval
from unmask.stages import join
from unmask.studies.window_duration.design import MULTISCALE, PAPER_WINDOW_MS, RATE_HZ
from unmask.studies.window_duration.material import Material

STOI_GAIN, HIT_FA = "stoi_gain", "hit_fa"
SPEECH = "Test speech"
_PIECE_S = 5  # Long enough for the lowest octave, and a short noise still gives several.
_RESAMPLES = 4000


class Scores:
    """Rows in which every system meets the same mixtures, in the same order."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows: dict[tuple[str, int, str], list[Row]] = defaultdict(list)
        for row in rows:
            self._rows[row["system"], row["window_ms"], row["noise"]].append(row)
        self.noises: list[str] = list(dict.fromkeys(row["noise"] for row in rows))
        self.windows_ms: list[int] = sorted({ms for one, ms, _ in self._rows if one != MULTISCALE})
        self.multiscale_ms = next(ms for system, ms, _ in self._rows if system == MULTISCALE)
        self._snrs = len({row["snr_db"] for row in rows})

    def mixtures(
        self,
        system: str,
        window_ms: int = PAPER_WINDOW_MS,
        noise: str | None = None,
        measure: str = STOI_GAIN,
    ) -> Array:
        """(noises, sentences, SNRs), for one noise or all. Multiscale has only its own window."""
        window_ms = self.multiscale_ms if system == MULTISCALE else window_ms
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
        return self.windows_ms[int(np.nanmean(self.curve(system, noise, measure), axis=1).argmax())]


def sentence_means(mixtures: Array) -> Array:
    """(noises, sentences, SNRs) to (sentences,). NaN is left out, and is given for no values."""
    return np.ma.masked_invalid(mixtures).mean(axis=(0, 2)).filled(np.nan)


def ratio_interval(numerators: Array, denominators: Array) -> Interval:
    """The ratio of two paired means, with a bootstrap interval; NaN if it may be unbounded."""
    count = len(numerators)
    draws = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    below = denominators[draws].mean(axis=1)
    if below.min() <= 0:
        return Interval(np.nan, np.nan, np.nan)
    low, high = np.quantile(numerators[draws].mean(axis=1) / below, [0.025, 0.975])
    return Interval(numerators.mean() / denominators.mean(), low, high)


@dataclass(frozen=True, eq=False)
class Modulation:
    """The modulation spectra of a sound's successive pieces, (pieces, centres)."""

    pieces: Array

    @classmethod
    def of(cls, samples: Array) -> "Modulation":
        parts = np.array_split(samples, max(1, len(samples) // (_PIECE_S * RATE_HZ)))
        return cls(np.array([modulation_spectrum(part, RATE_HZ) for part in parts if np.ptp(part)]))

    @property
    def intervals(self) -> list[Interval]:
        return [mean_interval(column) for column in self.pieces.T]


def modulations(material: Material) -> dict[str, Modulation]:
    """Of each noise, then of the test speech."""
    sounds = {noise.name: join(*noise.recordings) for noise in material.noises}
    sounds[SPEECH] = join(*map(_levelled, material.test))
    return {name: Modulation.of(samples) for name, samples in sounds.items()}


def _levelled(sentence: Sentence) -> Array:
    return sentence.samples / sentence.samples.std()
