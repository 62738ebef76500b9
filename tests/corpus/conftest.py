import numpy as np
import pytest
import soundfile


@pytest.fixture
def speak():
    """Write stand-in speech: 0.7 s words of noise, each followed by a faint 0.3 s pause."""
    seeds = iter(range(1000))

    def write(path, seconds=3.0, rate_hz=16000, **options):
        t = np.arange(round(seconds * rate_hz)) / rate_hz
        x = np.random.default_rng(next(seeds)).normal(0, np.where(t % 1 < 0.7, 0.1, 1e-3))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, x, rate_hz, **options)
        return soundfile.read(path, dtype="float32")[0]

    return write
