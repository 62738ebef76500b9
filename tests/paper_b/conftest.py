"""Small material and small models, made from the demo's synthetic speech."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmask
from unmask.audio.reading import read_mono

DEMO = Path(unmask.__file__).parent / "demo" / "speech"


@pytest.fixture(scope="session")
def speech_folder():
    return DEMO / "train"


@pytest.fixture(scope="session")
def noise_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("noise") / "hiss.wav"
    soundfile.write(
        path, unmask.generate_noise("speech-shaped", 20, 16000).recordings[0], 16000, "FLOAT"
    )
    return path


@pytest.fixture(scope="session")
def unheard(noise_file):
    """A mixture at 8 kHz of speech and noise that no model here has trained on."""
    speech = np.concatenate([read_mono(path, 8000) for path in sorted(DEMO.glob("test/*"))[:2]])
    return unmask.mix(speech, unmask.load_noise(noise_file, 8000).second_half(), 8000, 0)


@pytest.fixture(scope="session")
def models(speech_folder, noise_file):
    common = {"speech": speech_folder, "noise": noise_file, "sentences": 12, "rate_hz": 8000}
    return {
        "dbn": unmask.train("dbn", hidden=(16, 16), **common),
        "local-snr": unmask.train("local-snr", mixtures=48, **common),
    }
