"""Fixtures that every test module may use."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

import unmask
from unmask.audio.reading import read_mono

DEMO = Path(unmask.__file__).parent / "demo" / "speech"
SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of audio files and of the command need no marker of their own.

    The manual's examples repeat those tests at length, so of them only the README's count.
    """
    for item in items:
        folder = item.path.parent.name
        if folder == "examples" and "README" not in item.name:
            continue
        if "cli" in item.fixturenames or folder in ("audio", "batch"):
            item.add_marker("any_version")


@pytest.fixture(scope="session")
def shared():
    """The reference values and the corpus, which lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference data and corpus in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def forget_measures():
    """A measure that one test registers would add columns in the next."""
    yield
    if measures := sys.modules.get("unmask.metrics.measures"):
        measures.ADDED._loaded.clear()


@pytest.fixture
def symlink():
    """Make a symbolic link, or skip: Windows allows that only in developer mode."""

    def link(path, target):
        try:
            Path(path).symlink_to(target)
        except OSError:
            if sys.platform != "win32":
                raise
            pytest.skip("needs the right to make symbolic links")

    return link


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process; gives its returncode, stdout and stderr."""
    from unmask.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unmask", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capsys.readouterr())

    return run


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
    """Small models of paper B, made from the demo's synthetic speech."""
    common = {"speech": speech_folder, "noise": noise_file, "sentences": 12, "rate_hz": 8000}
    return {
        "dbn": unmask.train("dbn", hidden=(16, 16), **common),
        "local-snr": unmask.train("local-snr", mixtures=48, **common),
    }
