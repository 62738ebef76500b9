"""The fine-grained SNR estimator, trained as the paper on SNR separability suggests.

Samples are cleaned of digital silence and outliers, and drawn equally from each SNR interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress, silent
from unmask.core.types import Array
from unmask.corpus.sources import Source
from unmask.estimators.snr_network import CLASSES, EDGES_DB, SnrNetwork
from unmask.features.linear_ams import LinearAms
from unmask.filterbanks.mel import MelBank
from unmask.filterbanks.mel_synthesis import MelSynthesis
from unmask.learning.layers import Adam, one_thread
from unmask.models.model import Model
from unmask.training.snr_data import Material, Mixing, examples, load_material

BATCH = 128
RATE = 2e-3
MAX_MIXTURES = 100_000
POOL_SENTENCES = 48  # Mixed afresh and shuffled together; this bounds the memory.
PASSES = 3  # Over each pool, which takes longer to make than to learn from.
DRAWN_SHARE = 0.4
MOST_REPEATS = 8  # An interval with next to no samples cannot be made equal by repeating them.
FENCE = 1.5


@dataclass(frozen=True)
class Settings(Mixing):
    mixtures: Annotated[int, "Mixtures to learn from: each sentence returns in other noise."] = 1440
    equal_counts: Annotated[bool, "Draw equally from each SNR interval."] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.mixtures <= MAX_MIXTURES:
            raise UnmaskError(f"mixtures={self.mixtures} must be from 1 to {MAX_MIXTURES:,}")


def train(
    speech: Source, noise: Source, settings: Settings, seed: int, progress: Progress
) -> Model:
    (training, validation), record = load_material(speech, noise, settings, seed)
    model = fit(training, settings, seed, progress)
    assert isinstance(model.estimator, SnrNetwork)
    inputs, snr_db = examples(validation.mixtures(seed), "context")
    errors_db = model.estimator.snr_db(inputs) - np.clip(snr_db, EDGES_DB[0], EDGES_DB[-1])
    return replace(model, training=record | {"validation_mae_db": float(abs(errors_db).mean())})


def fit(material: Material, settings: Settings, seed: int, progress: Progress = silent) -> Model:
    rng = np.random.default_rng(seed)
    count = ceil(settings.mixtures / POOL_SENTENCES)
    pools = progress(_pools(material, count, seed, rng), "Training", count)
    with one_thread():
        for index, (inputs, snr_db) in enumerate(pools):
            classes = np.searchsorted(EDGES_DB, snr_db)
            is_clean = ~outliers(snr_db)
            if not index:
                draws = draws_per_unit(classes[is_clean], settings.equal_counts)
                network = SnrNetwork.untrained(inputs, -np.log(draws)[:, None], rng)
                adam = Adam(network.parameters)
            standard, expected = network.standardise(inputs), draws[classes] * is_clean
            starts = np.tile(range(0, inputs.shape[-1], BATCH), PASSES)
            for step, start in enumerate(starts):
                frames = slice(start, start + BATCH)
                # Rounding at random draws each unit as often as it should be on average.
                counts = expected[:, frames]
                counts = np.floor(counts + rng.random(counts.shape, np.float32))
                gradients = network.gradients(standard[..., frames], classes[:, frames], counts)
                done = (index + step / len(starts)) / count
                adam.step(gradients, RATE * min(0.1 + 30 * done, 1 - done))
    bank = MelBank(settings.rate_hz)
    return Model(LinearAms(bank), network, MelSynthesis(bank), criterion_db=0.0)


def outliers(snr_db: Array) -> Array:
    """The units of (bands, frames) that lie outside Tukey's fences for their band."""
    low, high = np.quantile(snr_db, (0.25, 0.75), axis=1, keepdims=True)
    return (snr_db < low - FENCE * (high - low)) | (snr_db > high + FENCE * (high - low))


def draws_per_unit(classes: Array, equal_counts: bool) -> Array:
    """How often to draw a unit of each interval, so that all intervals give equally many."""
    shares = np.bincount(classes, minlength=CLASSES) / len(classes)
    weights = 1 / np.maximum(CLASSES * shares, 1e-9) if equal_counts else np.ones(CLASSES)
    return np.minimum(DRAWN_SHARE * weights, MOST_REPEATS).astype(np.float32)


def _pools(
    material: Material, count: int, seed: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    order = np.resize(rng.permutation(len(material.sentences)), (count, POOL_SENTENCES))
    for turn, chosen in enumerate(order):
        pool = replace(material, sentences=tuple(material.sentences[index] for index in chosen))
        inputs, snr_db = examples(pool.mixtures(seed, turn), "context")
        shuffled = rng.permutation(snr_db.shape[1])
        yield inputs.take(shuffled, axis=-1), snr_db.take(shuffled, axis=-1)
