"""The two-layer system of May, Bentsen and Dau (2015), trained for one noise (section 3.2)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Annotated, Any

import numpy as np

from unmask.core.defaults import CRITERION_DB
from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress, silent
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, mix
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.sources import Source
from unmask.corpus.speech import Sentence, draw_sentences, find_speech
from unmask.estimators.gmm import Gmm, fit_gmm
from unmask.estimators.svm import fit_svm
from unmask.features.log_ams import LogAms, ams
from unmask.filterbanks.gammatone import GammatoneBank
from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
from unmask.masks.ideal import ideal_binary_mask
from unmask.models.model import Model
from unmask.models.record import data_record, with_record
from unmask.stages import join
from unmask.training.options import SNRS_DB, Components, Criterion, Snrs


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    window_ms: Annotated[float, "The analysis window."] = GammatoneSynthesis.window_ms
    criterion_db: Criterion = CRITERION_DB
    snrs_db: Snrs = SNRS_DB
    gmm_only: Annotated[bool, "Leave out the SVM layer."] = False
    components: Components = 16
    sentences: Annotated[
        int | None, "Sentences for the GMMs: 120 by default, or more for a longer window."
    ] = None
    svm_sentences: Annotated[int, "Further sentences, for the SVMs."] = 10
    validation_sentences: Annotated[int, "Further sentences, for the SVMs' thresholds."] = 10
    equalise: Annotated[bool, "Flatten the bank's ripple; the paper does not."] = True
    rate_hz: Annotated[int, "The rate of the analysis."] = GammatoneBank.rate_hz
    low_hz: Annotated[float, "The centre of the lowest band."] = GammatoneBank.low_hz
    high_hz: Annotated[float | None, "The limit of the highest band: 8 kHz by default."] = None
    bands: Annotated[int | None, "How many bands: by default, one for each ERB."] = None

    def __post_init__(self) -> None:
        LogAms(self.synthesis.bank, self.window_ms)
        counts = (self.gmm_sentences, self.svm_sentences, self.validation_sentences)
        if min(*counts, len(self.snrs_db)) < 1 or not 1 <= self.components <= 256:
            raise UnmaskError("give at least one sentence and SNR, and from 1 to 256 components")

    @property
    def synthesis(self) -> GammatoneSynthesis:
        bank = GammatoneBank(self.rate_hz, self.low_hz, self.high_hz, self.bands)
        return GammatoneSynthesis(bank, self.window_ms, self.equalise)

    @property
    def gmm_sentences(self) -> int:
        return (
            round(120 * max(1, self.window_ms / 32)) if self.sentences is None else self.sentences
        )

    @property
    def total_sentences(self) -> int:
        return self.gmm_sentences + self.svm_sentences + self.validation_sentences


def train(
    speech: Source, noise: Source, settings: Settings, seed: int, progress: Progress
) -> Model:
    sentences, masker, record = load_material(speech, noise, settings, seed)
    return with_record(fit(sentences, masker, settings, seed, progress), record)


def load_material(
    speech: Source, noise: Source, settings: Settings, seed: int
) -> tuple[list[Sentence], Noise, dict[str, Any]]:
    """The sentences, the first half of the noise, and a model's record of them."""
    utterances, masker = find_speech(speech), load_noise(noise, settings.rate_hz)
    sentences = draw_sentences(utterances, settings.total_sentences, settings.rate_hz, seed)
    return sentences, masker.first_half(), data_record(utterances, sentences, masker)


def fit(
    sentences: Sequence[Sentence],
    noise: Noise,
    settings: Settings,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Train on decoded sentences. The last ones go to the SVMs and their thresholds."""
    for_gmm, for_svm, for_thresholds = mixture_sets(sentences, noise, settings, seed)
    examples = (example(one, settings) for one in progress(for_gmm, "Features", len(for_gmm)))
    gmm = fit_first_layer(examples, settings, seed, progress)
    synthesis = settings.synthesis
    estimator = (
        gmm
        if settings.gmm_only
        else fit_svm(
            gmm,
            [example(mixture, settings) for mixture in for_svm],
            [example(mixture, settings) for mixture in for_thresholds],
        )
    )
    features = LogAms(synthesis.bank, settings.window_ms)
    return Model(features, estimator, synthesis, criterion_db=settings.criterion_db)


def mixture_sets(
    sentences: Sequence[Sentence], noise: Noise, settings: Settings, seed: int
) -> tuple[list[Mixture], list[Mixture], list[Mixture]]:
    """Mixtures for the GMMs, one SNR a sentence in turn; then for the SVMs and the thresholds."""
    rng = np.random.default_rng(seed)
    last = len(sentences) - settings.validation_sentences
    middle = last - settings.svm_sentences
    if middle < 1:
        raise UnmaskError(f"{len(sentences)} sentences leave none for the GMMs; give more")

    def mixed(pairs: Iterator[tuple[Sentence, float]]) -> list[Mixture]:
        return [mix(one.samples, noise, settings.rate_hz, snr, seed=rng) for one, snr in pairs]

    return (
        mixed(zip(sentences[:middle], cycle(settings.snrs_db))),
        mixed(product(sentences[middle:last], settings.snrs_db)),
        mixed(product(sentences[last:], settings.snrs_db)),
    )


def example(mixture: Mixture, settings: Settings) -> tuple[Array, Array]:
    """A mixture's features and its ideal binary mask, as booleans."""
    units, rate_hz = settings.synthesis, settings.rate_hz
    mask = ideal_binary_mask(mixture.speech, mixture.noise, rate_hz, units, settings.criterion_db)
    return ams(mixture.noisy, rate_hz, settings.window_ms, bank=units.bank), mask.values > 0


def fit_first_layer(
    examples: Iterable[tuple[Array, Array]],
    settings: Settings,
    seed: int,
    progress: Progress = silent,
) -> Gmm:
    """Fit the GMMs to (features, ideal mask) pairs, with no more frames than at 32 ms."""
    step = max(1, int(32 / settings.window_ms))
    kept = [(one[..., ::step].copy(), mask[:, ::step].copy()) for one, mask in examples]
    count = len(settings.synthesis.bank.centres_hz)
    bands = (
        (join(*(one[band] for one, _ in kept)), join(*(mask[band] for _, mask in kept)))
        for band in progress(range(count), "Fitting GMMs", count)
    )
    return fit_gmm(bands, settings.components, seed)
