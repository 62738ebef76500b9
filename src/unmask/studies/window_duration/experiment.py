"""Training and scoring the systems for one noise.

Windows that can share mixtures and medians form one condition: those up to 32 ms, with the
multiscale system and log-MMSE, and the longer ones, which need more sentences.
"""

from collections.abc import Iterator, Sequence

from unmask.core.types import Array, Row
from unmask.corpus.mixing import Mixture
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.estimators.svm import GmmSvm, fit_svm
from unmask.features.log_ams import LogAms
from unmask.masks.ideal import ideal_binary_mask
from unmask.models.built_in import LOG_MMSE as LOG_MMSE_MODEL
from unmask.models.model import Model
from unmask.stages import run_whole
from unmask.studies.conditions import Condition, Result
from unmask.studies.trial import Trial, label_scores, trials
from unmask.studies.window_duration.design import (
    GMM,
    GMM_SVM,
    IBM,
    LOG_MMSE,
    MULTISCALE,
    PAPER_WINDOW_MS,
    Design,
)
from unmask.studies.window_duration.material import Material
from unmask.training import may2015, multiscale
from unmask.training.analysed_mixture import Analysis

DECIMALS = 6


def conditions(material: Material, design: Design) -> list[Condition]:
    short = tuple(ms for ms in design.windows_ms if ms <= PAPER_WINDOW_MS)
    long = design.windows_ms[len(short) :]
    # Every window's SVMs get the same sentences: those that `unmask train` gives them at 32 ms.
    first, last = design.sentences, design.paper(PAPER_WINDOW_MS).total_sentences
    sentences = material.training
    reordered = [*sentences[:first], *sentences[last:], *sentences[first:last]]
    return [
        Condition(run_windows, (windows_ms, training, material.test, noise, design))
        for windows_ms, training in ((short, sentences[:last]), (long, reordered))
        for noise in material.noises
        if windows_ms
    ]


def run_windows(
    windows_ms: Sequence[int],
    training: Sequence[Sentence],
    test: Sequence[Sentence],
    noise: Noise,
    design: Design,
) -> Result:
    """A row for each test sentence, SNR, window and system."""
    longest = design.paper(windows_ms[-1])
    mixtures = may2015.mixture_sets(training, noise.first_half(), longest, design.seed)
    sets = [list(map(Analysis, each)) for each in mixtures]
    two_layers = {ms: _fit(sets, design.paper(ms), design.seed) for ms in windows_ms}
    proposal = None
    if PAPER_WINDOW_MS in windows_ms:
        analyses = [analysis for each in sets for analysis in each]
        proposal = multiscale.fit_analyses(analyses, design.multiscale, design.seed)
    return Result(
        [
            labels
            | {"window_ms": window_ms, "system": system}
            | {measure: round(score, DECIMALS) for measure, score in scores.items()}
            for labels, trial in trials(test, noise.second_half(), design.snrs_db, design.seed)
            for window_ms, system, scores in _score(trial, two_layers, proposal, design)
        ]
    )


def _ideal(mixture: Mixture, settings: may2015.Settings) -> Array:
    stems = mixture.speech, mixture.noise
    mask = ideal_binary_mask(*stems, mixture.rate_hz, settings.synthesis, settings.criterion_db)
    return mask.values > 0


def _fit(sets: Sequence[Sequence[Analysis]], settings: may2015.Settings, seed: int) -> GmmSvm:
    def examples(analyses: Sequence[Analysis]) -> Iterator[tuple[Array, Array]]:
        stage = LogAms(window_ms=settings.window_ms)
        return ((one.features(stage), _ideal(one.mixture, settings)) for one in analyses)

    for_gmm, for_svm, for_thresholds = sets
    gmm = may2015.fit_first_layer(examples(for_gmm[: settings.gmm_sentences]), settings, seed)
    return fit_svm(gmm, list(examples(for_svm)), list(examples(for_thresholds)))


def _score(
    trial: Trial, two_layers: dict[int, GmmSvm], proposal: Model | None, design: Design
) -> Iterator[tuple[int, str, Row]]:
    analysis = Analysis(trial.mixture)
    for window_ms, estimator in two_layers.items():
        settings = design.paper(window_ms)
        features = analysis.features(LogAms(window_ms=window_ms))
        ideal = _ideal(trial.mixture, settings)
        masks = {
            IBM: ideal,
            GMM: run_whole(estimator.gmm.start(), features),
            GMM_SVM: run_whole(estimator.start(), features),
        }
        for system, mask in masks.items():
            scores = trial.score_mask(mask, settings.synthesis, Model.floor)
            yield window_ms, system, scores | label_scores(ideal, mask)
    if proposal:
        stage = design.multiscale.features
        window_ms = round(stage.windows_ms[0])
        mask = run_whole(proposal.estimator.start(), analysis.features(stage))
        scores = trial.score_mask(mask, proposal.synthesis, proposal.floor)
        ideal = _ideal(trial.mixture, design.paper(window_ms))
        yield window_ms, MULTISCALE, scores | label_scores(ideal, mask)
        yield PAPER_WINDOW_MS, LOG_MMSE, trial.score_model(LOG_MMSE_MODEL)
