"""The audio that is timed: the demo's synthetic speech in generated speech-shaped noise."""

from functools import cache
from pathlib import Path

import numpy as np

import unmask
from unmask.audio.reading import find_audio, read_mono
from unmask.corpus.speech import Sentence

RATE_HZ = 16000
DURATIONS_S = (3, 60)


@cache
def _running_speech():
    files = find_audio(Path(unmask.__file__).parent / "demo" / "speech")
    return np.concatenate([read_mono(path, RATE_HZ) for path in files])


def speech(duration_s):
    return np.resize(_running_speech(), round(duration_s * RATE_HZ))


@cache
def noise():
    return unmask.generate_noise("speech-shaped", 2 * max(DURATIONS_S), RATE_HZ)


def mixture(duration_s):
    return unmask.mix(speech(duration_s), noise(), RATE_HZ, 0, margin_s=0)


def sentences(count, each_s=4):
    pieces = speech(count * each_s).reshape(count, -1)
    return [Sentence(piece, str(index), "demo") for index, piece in enumerate(pieces)]
