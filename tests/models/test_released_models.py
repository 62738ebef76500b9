"""Model files that release 0.1.0 wrote open whole, and give what they gave then.

`data/models-0.1.0` holds a small model of each kind, and a sample of each one's mask and output on
the input of test_frozen.py. The two networks have random weights. They are records of that
release, so a failure here is never mended by writing them again.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import unmask

pytestmark = pytest.mark.any_version
DATA = Path(__file__).parents[1] / "data"
MODELS = DATA / "models-0.1.0"
KINDS = "windowed", "recurrent", "logmmse", "dbn", "local-snr", "multiscale"


@pytest.fixture(scope="module")
def noisy():
    with np.load(DATA / "frozen.npz") as file:
        return file["speech"] / np.float32(32768) + file["noise"] / np.float32(32768)


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_the_same_mask_and_sound_also_once_saved_again(kind, noisy, tmp_path):
    original = MODELS / f"{kind}.unmask"
    unmask.save_model(unmask.load_model(original), tmp_path / "again")
    with zipfile.ZipFile(original) as archive:
        stored = json.loads(archive.read("model.json"))["model"]["settings"]["training"]["record"]
    for model in map(unmask.load_model, (original, tmp_path / "again")):
        assert model.training == stored
        mask = unmask.estimate_mask(noisy, 16000, model).values
        for part, values in ("mask", mask), ("cleaned", unmask.enhance(noisy, 16000, model)):
            with np.load(MODELS / "expected.npz") as file:
                expected = file[f"{kind}_{part}"]
            found = values.ravel()[np.linspace(0, values.size - 1, 997).astype(int)]
            if (kind, part) == ("local-snr", "cleaned"):  # 0.1.0 left noise in the last 34 ms.
                found, expected = found[:-17], expected[:-17]
            # Rounding differs between processors, and can tip a unit of dbn's binary mask.
            limit = 0.06 if kind == "dbn" else 0.001
            assert np.linalg.norm(found - expected) < limit * np.linalg.norm(expected)
