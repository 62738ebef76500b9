"""The study's settings, and the data that all its conditions share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from unmask.analysis.tsne import check_samples
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.estimators.dbn import ALL_BANDS, PER_BAND, SCHEDULES, Labels, Schedule
from unmask.filterbanks.mel import BANDS
from unmask.learning.layers import Standardiser
from unmask.masks.local_snr import is_sounding, snr_classes
from unmask.studies import options
from unmask.training import local_snr
from unmask.training.dbn import labels_for
from unmask.training.snr_data import Material, Mixing, examples, inputs_of, true_snr_db

FEATURES = ("linear", "linear+deltas", "log")
CLASSIFIERS = ("dbn", "dbn-all-bands", "mlp", "logistic", "knn", "gmm", "shuffled")
TASKS = ((2, "balanced"), (4, "balanced"), (2, "fixed"))
TEST_FRAMES = 16  # From each test mixture, about 0.25 s apart, so no two overlap.
VALIDATION_FRAMES = 3072

Task = tuple[int, str]


@dataclass(frozen=True)
class Settings(Mixing):
    """`frames` is how many each band's classifiers learn from. `map_bands` count from 1."""

    sentences: int = options.SENTENCES
    rate_hz: int = options.RATE_HZ
    frames: int = 16384
    schedule: Schedule = SCHEDULES[PER_BAND]
    all_bands: Schedule = SCHEDULES[ALL_BANDS]
    larger: Schedule = Schedule((200, 200), rbm_epochs=1, epochs=4, rate=0.01)  # noqa: RUF009
    mixtures: int = local_snr.Settings.mixtures
    map_bands: tuple[int, ...] = options.MAP_BANDS
    map_samples: int = options.MAP_SAMPLES

    def __post_init__(self) -> None:
        object.__setattr__(self, "snrs_db", tuple(dict.fromkeys(map(float, self.snrs_db))))
        object.__setattr__(self, "map_bands", tuple(dict.fromkeys(self.map_bands)))
        super().__post_init__()
        check_samples(self.map_samples)
        if not self.map_bands or not all(band in range(1, BANDS + 1) for band in self.map_bands):
            raise UnmaskError(f"the bands to map are {self.map_bands}; give numbers from 1 to 25")
        if self.frames < 256:
            raise UnmaskError(f"frames={self.frames} are too few to learn from; give 256 or more")


@dataclass(frozen=True, eq=False)
class Data:
    """The three sets, and each task's thresholds, (bands, classes - 1), from the first."""

    training: Material
    validation: Material
    test: Material
    thresholds_db: dict[Task, Array]
    seed: int

    def test_mixtures(self) -> Iterator[Mixture]:
        """Every test sentence at the first SNR, then every one at the next."""
        for turn, snr_db in enumerate(self.test.snrs_db):
            at_one = Material(self.test.sentences, self.test.noise, (snr_db,))
            yield from at_one.mixtures(self.seed, turn)

    def by_sentence(self, values: Array) -> Array:
        """Values for the test frames, as (..., SNRs, sentences, frames)."""
        return values.reshape(*values.shape[:-1], len(self.test.snrs_db), -1, TEST_FRAMES)

    def balanced_accuracy(self, truth: Array, predicted: Array) -> Array:
        """From the classes of the test frames, (bands, frames), to (bands, sentences)."""
        by_sentence = (np.moveaxis(self.by_sentence(one), 1, 2) for one in (truth, predicted))
        return np.array([sentence_shares(*band) for band in zip(*by_sentence, strict=True)])

    def test_examples(self, measure: Callable[[Mixture], Array]) -> tuple[Array, Array]:
        """A measure of the test frames, (bands, ..., frames), and their true SNRs."""
        values, truths = [], []
        for mixture in self.test_mixtures():
            snr_db = true_snr_db(mixture)
            frames = spaced_frames(snr_db)
            values.append(measure(mixture)[..., frames])
            truths.append(snr_db[:, frames])
        return np.concatenate(values, axis=-1), np.concatenate(truths, axis=-1)


def sentence_shares(truth: Array, predicted: Array) -> Array:
    """Balanced accuracy for each sentence, from classes shaped (sentences, SNRs, frames).

    A sentence may lack a class, and so have no score of its own. These are the pooled score plus
    each sentence's influence on it (the delta method), so their mean and its interval are right.
    """
    recalls = []
    for label in np.unique(truth):
        members = truth == label
        counts, right = (one.sum(axis=(1, 2)) for one in (members, members & (predicted == label)))
        recall = right.sum() / counts.sum()
        recalls.append(recall + (right - recall * counts) / counts.mean())
    return np.mean(recalls, axis=0)


def spaced_frames(snr_db: Array) -> Array:
    sounding = np.flatnonzero(is_sounding(snr_db))
    return sounding[((np.arange(TEST_FRAMES) + 0.5) / TEST_FRAMES * len(sounding)).astype(int)]


class Samples:
    """One kind of features for the three sets, standardised by the training set, with their SNRs.

    The frames drawn depend on the seed alone, so every kind of features gets the same ones.
    """

    def __init__(self, data: Data, kind: str, frames: int | None) -> None:
        self._thresholds_db = data.thresholds_db
        rng = np.random.default_rng(data.seed)

        def drawn(material: Material, count: int | None) -> tuple[Array, Array]:
            inputs, snr_db = examples(material.mixtures(data.seed), kind)
            order = rng.permutation(snr_db.shape[1])[:count]
            return inputs.take(order, axis=-1), snr_db[:, order]

        training, self._training_db = drawn(data.training, frames)
        validation, self._validation_db = drawn(data.validation, VALIDATION_FRAMES)
        test, self.test_db = data.test_examples(partial(inputs_of, kind=kind))
        self.sets = tuple(map(Standardiser.of(training), (training, validation, test)))
        self.training, self.validation, self.test = self.sets

    def labels(self, task: Task) -> Labels:
        return labels_for(self._training_db, self._validation_db, self._thresholds_db[task])

    def truth(self, task: Task) -> Array:
        """The classes of the test frames."""
        return snr_classes(self.test_db, self._thresholds_db[task])
