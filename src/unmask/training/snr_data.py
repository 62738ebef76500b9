"""Mixtures and their local SNRs, for the estimators of the paper on SNR separability.

Frames overlap, so sets are never made by dealing out frames. Each has utterances and a stretch of
the noise to itself.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Annotated, Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, check_mixing, mix
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.pauses import SENTENCE_S
from unmask.corpus.sources import Source
from unmask.corpus.speech import Sentence, all_sentences, find_speech
from unmask.estimators.dbn import whole_inputs
from unmask.estimators.gmm import compress
from unmask.features.linear_ams import linear_ams
from unmask.features.log_ams import ams
from unmask.filterbanks.gammatone import GammatoneBank
from unmask.filterbanks.mel import MelBank
from unmask.masks.local_snr import ideal_local_snr, is_sounding
from unmask.models.record import data_record
from unmask.stages import join
from unmask.training.options import SNRS_DB, Snrs

FEWEST_SENTENCES, MOST_SENTENCES = 10, 2000
SHORTEST_NOISE_S = 10
_FEWEST_UTTERANCES = 10


@dataclass(frozen=True)
class Mixing:
    """How much speech is mixed, and how. Sentences take the SNRs in turn."""

    sentences: Annotated[int, "The most sentences to use."] = 400
    rate_hz: Annotated[int, "The rate of the analysis: 8000, 12000 or 16000."] = 16000
    snrs_db: Snrs = SNRS_DB

    def __post_init__(self) -> None:
        MelBank(self.rate_hz)
        if not FEWEST_SENTENCES <= self.sentences <= MOST_SENTENCES:
            raise UnmaskError(
                f"sentences={self.sentences} must be from {FEWEST_SENTENCES} to {MOST_SENTENCES}"
            )
        if not self.snrs_db:
            raise UnmaskError("give at least one SNR to mix at")
        for snr_db in self.snrs_db:
            check_mixing(snr_db)


@dataclass(frozen=True, eq=False)
class Material:
    """The speech and noise of one set."""

    sentences: tuple[Sentence, ...]
    noise: Noise
    snrs_db: tuple[float, ...]

    def mixtures(self, seed: int, turn: int = 0) -> Iterator[Mixture]:
        """Each sentence once. Every `turn` gives it other noise, and the next SNR."""
        for index, sentence in enumerate(self.sentences):
            rng = np.random.default_rng([seed, turn, index])
            snr_db = self.snrs_db[(index + turn) % len(self.snrs_db)]
            yield mix(sentence.samples, self.noise, self.noise.rate_hz, snr_db, seed=rng)


def load_material(
    speech: Source, noise: "Source | Noise", mixing: Mixing, seed: int, *, test: bool = False
) -> tuple[list[Material], dict[str, Any]]:
    """The training and validation sets, then perhaps a test set; and a record for a model.

    The first two share out the first half of each noise recording. The test set has the second.
    """
    utterances, masker = find_speech(speech), load_noise(noise, mixing.rate_hz)
    if masker.duration_s < SHORTEST_NOISE_S:
        raise UnmaskError(
            f"too little noise: {masker.name} lasts {masker.duration_s:.1f} s, and "
            f"{SHORTEST_NOISE_S} s are needed to give each set its own; minutes are better"
        )
    sentences = list(islice(all_sentences(utterances, mixing.rate_hz, seed), mixing.sentences))
    if len(sentences) < FEWEST_SENTENCES:
        raise UnmaskError(
            f"too little speech: {len(utterances)} file(s) give {len(sentences)} sentence(s), and "
            f"{FEWEST_SENTENCES} are needed (about {FEWEST_SENTENCES * SENTENCE_S:g} s)"
        )
    early, late = masker.first_half().split(0.8)
    noises = [early, late, masker.second_half()] if test else [early, late]
    groups = split_sentences(sentences, (0.7, 0.8) if test else (0.9,))
    sets = [Material(*pair, mixing.snrs_db) for pair in zip(groups, noises, strict=True)]
    return sets, data_record(utterances, sentences, masker)


def split_sentences(
    sentences: Sequence[Sentence], cuts: Sequence[float]
) -> list[tuple[Sentence, ...]]:
    """Cut at these shares of the utterances or, if those are few and long, of their sentences."""
    by_file = defaultdict(list)
    for sentence in sentences:
        by_file[sentence.name.rpartition("@")[0]].append(sentence)
    groups = list(by_file.values())
    if len(groups) < _FEWEST_UTTERANCES:
        groups = [[sentence] for group in groups for sentence in group]
    bounds = [0, *(round(cut * len(groups)) for cut in cuts), len(groups)]
    return [tuple(one for group in groups[a:b] for one in group) for a, b in pairwise(bounds)]


def true_snr_db(mixture: Mixture) -> Array:
    return ideal_local_snr(mixture.speech, mixture.noise, mixture.rate_hz).values


def inputs_of(mixture: Mixture, kind: str) -> Array:
    """(bands, dimensions, frames): one of the DBN's INPUTS, or "log" for logarithmic AMS."""
    if kind != "log":
        return whole_inputs(kind, linear_ams(mixture.noisy, mixture.rate_hz))
    frames = MelBank(mixture.rate_hz).frames(len(mixture.speech))
    features = ams(mixture.noisy, mixture.rate_hz, bank=_AtMelCentres(mixture.rate_hz))
    return compress(features[..., : 2 * frames : 2])  # The same windows, at half the hop.


class _AtMelCentres(GammatoneBank):
    """Gives logarithmic AMS a band for each local SNR."""

    @cached_property
    def centres_hz(self) -> Array:
        return MelBank(self.rate_hz).centres_hz


def examples(mixtures: Iterable[Mixture], kind: str) -> tuple[Array, Array]:
    """Inputs and local SNRs, with the frames of all mixtures joined, less digital silence."""
    values, snrs_db = [], []
    for mixture in mixtures:
        snr_db = true_snr_db(mixture)
        kept = is_sounding(snr_db)
        values.append(inputs_of(mixture, kind).compress(kept, axis=-1))
        snrs_db.append(snr_db[:, kept])
    return join(*values), join(*snrs_db)
