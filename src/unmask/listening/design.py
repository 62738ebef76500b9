"""From speech, noise and models to the plan of a fair experiment."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from unmask.audio.arrays import check_rate
from unmask.audio.reading import AudioFile, find_audio
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.corpus.mixing import check_mixing
from unmask.corpus.speech import Utterance, find_speech
from unmask.listening.making.selection import Selection
from unmask.listening.plan import UNPROCESSED, Item, Masker, Plan
from unmask.listening.transcripts import find_transcripts
from unmask.listening.treatments import label, name_treatments
from unmask.models.model import Model
from unmask.models.record import (
    has_heard_whole,
    noise_fingerprints,
    noise_records,
    unheard_speech,
)

USUAL_SENTENCES = 120
MAX_STIMULI = 200_000
MAX_CONDITIONS = 1_000


@dataclass(frozen=True)
class Design:
    """The experimenter's choices.

    A treatment is "unprocessed", "ideal", "ideal-ratio", a shipped model's name or a model file.
    `sentences` is by default as many as there are, up to 120; `practice` ones come on top.
    `rate_hz` is by default the lowest among the speech and noise.
    """

    snrs_db: Sequence[float] = (-12, -8, -4, 0, 4)
    treatments: Sequence[PathLike] = (UNPROCESSED, "logmmse", "general", "ideal")
    sentences: int | None = None
    practice: int = 4
    max_words: int = 20
    rate_hz: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for snr_db in self.snrs_db:
            check_mixing(snr_db)
        if not (len(self.snrs_db) and self.treatments):
            raise UnmaskError("a test needs at least one SNR and one treatment")
        if self.practice < 0 or (self.sentences is not None and self.sentences < 1):
            raise UnmaskError("give at least one sentence, and zero or more for practice")


def make_plan(
    speech: Path, noises: Sequence[Path], transcripts: Path | None, design: Design
) -> tuple[Plan, dict[str, Model]]:
    treatments, models = name_treatments(design.treatments)
    maskers = _maskers(noises)
    snrs_db = sorted(set(map(float, design.snrs_db)))
    conditions = len(maskers) * len(snrs_db) * len(treatments)
    stimuli = conditions * (design.sentences or USUAL_SENTENCES)
    if conditions > MAX_CONDITIONS or stimuli > MAX_STIMULI:
        raise UnmaskError(
            f"{conditions:,} conditions give {stimuli:,} stimuli; the limits are "
            f"{MAX_CONDITIONS:,} and {MAX_STIMULI:,}. Ask for fewer"
        )
    notes: list[str] = []
    utterances = find_speech(speech)
    folder = Path(os.path.commonpath([utterance.path.parent for utterance in utterances]))
    texts = find_transcripts([utterance.path for utterance in utterances], transcripts)
    if transcripts and not texts:
        raise UnmaskError(f"{transcripts} has no words for these recordings; fill them in")
    if not texts:
        notes.append(
            "there are no transcripts, so long recordings are cut at pauses. To score answers, "
            "type the words of each file in the set's transcribe/ into its transcripts.csv"
        )
    utterances = _unheard(utterances, maskers, models, notes)
    rate_hz = _rate_hz(design, utterances, noises, notes)
    selection = Selection(folder, texts, rate_hz, design.max_words)
    practice, sentences = _choose(selection, utterances, design)
    notes += selection.notes()
    if len(sentences) < conditions:
        notes.append(
            f"{len(sentences)} sentences cannot cover {conditions} conditions, so each listener "
            "hears only some; add speech, or ask for fewer conditions"
        )
    plan = Plan(
        str(folder), maskers, snrs_db, treatments, rate_hz, design.seed, notes, practice, sentences
    )
    return plan, models


def _maskers(noises: Sequence[Path]) -> list[Masker]:
    paths = list(dict.fromkeys(Path(os.path.abspath(noise)) for noise in noises))  # noqa: PTH100
    if not paths:
        raise UnmaskError("a test needs at least one noise")
    names = [label(path.name if path.is_dir() else path.stem) for path in paths]
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name}-{n}" for n, name in enumerate(names, 1)]
    return [
        Masker(name, str(path), noise_fingerprints(path))
        for name, path in zip(names, paths, strict=True)
    ]


def _unheard(
    utterances: list[Utterance],
    maskers: Sequence[Masker],
    models: Mapping[str, Model],
    notes: list[str],
) -> list[Utterance]:
    """Leave out the talkers that any model was trained on, and account for its noise."""
    for name, model in models.items():
        try:
            utterances, said = unheard_speech(utterances, model.training.get("speech", {}))
            said += _noise_notes(maskers, model.training)
        except UnmaskError as error:
            raise UnmaskError(f"{name}: {error}, or leave this treatment out") from error
        notes += [f"{name}: {note}" for note in said]
    return utterances


def _noise_notes(maskers: Sequence[Masker], training: Mapping[str, Any]) -> list[str]:
    """Refuse noise whose second half the model has heard, and name what is near to that."""
    for masker in maskers:
        if has_heard_whole(training, masker.fingerprints):
            raise UnmaskError(
                f"the model was trained on all of the noise {masker.name}, so scores would "
                "flatter it. Give another noise"
            )
    notes = []
    for record in noise_records(training):
        heard = set(record.get("recordings", ()))
        if record.get("part") == "first half":
            notes += [
                f"it was trained on the first half of {masker.name} and is tested on the second, "
                "so the scores hold for a noise that it knows"
                for masker in maskers
                if heard & set(masker.fingerprints) or Path(masker.path).stem == record.get("name")
            ]
        elif not heard:
            notes.append(
                f"it was trained on all of a noise named {record.get('name')!r}, and does not list "
                "the recordings. If yours are among them, the scores flatter the model"
            )
    return notes


def _rate_hz(
    design: Design, utterances: Iterable[Utterance], noises: Iterable[Path], notes: list[str]
) -> int:
    """The lowest rate, since speech above the noise's band would be heard unmasked."""
    if design.rate_hz is not None:
        return check_rate(design.rate_hz)
    files = [*(one.path for one in utterances), *(f for one in noises for f in find_audio(one))]
    rates_hz = {AudioFile(file).rate_hz for file in files}
    if len(rates_hz) > 1:
        notes.append(f"the recordings' rates differ, so the set has the lowest, {min(rates_hz)} Hz")
    return min(rates_hz)


def _choose(
    selection: Selection, utterances: Sequence[Utterance], design: Design
) -> tuple[list[Item], list[Item]]:
    wanted = design.practice + (design.sentences or USUAL_SENTENCES)
    items = list(islice(selection.items(utterances, design.seed), wanted))
    if len(items) < design.practice + (design.sentences or 1):
        raise UnmaskError(
            "; ".join(
                [
                    f"the speech gives {len(items)} sentence(s), too few for {design.practice} "
                    f"practice and {design.sentences or 'any'} test sentences",
                    *selection.notes(),
                    "add speech, or lower --sentences or --practice",
                ]
            )
        )
    # Neighbours get different conditions in a list, so no talker is tied to a treatment.
    tested = sorted(items[design.practice :], key=lambda item: item.talker)
    return (
        [replace(item, name=f"p{n}") for n, item in enumerate(items[: design.practice], 1)],
        [replace(item, name=f"s{n:03d}") for n, item in enumerate(tested, 1)],
    )
