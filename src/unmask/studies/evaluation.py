"""Scoring a model on talkers and noise that it has not heard, after May and Dau (2015)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import isnan, nan
from pathlib import Path
from statistics import fmean

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, check_output
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.corpus.mixing import mix
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.speech import Sentence, all_sentences, find_speech
from unmask.metrics.intelligibility import StoiReference
from unmask.metrics.summary import Interval, mean_interval
from unmask.models.file import ModelSource, load_model
from unmask.models.record import has_heard_whole, noise_fingerprints, unheard_speech
from unmask.studies.trial import Trial

RATE_HZ = 16_000
SENTENCES = 60
SNRS_DB = (-5.0, 0.0, 5.0)
RESULTS_FILE, SUMMARY_FILE = "results.csv", "summary.csv"
_LABELS = ("sentence", "talker", "noise", "snr_db")
# Sets this stream of random numbers apart from the one that orders the talkers.
_MIXING_STREAM = 1


@dataclass(frozen=True)
class Evaluation:
    """`rows` has one mapping for each sentence and SNR. `notes` says what was left out, and why."""

    rows: list[Row]
    notes: tuple[str, ...] = ()

    def interval(self, measure: str, snr_db: float | None = None) -> Interval:
        """The mean of a column and its 95 % interval over sentences, at one SNR or over all."""
        means = self._sentence_means(measure, snr_db)
        return mean_interval(means) if means else Interval(nan, nan, nan)

    def summary(self) -> list[Row]:
        """One mapping for each measure at each SNR, and at "all" SNRs."""
        return [
            {
                "noise": self.rows[0]["noise"],
                "snr_db": "all" if snr_db is None else snr_db,
                "measure": measure,
                **self.interval(measure, snr_db)._asdict(),
                "sentences": len(self._sentence_means(measure, snr_db)),
            }
            for snr_db in [*self.snrs_db, None]
            for measure in self.rows[0]
            if measure not in _LABELS
        ]

    @property
    def snrs_db(self) -> list[float]:
        return sorted({row["snr_db"] for row in self.rows})

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write results.csv and summary.csv."""
        check_folder(folder, overwrite=overwrite)
        write_csv(Path(folder, RESULTS_FILE), self.rows)
        write_csv(Path(folder, SUMMARY_FILE), self.summary())

    def _sentence_means(self, measure: str, snr_db: float | None) -> list[float]:
        # One sentence at several SNRs is one observation, not several.
        values = defaultdict(list)
        for row in self.rows:
            if snr_db in (None, row["snr_db"]) and not isnan(row[measure]):
                values[row["sentence"]].append(row[measure])
        return [fmean(group) for group in values.values()]


def check_folder(folder: PathLike, *, overwrite: bool, inputs: Sequence[PathLike] = ()) -> None:
    """Refuse a place where `Evaluation.save` could not or must not write."""
    for name in RESULTS_FILE, SUMMARY_FILE:
        check_output(Path(folder, name), overwrite=overwrite, inputs=inputs)


def evaluate(
    model: ModelSource,
    speech: PathLike,
    noise: PathLike,
    *,
    sentences: int = SENTENCES,
    snrs_db: Iterable[float] = SNRS_DB,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score a model on up to `sentences` sentences, each mixed at every SNR.

    `speech` is a folder or a list of files; talkers that the model was trained on are left out.
    `noise` is a file or a folder, and only the second half of each recording is used.
    """
    snrs_db = list(dict.fromkeys(map(float, snrs_db)))
    if sentences < 1 or not snrs_db:
        raise UnmaskError(
            f"{sentences} sentence(s) at {len(snrs_db)} SNR(s) leave nothing to score; "
            "ask for at least one of each"
        )
    model = load_model(model)
    unheard, notes = unheard_speech(find_speech(Path(speech)), model.training.get("speech", {}))
    test_noise = load_noise(Path(noise), RATE_HZ).second_half()
    if has_heard_whole(model.training, noise_fingerprints(noise)):
        notes.append(
            f"the model was trained on both halves of recordings in the noise {test_noise.name}, "
            "so these scores flatter it. Give another noise for a fair test"
        )
    drawn = list(islice(scorable(all_sentences(unheard, RATE_HZ, seed), notes), sentences))
    if not drawn:
        raise UnmaskError(f"{speech} holds no sentence that is long enough to score; add speech")
    if len(drawn) < sentences:
        notes.append(f"the speech gives only {len(drawn)} of the {sentences} sentences asked for")
    mixed = trials(drawn, test_noise, snrs_db, seed)
    rows = [
        labels | trial.score_model(model)
        for labels, trial in progress(mixed, "Evaluating", len(drawn) * len(snrs_db))
    ]
    for column, name in ("hit_fa", "HIT-FA"), ("si_sdr_gain_db", "SI-SDR"):
        if count := sum(isnan(row[column]) for row in rows):
            notes.append(f"{name} is undefined for {count} mixture(s), which its means leave out")
    return Evaluation(rows, tuple(notes))


def trials(
    sentences: Iterable[Sentence], noise: Noise, snrs_db: Sequence[float], seed: int
) -> Iterator[tuple[Row, Trial]]:
    """Each sentence at each SNR, with the columns that label it.

    A sentence meets the same stretch of noise at every SNR, whichever others are asked for.
    """
    for index, sentence in enumerate(sentences):
        for snr_db in snrs_db:
            rng = np.random.default_rng([seed, _MIXING_STREAM, index])
            mixture = mix(sentence.samples, noise, noise.rate_hz, snr_db, seed=rng)
            labels = sentence.name, sentence.talker, noise.name, mixture.snr_db
            yield dict(zip(_LABELS, labels, strict=True)), Trial(mixture)


def scorable(sentences: Iterable[Sentence], notes: list[str]) -> Iterator[Sentence]:
    """The sentences with enough speech for STOI. The others are named in `notes`."""
    for sentence in sentences:
        try:
            StoiReference(sentence.samples, RATE_HZ)
        except UnmaskError as error:
            notes.append(f"left out {sentence.name}: {error}")
        else:
            yield sentence
