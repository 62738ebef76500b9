"""Which noises stand for the paper's, and whether they are modulated as its Fig. 1 shows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from unmask.core.types import Array
from unmask.corpus.speech import Sentence
from unmask.features.modulation_spectrum import CENTRES_HZ, modulation_spectrum
from unmask.metrics.summary import Interval, mean_interval
from unmask.reports.study import Claim
from unmask.stages import join
from unmask.studies.verdicts import Comparison, UntestableError, judge
from unmask.studies.window_duration.design import RATE_HZ
from unmask.studies.window_duration.material import Material

SPEECH = "Test speech"
ICRA_1, ICRA_5, PINK, TREE = "ICRA-1", "ICRA-5", "modulated pink", "crackling"
_PATTERNS = {
    ICRA_1: r"icra[\W_]*(no|noise|track)?[\W_]*0?1(?!\d)|speech[\W_]*shaped",
    ICRA_5: r"icra[\W_]*(no|noise|track)?[\W_]*0?5(?!\d)|speech[\W_]*modulated",
    PINK: r"psam|pink.*(modulated|8[\W_]*hz)|(modulated|8[\W_]*hz).*pink",
    TREE: r"crack|(?<![a-z])tree",
}
PIECE_S = 5  # Long enough for the lowest octave, and a short noise still gives several.


def named(noises: Iterable[str], *kinds: str) -> list[str]:
    """The noises whose names show them to be of any of these kinds."""
    pattern = "|".join(_PATTERNS[kind] for kind in kinds)
    if found := [one for one in noises if re.search(pattern, one, re.IGNORECASE)]:
        return found
    raise UntestableError(f"a noise that is named as {' or '.join(kinds)}")


@dataclass(frozen=True, eq=False)
class Modulation:
    """The modulation spectra of a sound's successive pieces, (pieces, centres)."""

    pieces: Array

    @classmethod
    def of(cls, samples: Array) -> "Modulation":
        parts = np.array_split(samples, max(1, len(samples) // (PIECE_S * RATE_HZ)))
        return cls(np.array([modulation_spectrum(part, RATE_HZ) for part in parts if np.ptp(part)]))

    @property
    def intervals(self) -> list[Interval]:
        return [mean_interval(column) for column in self.pieces.T]

    def at(self, centre_hz: float) -> Array:
        return self.pieces[:, list(CENTRES_HZ).index(centre_hz)]


Spectra = Mapping[str, Modulation]


def modulations(material: Material) -> Spectra:
    """Of each noise, then of the test speech."""
    sounds = {noise.name: join(*noise.recordings) for noise in material.noises}
    sounds[SPEECH] = join(*map(_levelled, material.test))
    return {name: Modulation.of(samples) for name, samples in sounds.items()}


def _levelled(sentence: Sentence) -> Array:
    return sentence.samples / sentence.samples.std()


def noise_checks(spectra: Spectra) -> dict[str, Claim]:
    """A check for each of the paper's kinds of noise. They test the material, not the paper."""
    return {
        ICRA_1: judge(
            "Is the modulation spectrum of the ICRA-1 noise flat?",
            _flat(spectra),
            "Its range over the octaves must be under half of the peak of speech.",
        ),
        ICRA_5: judge(
            "Is the ICRA-5 noise modulated most at about 4 Hz?",
            _peak(spectra, ICRA_5, 4, beside_hz=(2, 8)),
            "4 Hz must exceed every octave but the two beside it.",
        ),
        PINK: judge(
            "Does the modulated pink noise peak at 8 Hz?",
            _peak(spectra, PINK, 8),
            "8 Hz must exceed every other octave.",
        ),
        TREE: judge(
            "Is the crackling noise strongly modulated at both low and high rates?",
            _broad(spectra),
            "It must exceed the ICRA-1 noise in the lowest and the highest octave.",
        ),
    }


def _peak(
    spectra: Spectra, kind: str, peak_hz: float, beside_hz: tuple[float, ...] = ()
) -> Iterator[Comparison]:
    for noise, hz in product(named(spectra, kind), CENTRES_HZ):
        if hz not in (peak_hz, *beside_hz):
            lead = spectra[noise].at(peak_hz) - spectra[noise].at(hz)
            yield Comparison(f"{noise}, {peak_hz:g} minus {hz:g} Hz", lead, form="+.2f")


def _flat(spectra: Spectra) -> Iterator[Comparison]:
    peak = max(spectra[SPEECH].intervals).mean
    for noise in named(spectra, ICRA_1):
        label = f"{noise}, range, where speech peaks at {peak:.2f}"
        yield Comparison(label, np.ptp(spectra[noise].pieces, axis=1), peak / 2, True, ".2f")


def _broad(spectra: Spectra) -> Iterator[Comparison]:
    ends_hz = CENTRES_HZ[0], CENTRES_HZ[-1]
    for noise, steady, hz in product(named(spectra, TREE), named(spectra, ICRA_1), ends_hz):
        bound = spectra[steady].at(hz).mean()
        label = f"{noise} at {hz:g} Hz, where {steady} has {bound:.2f}"
        yield Comparison(label, spectra[noise].at(hz), bound, form=".2f")
