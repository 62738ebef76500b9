"""The front end, the scores and paper A's path still give what release 0.1.0 gave.

`data/frozen.npz` holds the input, 2 s of synthetic speech and of noise as 16-bit samples, and a
sample of each output. `data/may2015.unmask` is a small model that 0.1.0 trained and saved. They are
records of that release, so a failure here is never mended by writing them again.
"""

from pathlib import Path

import numpy as np
import pytest

import unmask

pytestmark = pytest.mark.any_version

DATA = Path(__file__).parent / "data"
MODEL = DATA / "may2015.unmask"
RATE_HZ = 16000

OUTPUTS = {
    "gammatone": lambda s, n: unmask.gammatone(s + n, RATE_HZ),
    "envelopes": lambda s, n: unmask.envelopes(s + n, RATE_HZ),
    "ams_8_ms": lambda s, n: unmask.ams(s + n, RATE_HZ, window_ms=8),
    "ams_32_ms": lambda s, n: unmask.ams(s + n, RATE_HZ, window_ms=32),
    "ams_256_ms": lambda s, n: unmask.ams(s + n, RATE_HZ, window_ms=256),
    "linear_ams": lambda s, n: unmask.linear_ams(s + n, RATE_HZ, deltas=True),
    "unit_energy": lambda s, n: unmask.unit_energy(s + n, RATE_HZ).values,
    "ideal_ratio_mask": lambda s, n: unmask.ideal_ratio_mask(s, n, RATE_HZ).values,
    "ideal_cleaned": lambda s, n: unmask.apply_mask(
        s + n, RATE_HZ, unmask.ideal_ratio_mask(s, n, RATE_HZ)
    ),
}
MASKS = {
    "ideal_binary_mask": lambda s, n: unmask.ideal_binary_mask(s, n, RATE_HZ).values,
    "may2015_mask": lambda s, n: unmask.estimate_mask(s + n, RATE_HZ, MODEL).values,
}


def sample_of(values):
    return values.ravel()[np.linspace(0, values.size - 1, 997).astype(int)]


@pytest.fixture(scope="module")
def frozen():
    with np.load(DATA / "frozen.npz") as file:
        return dict(file)


@pytest.fixture(scope="module")
def stems(frozen):
    return frozen["speech"] / np.float32(32768), frozen["noise"] / np.float32(32768)


@pytest.mark.parametrize("name", OUTPUTS)
def test_outputs(name, frozen, stems):
    values, expected = OUTPUTS[name](*stems), frozen[name]
    assert values.shape == tuple(frozen[f"{name}_shape"])
    typical = np.median(np.abs(expected))
    np.testing.assert_allclose(sample_of(values), expected, rtol=1e-3, atol=1e-3 * typical)


@pytest.mark.parametrize("name", MASKS)
def test_binary_masks(name, frozen, stems):
    mask = MASKS[name](*stems)
    assert mask.shape == frozen[name].shape
    # Rounding differs between processors, and can tip a unit that lies on the threshold.
    assert np.count_nonzero(mask != frozen[name]) <= 2


def test_paper_a_cleaning(frozen, stems):
    cleaned = unmask.enhance(sum(stems), RATE_HZ, MODEL)
    expected = frozen["may2015_cleaned"]
    assert cleaned.shape == stems[0].shape
    assert np.linalg.norm(sample_of(cleaned) - expected) < 0.01 * np.linalg.norm(expected)


def test_scores(frozen, stems):
    speech, noisy = stems[0], sum(stems)
    scores = unmask.score(speech, noisy, RATE_HZ)
    alone = (
        unmask.stoi(speech, noisy, RATE_HZ),
        unmask.estoi(speech, noisy, RATE_HZ),
        unmask.si_sdr(speech, noisy),
    )
    for found in alone, (scores.stoi, scores.estoi, scores.si_sdr_db):
        assert found == pytest.approx(frozen["scores"], abs=1e-5)
    labels = unmask.hit_fa(frozen["ideal_binary_mask"], frozen["may2015_mask"])
    assert tuple(labels) == pytest.approx(frozen["hit_fa"])
