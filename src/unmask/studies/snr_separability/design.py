"""The study's settings, and the data that all its conditions share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from unmask.analysis.tsne import SAMPLES, check_samples
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.estimators.dbn import Labels, Schedule
from unmask.filterbanks.mel import BANDS
from unmask.learning.layers import Standardiser
from unmask.masks.local_snr import is_sounding
from unmask.training.dbn import labels_for
from unmask.training.snr_data import Material, Mixing, examples, inputs_of, true_snr_db

FEATURES = ("linear", "linear+deltas", "log")
CLASSIFIERS = ("dbn", "mlp", "logistic", "knn", "gmm", "shuffled")
TASKS = ((2, "balanced"), (4, "balanced"), (2, "fixed"))
CHECK_BANDS = [0, 6, 12, 18, 24]
"""Where the dearer experiments run, counted from 0."""
TEST_FRAMES = 16  # From each test mixture, about 0.25 s apart, so no two overlap.
VALIDATION_FRAMES = 3072

Task = tuple[int, str]


@dataclass(frozen=True)
class Settings(Mixing):
    """`frames` is how many each band's classifiers learn from. `map_bands` count from 1."""

    rate_hz: int = 12000
    frames: int = 16384
    schedule: Schedule = Schedule()  # noqa: RUF009 (it is frozen)
    larger: Schedule = Schedule((200, 200), rbm_epochs=1, epochs=4, rate=0.01)  # noqa: RUF009
    mixtures: int = 1440
    map_bands: tuple[int, ...] = (1,)
    map_samples: int = SAMPLES

    def __post_init__(self) -> None:
        super().__post_init__()
        check_samples(self.map_samples)
        if not self.map_bands or not all(band in range(1, BANDS + 1) for band in self.map_bands):
            raise UnmaskError(f"the bands to map are {self.map_bands}; give numbers from 1 to 25")
        if self.frames < 256:
            raise UnmaskError(f"frames={self.frames} are too few to learn from; give 256 or more")


QUICK = {"sentences": 60, "frames": 4096, "mixtures": 192, "map_samples": 1000}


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

    def test_examples(self, measure: Callable[[Mixture], Array]) -> tuple[Array, Array]:
        """A measure of the test frames, (bands, ..., frames), and their true SNRs."""
        values, truths = [], []
        for mixture in self.test_mixtures():
            snr_db = true_snr_db(mixture)
            frames = spaced_frames(snr_db)
            values.append(measure(mixture)[..., frames])
            truths.append(snr_db[:, frames])
        return np.concatenate(values, axis=-1), np.concatenate(truths, axis=-1)


def spaced_frames(snr_db: Array) -> Array:
    sounding = np.flatnonzero(is_sounding(snr_db))
    return sounding[((np.arange(TEST_FRAMES) + 0.5) / TEST_FRAMES * len(sounding)).astype(int)]


class Samples:
    """One kind of features for the three sets, standardised by the training set, with their SNRs.

    The frames drawn depend on the seed alone, so every kind of features gets the same ones.
    """

    def __init__(self, data: Data, kind: str, frames: int | None, bands: list[int] | slice) -> None:
        self._data, self._bands = data, bands
        rng = np.random.default_rng(data.seed)

        def drawn(material: Material, count: int | None) -> tuple[Array, Array]:
            inputs, snr_db = examples(material.mixtures(data.seed), kind)
            order = rng.permutation(snr_db.shape[1])[:count]
            return inputs[bands].take(order, axis=-1), snr_db[bands][:, order]

        training, self._training_db = drawn(data.training, frames)
        validation, self._validation_db = drawn(data.validation, VALIDATION_FRAMES)
        test, test_db = data.test_examples(partial(inputs_of, kind=kind))
        self.test_db = test_db[bands]
        standardise = Standardiser.of(training)
        self.training, self.validation = standardise(training), standardise(validation)
        self.test = standardise(test[bands])

    def thresholds_db(self, task: Task) -> Array:
        return self._data.thresholds_db[task][self._bands]

    def labels(self, task: Task) -> Labels:
        return labels_for(self._training_db, self._validation_db, self.thresholds_db(task))
