"""The conditions. Each trains by a recipe for one noise, and scores as `evaluate` does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from unmask.core.types import Row
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.estimators.svm import GmmSvm
from unmask.masks.ideal import ideal_ratio_mask
from unmask.metrics.classification import band_worth, fixed_mask_scores
from unmask.models.built_in import LOG_MMSE as LOG_MMSE_MODEL
from unmask.models.model import Model
from unmask.stages import TimeFrequency
from unmask.studies.conditions import Condition, Result
from unmask.studies.trial import Trial, label_scores, trials
from unmask.studies.window_duration.design import (
    CONTROL_WINDOWS_MS,
    GMM,
    GMM_SVM,
    IBM,
    IRM,
    LOG_MMSE,
    MULTISCALE,
    MULTISCALE_MS,
    ONE_WINDOW,
    PAPER_WINDOW_MS,
    Design,
)
from unmask.studies.window_duration.material import Material
from unmask.studies.window_duration.scores import FIXED_HIT_FA
from unmask.training import may2015, multiscale
from unmask.training.analysed_mixture import Analysis

DECIMALS = 6


class System(NamedTuple):
    """An ideal mask takes only its units and floor from `model`."""

    name: str
    window_ms: int
    model: Model


def conditions(material: Material, design: Design) -> list[Condition]:
    """The longest come first, so that workers finish together."""
    first, last = design.sentences, design.paper(PAPER_WINDOW_MS).total_sentences
    sentences, test = material.training, material.test

    def for_window(window_ms: int) -> list[Sentence]:
        # Every window's SVMs get the same sentences: those that `unmask train` gives them at 32 ms.
        more = sentences[last : design.paper(window_ms).total_sentences]
        return [*sentences[:first], *more, *sentences[first:last]]

    return [
        *(
            Condition(run_proposal, (sentences[:last], test, one, design))
            for one in material.noises
        ),
        *(
            Condition(run_window, (window_ms, for_window(window_ms), test, noise, design))
            for window_ms in reversed(design.windows_ms)
            for noise in material.noises
        ),
    ]


def run_window(
    window_ms: int,
    training: Sequence[Sentence],
    test: Sequence[Sentence],
    noise: Noise,
    design: Design,
) -> Result:
    """The paper's systems at one window."""
    two_layers = may2015.fit(training, noise.first_half(), design.paper(window_ms), design.seed)
    one_layer = replace(two_layers, estimator=cast(GmmSvm, two_layers.estimator).gmm)
    models = {IBM: two_layers, GMM: one_layer, GMM_SVM: two_layers}
    if window_ms == PAPER_WINDOW_MS:
        models[LOG_MMSE] = LOG_MMSE_MODEL
    systems = [System(name, window_ms, model) for name, model in models.items()]
    return _scored(systems, test, noise, design)


def run_proposal(
    training: Sequence[Sentence], test: Sequence[Sentence], noise: Noise, design: Design
) -> Result:
    """The multiscale system, and the same recipe with one window, on GMM-SVM's mixtures."""
    paper = design.paper(PAPER_WINDOW_MS)
    sets = may2015.mixture_sets(training, noise.first_half(), paper, design.seed)
    analyses = [Analysis(mixture) for each in sets for mixture in each]
    several = multiscale.fit_analyses(analyses, design.multiscale, design.seed)
    systems = [System(name, MULTISCALE_MS, several) for name in (IRM, MULTISCALE)]
    for window_ms in CONTROL_WINDOWS_MS:
        settings = replace(design.multiscale, windows_ms=(window_ms,))
        model = multiscale.fit_analyses(analyses, settings, design.seed)
        systems.append(System(ONE_WINDOW, window_ms, model))
    return _scored(systems, test, noise, design)


def _scored(
    systems: Sequence[System], test: Sequence[Sentence], noise: Noise, design: Design
) -> Result:
    """A row for each test sentence, SNR and system."""
    rows: list[Row] = []
    worths = defaultdict(list)
    for labels, trial in trials(test, noise.second_half(), design.snrs_db, design.seed):
        for place, (name, window_ms, model) in enumerate(systems):
            ideal = trial.ideal_mask(model.synthesis, model.criterion_db)
            worths[place].append(band_worth(ideal))
            scores = _scores(trial, name, model, ideal)
            rounded = {measure: round(score, DECIMALS) for measure, score in scores.items()}
            rows.append(labels | {"window_ms": window_ms, "system": name} | rounded)
    for place, own in worths.items():
        for row, score in zip(rows[place :: len(systems)], fixed_mask_scores(own), strict=True):
            row[FIXED_HIT_FA] = round(score, DECIMALS)
    return Result(rows)


def _scores(trial: Trial, name: str, model: Model, ideal: TimeFrequency) -> dict[str, float]:
    if name not in (IBM, IRM):
        return trial.score_model(model)
    mixture, mask = trial.mixture, ideal
    if name == IRM:
        mask = ideal_ratio_mask(mixture.speech, mixture.noise, mixture.rate_hz, model.synthesis)
    return trial.score_mask(mask, model.synthesis, model.floor) | label_scores(ideal, mask)
