"""What a model keeps of its training data."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.corpus.noise import Noise
from unmask.corpus.sources import Source, find_speech
from unmask.corpus.speech import Sentence, Utterance, source_of
from unmask.corpus.talkers import (
    corpus_talker,
    is_one_recording,
    leave_out,
    mark_of,
    recorded_talkers,
    some,
    talker_note,
)
from unmask.corpus.talkers import speech_record as speech_record
from unmask.models.model import Model


def data_record(
    utterances: Sequence[Utterance], sentences: Sequence[Sentence], noise: Noise
) -> dict[str, Any]:
    used = {source_of(sentence) for sentence in sentences}
    return {
        "speech": speech_record(one for one in utterances if one.name in used),
        "sentences": [sentence.name for sentence in sentences],
        "noise": {"name": noise.name, "duration_s": noise.duration_s, "part": "first half"},
    }


def with_record(model: Model, record: dict[str, Any]) -> Model:
    return dataclasses.replace(model, training=model.training | record)


def unheard_speech(
    utterances: Sequence[Utterance], trained_on: Mapping[str, str]
) -> tuple[list[Utterance], list[str]]:
    """The utterances of talkers with no file in a training record, and notes for the user."""
    if not trained_on:
        return list(utterances), []
    unheard, heard = leave_out(utterances, trained_on)
    if not unheard:
        raise UnmaskError(
            f"the model was trained on every talker in this speech ({some(heard)}), "
            "so scores would flatter it. Give speech from other talkers"
        )
    notes = []
    if heard:
        kind = "recording" if all(map(is_one_recording, heard)) else "talker"
        notes.append(
            f"left out {len(heard)} {kind}(s) that the model was trained on: {some(heard)}"
        )
    names = recorded_talkers(trained_on)
    if namesakes := {one.talker for one in unheard if one.talker.casefold() in names}:
        notes.append(
            f"{some(namesakes)}: named as in training, but with other files. "
            "If these are the same people, the scores flatter the model"
        )
    if doubt := talker_note(unheard):
        notes.append(doubt)
    elif any(is_one_recording(one) and not corpus_talker(Path(one)) for one in trained_on.values()):
        notes.append("the model's record does not say who speaks in all that it was trained on")
    return unheard, notes


def noise_fingerprints(noise: Source) -> list[str]:
    return [*filter(None, map(mark_of, find_speech(noise)))]


def noise_records(training: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """What a training record says of noise, starting with the models that it was adapted from."""
    if parent := training.get("adapted_from"):
        yield from noise_records(parent)
    if record := training.get("noise"):
        yield record


def has_heard_whole(training: Mapping[str, Any], fingerprints: Sequence[str]) -> bool:
    """Whether a model was trained on the second half of any of these noise recordings."""
    return any(
        record.get("part") != "first half" and set(fingerprints) & set(record.get("recordings", ()))
        for record in noise_records(training)
    )
