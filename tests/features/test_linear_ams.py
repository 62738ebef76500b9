import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import unmask
from benchmarks import plain_linear
from unmask.analysis.units import ams_blocks
from unmask.features.context import REACH, context_inputs
from unmask.masks.local_snr import FIXED_THRESHOLDS_DB

NOISE = np.random.default_rng(0).standard_normal(9000).astype(np.float32)


@pytest.mark.parametrize("khz", [8, 12, 16])
def test_features_and_local_snr_match_kim_and_loizou(shared, khz):
    golden = np.load(shared / "reference/kim_loizou_ams.npz")
    (noisy, rate_hz), (clean, _) = (
        soundfile.read(shared / f"reference/{name}_{khz}k.wav") for name in ("noisy", "clean")
    )
    ours = unmask.linear_ams(noisy, rate_hz).transpose(2, 0, 1)
    ours, expected = (
        (ours, golden["ams_12k"]) if khz == 12 else (ours[60:100], golden[f"ams_{khz}k_60_100"])
    )
    assert np.all(abs(ours - expected).max((0, 2)) < 1e-5 * expected.max((0, 2)))
    snr_db = unmask.ideal_local_snr(clean, noisy - clean, rate_hz)
    np.testing.assert_allclose(snr_db.values.T, golden[f"local_snr_db_{khz}k"], atol=1e-3)
    np.testing.assert_array_equal(unmask.MelBank(rate_hz).edges_hz.T, golden[f"band_edges_{khz}k"])


@given(st.sampled_from([8000, 12000, 16000]), st.integers(600, 9000))
def test_any_length_matches_scipy(rate_hz, samples):
    x, other = NOISE[:samples].astype(float), NOISE[-samples:].astype(float)
    expected = plain_linear.linear_ams(x, rate_hz)
    np.testing.assert_allclose(unmask.linear_ams(x, rate_hz), expected, atol=1e-5 * expected.max())
    assert unmask.MelBank(rate_hz).frames(samples) == expected.shape[-1]
    np.testing.assert_allclose(
        unmask.ideal_local_snr(x, other, rate_hz),
        plain_linear.ideal_local_snr(x, other, rate_hz),
        atol=1e-3,
    )


def test_the_power_response_is_that_of_the_filters():
    hz = np.arange(1, 6000, 7.0)
    expected = [
        abs(signal.sosfreqz(sos, hz, fs=12000)[1]) ** 2 for sos in plain_linear.filters(12000)[0]
    ]
    np.testing.assert_allclose(unmask.MelBank().power_response(hz), expected, atol=1e-9)


@given(st.lists(st.integers(0, 2000), max_size=8), st.sampled_from([429, 621, 2000]), st.booleans())
def test_blocks_equal_the_whole(cuts, samples, deltas):
    x = NOISE[:samples]
    units = ams_blocks(lambda: np.split(x[None], sorted(cuts), axis=1), 12000, 1, deltas=deltas)
    expected = unmask.linear_ams(x, 12000, deltas=deltas)
    assert expected.shape[-1] > 0
    np.testing.assert_allclose(units.gather().values, expected, atol=1e-5)


def test_deltas_are_differences_and_the_first_copies_the_second():
    plain, both = (unmask.linear_ams(NOISE, 8000, deltas=deltas) for deltas in (False, True))
    np.testing.assert_array_equal(both[:, :15], plain)
    np.testing.assert_array_equal(both[:, 15:30, 5], plain[..., 5] - plain[..., 4])
    np.testing.assert_array_equal(both[:, 15:30, 0], plain[..., 1] - plain[..., 0])
    np.testing.assert_array_equal(both[7, 30:], plain[7] - plain[6])
    np.testing.assert_array_equal(both[0, 30:], plain[1] - plain[0])


@pytest.mark.parametrize("samples", [0, 1, 428])
@pytest.mark.parametrize("deltas", [False, True])
def test_too_little_sound_gives_no_frames(samples, deltas):
    shape = unmask.linear_ams(NOISE[:samples], 12000, deltas=deltas).shape
    assert shape == (25, 45 if deltas else 15, 0)


def test_silence_stays_finite():
    zeros = np.zeros_like(NOISE)
    assert not unmask.linear_ams(zeros, 8000).any()
    assert np.all(unmask.linear_ams(-abs(NOISE), 8000) < 100)
    for speech, noise, expected in (zeros, zeros, -156.5), (NOISE, zeros, 156.5):
        np.testing.assert_allclose(unmask.ideal_local_snr(speech, noise, 8000), expected, atol=0.1)


def test_a_modulation_shows_at_its_band_and_rate_from_any_sample_rate():
    t = np.arange(22050) / 44100
    x = (1 + np.sin(2 * np.pi * 250 * t)) * np.sin(2 * np.pi * 4000 * t)
    features, stage = unmask.linear_ams(x, 44100)[..., 10], unmask.LinearAms(unmask.MelBank(16000))
    band = features[:, 0].argmax()
    assert band == abs(stage.bank.centres_hz - 4000).argmin()
    assert stage.modulation_hz[5 + features[band, 5:].argmax()] == 250


@pytest.mark.parametrize("classes", [2, 4])
def test_balanced_thresholds_split_equally_and_ignore_silence(classes):
    snr_db = np.random.default_rng(0).normal(np.arange(25)[:, None], 10, (25, 400))
    padded = np.pad(snr_db, ((0, 0), (0, 300)), constant_values=-156.5)
    labels = unmask.snr_classes(snr_db, unmask.balanced_thresholds(padded, classes))
    assert all(set(np.bincount(row)) == {400 // classes} for row in labels)


def test_the_fixed_pair_changes_after_band_15():
    labels = unmask.snr_classes(np.full((25, 1), -12), FIXED_THRESHOLDS_DB)
    assert labels.ravel().tolist() == [0] * 15 + [1] * 10


def test_an_empty_class_and_a_wrong_rate_are_named():
    with pytest.raises(unmask.UnmaskError, match="class 1 of band 1 is empty"):
        unmask.balanced_thresholds(np.zeros((25, 50)))
    with pytest.raises(unmask.UnmaskError, match="44100 Hz; choose 8000"):
        unmask.MelBank(44100)


def test_context_is_relative_to_the_running_level_and_skips_silence():
    features = np.random.default_rng(0).uniform(1, 3, (25, 15, 40)).astype(np.float32)
    padded = np.pad(features, ((0, 0), (0, 0), (REACH, REACH)))
    inputs, level = context_inputs(padded), np.log(features[:, 0])
    level -= level.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(inputs[:, 0], level, atol=1e-5)
    np.testing.assert_allclose(inputs[:, 15, :-1], level[:, 1:], atol=1e-5)
    np.testing.assert_allclose(inputs[:, 20, 10], level[:, 6:8].mean(axis=1), atol=1e-5)
    np.testing.assert_allclose(context_inputs(100 * padded), inputs, atol=1e-4)


def test_mel_synthesis_weights_the_right_band_and_time():
    units, t = unmask.MelSynthesis(unmask.MelBank(8000)), np.arange(8000) / 8000
    low, high = np.sin(2 * np.pi * 300 * t), np.sin(2 * np.pi * 3000 * t)
    mask = np.ones((25, units.bank.frames(8000)))
    np.testing.assert_allclose(unmask.apply_mask(low, 8000, mask, units), low, atol=1e-5)
    mask[12:, 31:] = 0  # Frames 30 and 31 are centred at 496 and 512 ms.
    left = unmask.apply_mask(low + high, 8000, mask, units, floor=0) - low
    np.testing.assert_allclose(left[300:3968], high[300:3968], atol=0.01)
    np.testing.assert_allclose(left[4096:-300], 0, atol=0.01)
