from importlib.resources import files

import numpy as np
import pytest

from unmask.audio.reading import find_audio, read_mono


@pytest.fixture(scope="session")
def pair():
    """Three seconds of the packaged speech at 16 kHz, clean and in white noise at 0 dB."""
    paths = find_audio(files("unmask") / "demo" / "speech")[:3]
    clean = np.concatenate([read_mono(path, 16000) for path in paths])[:48000] / 4
    noise = np.random.default_rng(0).standard_normal(len(clean), np.float32)
    return clean, clean + clean.std() * noise
