"""The audio that is timed: by default, the demo's synthetic speech in speech-shaped noise."""

import os
from functools import cache
from pathlib import Path

import numpy as np

import unmask
from unmask.audio.reading import find_audio, read_mono
from unmask.corpus.speech import Sentence

RATE_HZ = 16000
DURATIONS_S = (3, 60)
LONGEST_S = 600


@cache
def _running_speech():
    demo = Path(unmask.__file__).parent / "demo" / "speech"
    files, pieces = find_audio(os.environ.get("BENCHMARK_SPEECH") or demo), []
    while files and sum(map(len, pieces)) < LONGEST_S * RATE_HZ:
        pieces.append(read_mono(files.pop(0), RATE_HZ))
    return np.concatenate(pieces)


def speech(duration_s):
    return np.resize(_running_speech(), round(duration_s * RATE_HZ))


@cache
def noise():
    if path := os.environ.get("BENCHMARK_NOISE"):
        return unmask.load_noise(path, RATE_HZ)
    return unmask.generate_noise("speech-shaped", 2 * max(DURATIONS_S), RATE_HZ)


def mixture(duration_s):
    return unmask.mix(speech(duration_s), noise(), RATE_HZ, 0, margin_s=0)


def sentences(count, each_s=4):
    pieces = speech(count * each_s).reshape(count, -1)
    return [Sentence(piece, str(index), "demo") for index, piece in enumerate(pieces)]
