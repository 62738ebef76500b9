"""From speech, noise and models to the plan of a fair experiment."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from unmask.audio.arrays import check_rate
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.corpus.noise import load_noise
from unmask.corpus.sources import Source, find_speech, name_of, separate
from unmask.corpus.utterance import Utterance, readable
from unmask.listening.design import TRACK_SENTENCES, USUAL_SENTENCES, Design
from unmask.listening.making.mixtures import Mixer
from unmask.listening.making.recipes import Steps, label, models_of
from unmask.listening.making.selection import Selection
from unmask.listening.plan import Item, Masker, Plan
from unmask.listening.transcripts import find_transcripts
from unmask.models.model import Model
from unmask.models.record import (
    has_heard_whole,
    noise_fingerprints,
    noise_records,
    unheard_speech,
)

MAX_STIMULI = 200_000
MAX_CONDITIONS = 1_000

Transcripts = PathLike | Sequence[str] | None


def make_plan(
    speech: Source,
    noises: Source,
    transcripts: Transcripts,
    design: Design,
    treatments: Mapping[str, Steps],
) -> Mixer:
    """The plan, with the recordings that it needs."""
    sources = _distinct(noises)
    maskers, snrs_db = _maskers(sources), design.tested_snrs_db
    tracks = len(maskers) * len(treatments)
    wanted = design.sentences or (TRACK_SENTENCES * tracks if design.adaptive else USUAL_SENTENCES)
    _check_size(tracks * len(snrs_db), wanted + design.practice)
    notes: list[str] = []
    utterances = find_speech(speech)
    folders = [one.path.parent for one in utterances if one.audio is None]
    folder = Path(os.path.commonpath(folders) if folders else "")
    texts = _texts(utterances, transcripts, design, notes)
    utterances = _unheard(readable(utterances, notes.append), maskers, models_of(treatments), notes)
    rate_hz = _rate_hz(design, utterances, sources, notes)
    loaded = {
        masker.name: load_noise(source, rate_hz, notes.append)
        for masker, source in zip(maskers, sources, strict=True)
    }
    for noise in loaded.values():
        utterances = noise.without_its_talkers(utterances, notes.append)
    selection = Selection(folder, texts, rate_hz, design.max_words, notes.append)
    practice, sentences = _choose(selection, utterances, design, wanted, notes)
    plan = Plan(
        *(str(folder), maskers, snrs_db, list(treatments), rate_hz, int(design.seed), notes),
        *(practice, sentences),
        fixed_level=design.fixed_level,
        recipes={name: steps.recipe for name, steps in treatments.items()},
    )
    if design.adaptive:
        plan = replace(plan, start_snr_db=plan.nearest_snr_db(design.start_snr_db))
    _check_coverage(plan)
    recordings = {item.file: selection.recordings[item.file] for item in practice + sentences}
    return Mixer(plan, recordings, loaded)


def _check_size(conditions: int, sentences: int) -> None:
    if conditions > MAX_CONDITIONS or conditions * sentences > MAX_STIMULI:
        raise UnmaskError(
            f"{conditions:,} conditions give {conditions * sentences:,} stimuli; the limits are "
            f"{MAX_CONDITIONS:,} and {MAX_STIMULI:,}. Ask for fewer"
        )


def _check_coverage(plan: Plan) -> None:
    sentences, conditions = len(plan.sentences), len(plan.listed_conditions)
    if plan.adaptive and sentences < TRACK_SENTENCES * conditions:
        plan.notes.append(
            f"{sentences} sentences give each of the {conditions} track(s) fewer than "
            f"{TRACK_SENTENCES}, so thresholds are less precise; add speech, or ask for fewer "
            "noises or treatments"
        )
    elif sentences < conditions:
        plan.notes.append(
            f"{sentences} sentences cannot cover {conditions} conditions, so each listener "
            "hears only some; add speech, or ask for fewer conditions"
        )


def _distinct(noises: Source) -> list[Source]:
    """Each masker's source, with paths made absolute and named once."""
    sources: dict[object, Source] = {}
    for number, one in enumerate(separate(noises)):
        if isinstance(one, str | os.PathLike):
            path = Path(os.path.abspath(one))  # noqa: PTH100
            sources[path] = path
        else:
            sources[number] = one
    if not sources:
        raise UnmaskError("a test needs at least one noise")
    return list(sources.values())


def _maskers(sources: Sequence[Source]) -> list[Masker]:
    names = [label(name_of(source)) for source in sources]
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name}-{n}" for n, name in enumerate(names, 1)]
    return [
        Masker(name, str(source) if isinstance(source, Path) else "", noise_fingerprints(source))
        for name, source in zip(names, sources, strict=True)
    ]


def _texts(
    utterances: Sequence[Utterance], transcripts: Transcripts, design: Design, notes: list[str]
) -> dict[Path, str]:
    paths = [one.path for one in utterances]
    if transcripts is None:
        texts = find_transcripts([one.path for one in utterances if one.audio is None])
    elif isinstance(transcripts, str | os.PathLike):
        if not (texts := find_transcripts(paths, Path(transcripts))):
            raise UnmaskError(f"{transcripts} has no words for these recordings; fill them in")
    elif len(transcripts) == len(paths) and not isinstance(transcripts, Mapping):
        texts = {path: str(text) for path, text in zip(paths, transcripts, strict=True)}
    else:
        raise UnmaskError(f"give a list of {len(paths)} transcripts, one for each recording")
    if not texts:
        notes.append(
            "there are no transcripts, so long recordings are cut at pauses. To "
            f"{'run the test' if design.adaptive else 'score answers'}, type the words of each "
            "file in the set's transcribe/ into its transcripts.csv"
        )
    return texts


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
    design: Design, utterances: Iterable[Utterance], noises: Iterable[Source], notes: list[str]
) -> int:
    """The lowest rate, since speech above the noise's band would be heard unmasked."""
    if design.rate_hz is not None:
        return check_rate(design.rate_hz)
    rates_hz = {one.rate_hz for one in utterances}
    for recordings in map(find_speech, noises):
        # Loading the noise names its bad recordings.
        usable = readable(recordings, lambda _: None) if len(recordings) > 1 else recordings
        rates_hz |= {one.rate_hz for one in usable}
    if len(rates_hz) > 1:
        notes.append(f"the recordings' rates differ, so the set has the lowest, {min(rates_hz)} Hz")
    return min(rates_hz)


def _choose(
    selection: Selection,
    utterances: Sequence[Utterance],
    design: Design,
    wanted: int,
    notes: list[str],
) -> tuple[list[Item], list[Item]]:
    known = len(notes)
    items = list(islice(selection.items(utterances, design.seed), design.practice + wanted))
    notes += selection.notes()
    if len(items) < design.practice + (design.sentences or 1):
        raise UnmaskError(
            "; ".join(
                [
                    f"the speech gives {len(items)} sentence(s), too few for {design.practice} "
                    f"practice and {design.sentences or 'any'} test sentences",
                    *notes[known:][-5:],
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
