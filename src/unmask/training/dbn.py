"""Deep belief networks pick the good units, and speech is rebuilt from them."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.sources import Source
from unmask.estimators.dbn import PER_BAND, SCHEDULES, Dbn, Labels, Schedule, Trainer, check_inputs
from unmask.features.linear_ams import LinearAms
from unmask.filterbanks.mel import BANDS, MelBank
from unmask.filterbanks.mel_synthesis import MelSynthesis
from unmask.learning.layers import Standardiser, one_thread
from unmask.masks.local_snr import (
    FIXED_THRESHOLDS_DB,
    balanced_thresholds,
    check_classes,
    snr_classes,
)
from unmask.models.file import MAX_BYTES
from unmask.models.model import Model
from unmask.training.snr_data import Mixing, examples, load_material

THRESHOLDS = ("balanced", "fixed")


@dataclass(frozen=True)
class Settings(Mixing):
    sentences: Annotated[int, "The most sentences to use."] = 200
    features: Annotated[Literal["linear", "linear+deltas", "context"], "The AMS inputs."] = (
        "context"
    )
    classes: Annotated[int, "2 or 4 SNR classes."] = 2
    thresholds: Annotated[
        Literal["balanced", "fixed"], "Equal classes in each band, or -8 and -16 dB."
    ] = "balanced"
    criterion_db: Annotated[float | None, "One threshold for all bands instead."] = None
    layout: Annotated[
        Literal["per-band", "all-bands"], "A network for each band, or one for the whole frame."
    ] = "per-band"
    hidden: Annotated[
        tuple[int, ...] | None, "The units of a hidden layer; by default, as suits the layout."
    ] = None
    rbm_epochs: Annotated[int, "Passes over the data for each RBM."] = Schedule.rbm_epochs
    epochs: Annotated[
        int | None, "The most passes of fine-tuning; by default, as suits the layout."
    ] = None

    @property
    def schedule(self) -> Schedule:
        usual = SCHEDULES[self.layout]
        return replace(
            usual,
            hidden=usual.hidden if self.hidden is None else self.hidden,
            rbm_epochs=self.rbm_epochs,
            epochs=usual.epochs if self.epochs is None else self.epochs,
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_inputs(self.features)
        if self.layout not in SCHEDULES:
            raise UnmaskError(f"layout={self.layout!r} must be {' or '.join(SCHEDULES)}")
        weights = sum(below * above for below, above in pairwise(self.schedule.hidden))
        size = 4 * weights * (BANDS if self.layout == PER_BAND else 1)
        if size > 0.85 * MAX_BYTES:  # The rest is for the inputs and outputs.
            raise UnmaskError(
                f"hidden={self.hidden} takes {size >> 20} MB, too much for a model file of "
                f"{MAX_BYTES >> 20}; choose fewer or smaller layers"
            )
        if self.thresholds not in THRESHOLDS:
            raise UnmaskError(f"thresholds={self.thresholds!r} must be balanced or fixed")
        is_balanced = self.thresholds == "balanced" and self.criterion_db is None
        if self.classes not in ((2, 4) if is_balanced else (2,)):
            raise UnmaskError(f"classes={self.classes} must be 2, or 4 with balanced thresholds")


def thresholds_for(snr_db: Array, classes: int, kind: str) -> Array:
    """(bands, classes - 1), from the training set's local SNRs."""
    return FIXED_THRESHOLDS_DB if kind == "fixed" else balanced_thresholds(snr_db, classes)


def labels_for(training_db: Array, validation_db: Array, thresholds_db: Array) -> Labels:
    training, validation = (snr_classes(one, thresholds_db) for one in (training_db, validation_db))
    check_classes(training, thresholds_db)
    return Labels(training, validation, thresholds_db.shape[1] + 1)


def train(
    speech: Source, noise: Source, settings: Settings, seed: int, progress: Progress
) -> Model:
    sets, record = load_material(speech, noise, settings, seed)
    (inputs, snr_db), (held_out, held_out_db) = (
        examples(progress(one.mixtures(seed), "Features", len(one.sentences)), settings.features)
        for one in sets
    )
    thresholds_db = (
        thresholds_for(snr_db, settings.classes, settings.thresholds)
        if settings.criterion_db is None
        else np.full((BANDS, 1), settings.criterion_db)
    )
    order = np.random.default_rng(seed).permutation(snr_db.shape[1])
    labels = labels_for(snr_db[:, order], held_out_db, thresholds_db)
    standardise = Standardiser.of(inputs)
    inputs = standardise(inputs.take(order, axis=-1))
    with one_thread():
        layers = Trainer(inputs, standardise(held_out), settings.schedule, seed).fit(labels)
    bank = MelBank(settings.rate_hz)
    return Model(
        LinearAms(bank),
        Dbn(settings.features, standardise, layers),
        MelSynthesis(bank),
        criterion_db=tuple(thresholds_db[:, settings.classes // 2 - 1].tolist()),
        training=record,
    )
