"""What a model keeps of its training data."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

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
