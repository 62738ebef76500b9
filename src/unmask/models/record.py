"""What a model keeps of its training data."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from unmask.audio.reading import find_audio
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence, Utterance, fingerprint
from unmask.models.model import Model


def speech_record(utterances: Iterable[Utterance]) -> dict[str, str]:
    """Talkers by the fingerprints of their files, which lets `evaluate` leave them out."""
    return {fingerprint(utterance): utterance.talker for utterance in utterances}


def data_record(
    utterances: Sequence[Utterance], sentences: Sequence[Sentence], noise: Noise
) -> dict[str, Any]:
    used = {sentence.name.rpartition("@")[0] for sentence in sentences}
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
    heard: set[str] = set()
    for utterance in utterances:
        if utterance.talker not in heard and fingerprint(utterance) in trained_on:
            heard.add(utterance.talker)
    unheard = [utterance for utterance in utterances if utterance.talker not in heard]
    if not unheard:
        raise UnmaskError(
            f"the model was trained on every talker in this speech ({_some(heard)}), "
            "so scores would flatter it. Give speech from other talkers"
        )
    notes = []
    if heard:
        notes.append(
            f"left out {len(heard)} talker(s) that the model was trained on: {_some(heard)}"
        )
    if namesakes := {utterance.talker for utterance in unheard} & set(trained_on.values()):
        notes.append(
            f"{_some(namesakes)}: named as in training, but with other files. "
            "If these are the same people, the scores flatter the model"
        )
    return unheard, notes


def noise_fingerprints(path: PathLike) -> list[str]:
    return [fingerprint(Utterance(file, "")) for file in find_audio(path)]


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


def _some(talkers: set[str], shown: int = 5) -> str:
    return ", ".join(sorted(talkers)[:shown]) + (", ..." if len(talkers) > shown else "")
