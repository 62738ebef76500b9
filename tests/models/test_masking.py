"""Ideal masks, resynthesis and the driver."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from benchmarks import plain
from unmask import Framewise, GammatoneSynthesis, LogAms, Model, UnmaskError
from unmask.audio.resampling import resample
from unmask.models import driver
from unmask.stages import join

RNG = np.random.default_rng(1)
NOISE = RNG.standard_normal(30000).astype(np.float32) / 10
BURSTS = RNG.standard_normal(30000).astype(np.float32) * np.sin(np.arange(30000) / 900) ** 4 / 3
LOUD_UNITS = Model(LogAms(), Framewise(lambda ams: ams[:, 0] > ams[:, 1] * 3), GammatoneSynthesis())


def constant(gain, floor=0.0):
    return Model(LogAms(), Framewise(lambda ams: 0 * ams[:, 0] + gain), GammatoneSynthesis(), floor)


def error_db(actual, expected):
    return 10 * np.log10(np.sum((actual - expected) ** 2) / np.sum(expected**2) + 1e-30)


@pytest.mark.parametrize(("equalise", "least_db", "most_db"), [(True, 0, 0.1), (False, 1, 1.6)])
def test_all_ones_returns_the_input_aligned(equalise, least_db, most_db):
    click = np.eye(1, 16000, 8000)[0]
    y = unmask.apply_mask(click, 16000, np.ones((31, 122)), GammatoneSynthesis(equalise=equalise))
    assert y.argmax() == 8000
    np.testing.assert_allclose(y[8001:9000], y[7999:7000:-1], atol=1e-5)
    assert least_db < np.abs(20 * np.log10(np.abs(np.fft.rfft(y))[100:7001])).max() < most_db


@pytest.mark.parametrize("window_ms", [4, 32, 256])
def test_ideal_mask_and_synthesis_match_plain_scipy(window_ms):
    units = GammatoneSynthesis(window_ms=window_ms, equalise=False)
    mask = unmask.ideal_binary_mask(BURSTS, NOISE, 16000, units)
    assert np.mean(mask.values != plain.ideal_binary_mask(BURSTS, NOISE, window_ms)) < 1e-4
    assert mask.times_s[0] == window_ms / 2000
    expected = plain.synthesise(BURSTS + NOISE, mask.values, window_ms, equalise=False)
    inner = slice(6000, -6000)
    actual = unmask.apply_mask(BURSTS + NOISE, 16000, mask, units)
    assert error_db(actual[inner], expected[inner]) < -55


def test_ideal_mask_gain_matches_the_published_check(shared):
    clean, noisy = (
        soundfile.read(shared / f"reference/{name}_16k.wav")[0] for name in ("clean", "noisy")
    )
    for window_ms, gain in [(4, 0.161), (32, 0.113), (128, 0.047)]:
        units = GammatoneSynthesis(window_ms=window_ms, equalise=False)
        mask = unmask.ideal_binary_mask(clean, noisy - clean, 16000, units)
        y = unmask.apply_mask(noisy, 16000, mask, units)
        score = unmask.stoi(clean[4000:-4000], y[4000:-4000], 16000)
        assert score - 0.7096 == pytest.approx(gain, abs=0.003)


def test_ratio_mask_is_defined_everywhere():
    np.testing.assert_allclose(unmask.ideal_ratio_mask(NOISE, NOISE, 16000), 0.5**0.5, rtol=1e-5)
    assert not unmask.ideal_ratio_mask(0 * NOISE, 0 * NOISE, 16000).values.any()


@given(st.lists(st.integers(0, 30000), max_size=5), st.sampled_from([8000, 16000, 44100]))
def test_blocks_equal_the_whole(cuts, rate_hz):
    x = np.array([BURSTS + NOISE, NOISE])
    blocks = np.split(x, sorted(cuts), axis=1)
    pieces = driver.enhance_blocks(lambda: blocks, rate_hz, 2, LOUD_UNITS, None)
    np.testing.assert_allclose(join(*pieces), unmask.enhance(x, rate_hz, LOUD_UNITS), atol=1e-5)


@pytest.mark.parametrize("rate_hz", [8000, 22050, 48000])
def test_other_rates_keep_the_whole_spectrum(rate_hz):
    y = unmask.enhance(NOISE, rate_hz, constant(0.25))
    spectra = np.abs(np.fft.rfft([y, NOISE])) ** 2
    for band in np.array_split(spectra[:, 400:], 12, axis=1):
        assert 10 * np.log10(band[0].sum() / band[1].sum()) == pytest.approx(-12.04, abs=1)
    assert error_db(y, NOISE / 4) < -18


def test_the_mask_is_the_same_at_another_rate():
    x = resample(resample(BURSTS + NOISE, 16000, 14000), 14000, 16000)
    other = unmask.estimate_mask(resample(x, 16000, 48000), 48000, LOUD_UNITS).values
    assert np.mean(other[:28] == unmask.estimate_mask(x, 16000, LOUD_UNITS).values[:28]) > 0.98


@pytest.mark.parametrize("other", [-1, 0, 0.5])
def test_channels_share_the_mask_of_the_mono_signal(other):
    x = BURSTS + NOISE
    mono = unmask.enhance(x, 16000, LOUD_UNITS)
    assert error_db(mono, x) > -10
    stereo = unmask.enhance([x, other * x], 16000, LOUD_UNITS)
    # Half-wave rectification sees a polarity change, so a few units may differ.
    assert error_db(stereo, np.array([mono, other * mono])) < -30


def test_attenuation_limit_replaces_the_floor():
    y = unmask.enhance(NOISE, 16000, constant(0, floor=0.1), max_attenuation_db=6.0206)
    np.testing.assert_allclose(y, unmask.enhance(NOISE, 16000, constant(0.5)), atol=1e-5)
    with pytest.raises(UnmaskError, match="max_attenuation_db=-3"):
        unmask.enhance(NOISE, 16000, LOUD_UNITS, max_attenuation_db=-3)


def test_a_mask_for_other_units_is_refused():
    with pytest.raises(UnmaskError, match=r"shaped \(31, 50\)"):
        unmask.apply_mask(NOISE, 16000, np.ones((31, 50)))
    with pytest.raises(UnmaskError, match="30000 samples and noise 10"):
        unmask.ideal_binary_mask(BURSTS, NOISE[:10], 16000)


@pytest.mark.parametrize("mask", ["binary", "ratio"])
def test_ideal_command_raises_intelligibility(cli, shared, tmp_path, mask):
    speech = shared / "reference/clean_16k.wav"
    noise = next((shared / "corpus/noise/train/icra1_like").iterdir())
    scores = []
    for floor in (1, 0.1):
        out = tmp_path / f"{floor}.wav"
        options = ["--mask", mask, "--snr-db", -5, "--floor", floor]
        assert cli("ideal", speech, noise, "-o", out, *options).returncode == 0
        scores.append(unmask.stoi(soundfile.read(speech)[0], soundfile.read(out)[0], 16000))
    assert scores[1] > scores[0] + 0.1
