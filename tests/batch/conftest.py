import numpy as np
import pytest
import soundfile


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Work in an empty folder; gives a function that puts a short noisy recording in it."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)

    def record(name, subtype=None, format=None, seconds=0.5, rate_hz=16000, channels=1):
        time_s = np.arange(round(seconds * rate_hz))[:, None] / rate_hz
        voice = np.sin(2 * np.pi * 220 * time_s) * np.sin(2 * np.pi * 2 * time_s) ** 8
        x = 0.4 * voice + 0.03 * rng.standard_normal((len(time_s), channels))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, x, rate_hz, subtype, format=format)
        return path.relative_to(tmp_path)

    return record
