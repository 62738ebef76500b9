"""The closing proposal of May, Bentsen and Dau (2015), trained on their 32 ms system's mixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd
from typing import Annotated

import numpy as np

from unmask.core.defaults import CRITERION_DB
from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress, silent
from unmask.core.types import Array
from unmask.corpus.noise import Noise
from unmask.corpus.sources import Source
from unmask.corpus.speech import Sentence
from unmask.estimators.gmm import Gmm, fit_gmm
from unmask.estimators.multiscale import fit_multiscale
from unmask.features.multiscale_ams import MultiscaleAms, lengthen, reach
from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
from unmask.masks.ideal import unit_energy
from unmask.models.model import Model
from unmask.models.record import with_record
from unmask.stages import join
from unmask.training import may2015
from unmask.training.analysed_mixture import Analysis
from unmask.training.options import SNRS_DB, Components, Criterion, Snrs

GMM_FRAME_STEP = 8
STEPS_PER_SENTENCE = 25
MOST_CONTEXT = 16
SOFT_FLOOR = 0.03  # The paper's 0.1 hides the musical noise of binary masks; soft ones need less.


@dataclass(frozen=True)
class Settings:
    windows_ms: Annotated[tuple[float, ...], "A window."] = MultiscaleAms.windows_ms
    context: Annotated[
        tuple[int, ...], "Where each window's decision and level are read, in its own hops."
    ] = (-4, -2, 0, 2, 4)
    soft: Annotated[bool, "Give gains from 0 to 1, not just those two."] = True
    decisions_only: Annotated[bool, "Show the combiner no features."] = False
    criterion_db: Criterion = CRITERION_DB
    snrs_db: Snrs = SNRS_DB
    components: Components = 4
    sentences: Annotated[int, "Sentences to train on, besides 20 more."] = 120
    steps: Annotated[
        int | None, f"The combiner's training steps: {STEPS_PER_SENTENCE} a sentence by default."
    ] = None

    def __post_init__(self) -> None:
        _ = self.features, self.paper  # They check the windows and the counts.
        if not self.context or max(map(abs, self.context)) > MOST_CONTEXT:
            raise UnmaskError(f"context={self.context} must be offsets within ±{MOST_CONTEXT}")
        if self.steps is not None and self.steps < 1:
            raise UnmaskError(f"steps={self.steps} must be 1 or more")
        if not abs(self.criterion_db) <= 100:
            raise UnmaskError(f"criterion_db={self.criterion_db:g} must be from -100 to 100")

    @property
    def features(self) -> MultiscaleAms:
        return MultiscaleAms(windows_ms=tuple(self.windows_ms))

    @property
    def paper(self) -> may2015.Settings:
        """The system whose training mixtures this one shares."""
        return may2015.Settings(
            snrs_db=self.snrs_db, components=self.components, sentences=self.sentences
        )

    @property
    def taps(self) -> Array:
        """(inputs, 2): a row of the evidence, and an offset in the shortest window's hops."""
        stage, taps = self.features, []
        for window, (span, rows) in enumerate(zip(stage.spans, stage.rows, strict=True)):
            level, *modulations = (len(self.windows_ms) + row for row in rows)
            taps += [(window, hops * span) for hops in self.context]
            if not self.decisions_only:
                taps += [(level, hops * span) for hops in self.context]
                taps += [(row, 0) for row in modulations]
        return np.array(taps)


def train(
    speech: Source, noise: Source, settings: Settings, seed: int, progress: Progress
) -> Model:
    sentences, masker, record = may2015.load_material(speech, noise, settings.paper, seed)
    return with_record(fit(sentences, masker, settings, seed, progress), record)


def fit(
    sentences: Sequence[Sentence],
    noise: Noise,
    settings: Settings,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Train on decoded sentences, mixed as `may2015.fit` mixes them."""
    sets = may2015.mixture_sets(sentences, noise, settings.paper, seed)
    return fit_analyses([Analysis(one) for each in sets for one in each], settings, seed, progress)


def fit_analyses(
    analyses: Sequence[Analysis], settings: Settings, seed: int, progress: Progress = silent
) -> Model:
    """Fit each window's GMMs to its own ideal binary mask, then the combiner to a ratio mask."""
    stage = settings.features
    synthesis = GammatoneSynthesis(stage.bank, settings.windows_ms[0])
    criterion = np.float32(10 ** (settings.criterion_db / 10))
    step = gcd(2, *settings.context)  # Neighbouring frames are nearly alike.
    examples, labels = [], []
    for analysis in progress(analyses, "Features", len(analyses)):
        stems, rate_hz = (analysis.mixture.speech, analysis.mixture.noise), stage.bank.rate_hz
        speech, noise = (unit_energy(stem, rate_hz, synthesis).values for stem in stems)
        # The ratio mask, weighted so that it passes one half at the local criterion.
        gains = np.sqrt(speech / (speech + 3 * criterion * noise + np.finfo(np.float32).tiny))
        examples.append((analysis.features(stage)[..., ::step].copy(), gains[:, ::step].copy()))
        labels.append([_is_speech(speech - criterion * noise, span) for span in stage.spans])
    gmms: list[Gmm] = []
    for rows, masks in zip(stage.rows, zip(*labels, strict=True), strict=True):
        own = [one[:, rows.start : rows.stop, :: GMM_FRAME_STEP // step] for one, _ in examples]
        gmms.append(fit_gmm(zip(join(*own), join(*masks), strict=True), settings.components, seed))
    steps = settings.steps or STEPS_PER_SENTENCE * settings.sentences
    estimator = fit_multiscale(gmms, examples, settings.taps, step, steps, seed, progress)
    model = Model(stage, estimator, synthesis, criterion_db=settings.criterion_db)
    if settings.soft:
        return replace(model, floor=SOFT_FLOOR)
    return replace(model, estimator=replace(estimator, soft=False))


def _is_speech(surplus: Array, span: int) -> Array:
    """The ideal binary mask of a longer window, from the speech power above the criterion."""
    padded = np.pad(surplus, ((0, 0), (reach(span),) * 2), "edge")
    return lengthen(padded, 1, span)[:, ::GMM_FRAME_STEP] > 0
