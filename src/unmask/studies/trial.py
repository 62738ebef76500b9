"""Scoring any number of models, masks or signals on one mixture."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_mono
from unmask.core.defaults import TEST_RATE_HZ
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.types import Array, Row
from unmask.corpus.mixing import Mixture, mix
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.masks.ideal import ideal_binary_mask
from unmask.metrics.alignment import TOLERATED_LAG_MS, find_lag
from unmask.metrics.classification import HitFa, hit_fa
from unmask.metrics.intelligibility import StoiReference
from unmask.metrics.measures import Measure, Reference, column_of
from unmask.models.arrays import apply_mask, enhance_with_mask
from unmask.models.model import Model
from unmask.stages import Synthesis, TimeFrequency

Function = Callable[[Array, int], ArrayLike]
"""Takes noisy audio, (samples,), and its rate, and gives audio of that shape and rate."""
Criterion = float | tuple[float, ...]
NO_LABELS = HitFa(nan, nan, nan)
# Sets this stream of random numbers apart from the one that orders the talkers.
_MIXING_STREAM = 1


def label_scores(ideal: TimeFrequency | Array, mask: TimeFrequency | Array) -> dict[str, float]:
    """`hit`, `fa` and `hit_fa`, which are NaN where the ideal mask has only one class."""
    is_defined = np.any(ideal) and not np.all(ideal)
    return (hit_fa(ideal, mask) if is_defined else NO_LABELS)._asdict()


class Trial:
    """A mixture whose clean speech and unprocessed scores are worked out once.

    Waveform scores leave out the margins; HIT and FA count them. An undefined score is NaN.
    `added` are measures besides STOI, ESTOI and SI-SDR, and `tell` takes the notes.
    """

    def __init__(
        self, mixture: Mixture, added: Mapping[str, Measure] | None = None, tell: Tell = warn
    ) -> None:
        self.mixture, self._noisy, self._tell = mixture, mixture.noisy, tell
        self._reference = Reference(mixture.speech[mixture.extent], mixture.rate_hz, added or {})
        self._unprocessed = self._reference.measure(self._noisy[mixture.extent], tell)
        self._ideal_masks: list[tuple[tuple[Synthesis, Criterion], TimeFrequency]] = []

    def ideal_mask(self, synthesis: Synthesis, criterion_db: Criterion) -> TimeFrequency:
        """The ideal binary mask on these units, worked out once."""
        for key, mask in self._ideal_masks:
            if key == (synthesis, criterion_db):
                return mask
        stems = self.mixture.speech, self.mixture.noise
        mask = ideal_binary_mask(*stems, self.mixture.rate_hz, synthesis, criterion_db)
        self._ideal_masks.append(((synthesis, criterion_db), mask))
        return mask

    def labels(self, model: Model) -> Array:
        """The model's ideal mask, without the bands above what the mixture's rate can hold."""
        return self._in_band(self.ideal_mask(model.synthesis, model.criterion_db))

    def score_model(self, model: Model) -> dict[str, float]:
        """What `score_audio` gives for the model's output, with `hit`, `fa` and `hit_fa`."""
        cleaned, mask = enhance_with_mask(self._noisy, self.mixture.rate_hz, model)
        return self.score_audio(cleaned) | label_scores(self.labels(model), self._in_band(mask))

    def score_function(self, function: Function, name: str = "the function") -> dict[str, float]:
        """What `score_audio` gives for the function's output, less any delay that it has.

        The delay, and any difference in length, must lie within the mixture's margins.
        """
        noisy, rate_hz, margin = self._noisy, self.mixture.rate_hz, self.mixture.margin
        returned = function(noisy.copy(), rate_hz)
        if isinstance(returned, tuple):
            raise UnmaskError(f"the output of {name} must be an array of samples, not a tuple")
        output = as_mono(returned, f"the output of {name}")
        if abs(len(output) - len(noisy)) > margin:
            raise UnmaskError(
                f"{name} gave {len(output)} samples for {len(noisy)}; "
                f"it must return audio of the same length and rate, {rate_hz} Hz"
            )
        lag = find_lag(noisy, output, rate_hz) or 0
        lag_ms = 1000 * lag / rate_hz
        if abs(lag) > margin and abs(lag_ms) > TOLERATED_LAG_MS:
            raise UnmaskError(f"{name} delays the sound by {lag_ms:.0f} ms; remove that delay")
        if abs(lag_ms) > TOLERATED_LAG_MS:
            self._tell(f"{name} delays the sound by {lag_ms:.0f} ms, which was removed")
        else:
            lag = 0
        return self.score_audio(np.pad(output, 2 * margin)[2 * margin + lag :][: len(noisy)])

    def score_mask(
        self, mask: TimeFrequency | Array, synthesis: Synthesis, floor: float
    ) -> dict[str, float]:
        """What `score_audio` gives for the mixture weighted by a mask, such as an ideal one."""
        rate_hz = self.mixture.rate_hz
        return self.score_audio(apply_mask(self._noisy, rate_hz, mask, synthesis, floor))

    def score_audio(self, processed: Array) -> dict[str, float]:
        """Each measure before and after, and its gain. `processed` has the margins."""
        scores = {}
        inner = as_mono(processed, "processed")[self.mixture.extent]
        for name, after in self._reference.measure(inner, self._tell).items():
            before = self._unprocessed[name]
            for stage, value in ("noisy", before), ("enhanced", after), ("gain", after - before):
                scores[column_of(name, stage)] = value
        return scores

    def _in_band(self, mask: TimeFrequency) -> Array:
        return mask.values[mask.centres_hz <= self.mixture.rate_hz / 2]


def trials(
    sentences: Iterable[Sentence], noise: Noise, snrs_db: Sequence[float], seed: int
) -> Iterator[tuple[Row, Trial]]:
    """Each sentence at each SNR, with the columns that label it."""
    for index, sentence in enumerate(sentences):
        for labels, mixture in mixtures_of(sentence, index, noise, snrs_db, seed):
            yield labels, Trial(mixture)


def scorable(sentences: Iterable[Sentence], notes: list[str]) -> Iterator[Sentence]:
    """The sentences with enough speech for STOI. The others are named in `notes`."""
    for sentence in sentences:
        try:
            StoiReference(sentence.samples, TEST_RATE_HZ)
        except UnmaskError as error:
            notes.append(f"left out {sentence.name}: {error}")
        else:
            yield sentence


def mixtures_of(
    sentence: Sentence, index: int, noise: Noise, snrs_db: Sequence[float], seed: int
) -> Iterator[tuple[Row, Mixture]]:
    """A sentence meets the same stretch of noise at every SNR, whichever others are asked for."""
    labels = {"sentence": sentence.name, "talker": sentence.talker, "noise": noise.name}
    for snr_db in snrs_db:
        rng = np.random.default_rng([seed, _MIXING_STREAM, index])
        mixture = mix(sentence.samples, noise, noise.rate_hz, snr_db, seed=rng)
        yield labels | {"snr_db": mixture.snr_db}, mixture
