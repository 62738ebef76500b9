"""Fourier analysis and synthesis, against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import unmask
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft
from unmask.models import driver
from unmask.stages import join, run_whole

NOISE = np.random.default_rng(0).standard_normal((2, 6000)).astype(np.float32)
KINDS = [Stft(), Stft(delay_ms=8), Stft(voicebox=True)]
RATES_HZ = [8000, 11025, 16000, 44100, 48000]


def model(stft, gains):
    return unmask.Model(Spectrum(stft), unmask.Framewise(gains), stft, floor=0)


def test_magnitudes_and_axes_match_scipy():
    oracle = signal.ShortTimeFFT(np.sqrt(signal.get_window("hann", 512)), 256, 16000)
    magnitudes = run_whole(Spectrum().start(16000), NOISE[0])
    np.testing.assert_allclose(512 * magnitudes, np.abs(oracle.stft(NOISE[0])), atol=1e-4)
    grid = Stft().grid(16000)
    np.testing.assert_allclose(grid.times_s(magnitudes.shape[1]), oracle.t(6000))
    np.testing.assert_allclose(grid.centres_hz, oracle.f)


@given(st.sampled_from(KINDS[:2]), st.sampled_from(RATES_HZ), st.integers(0, 6000))
def test_a_constant_mask_scales_the_whole_spectrum(stft, rate_hz, length):
    x = NOISE[:, :length]
    y = unmask.enhance(x, rate_hz, model(stft, lambda bins: 0 * bins + 0.5))
    np.testing.assert_allclose(y, x / 2, atol=1e-5)


@pytest.mark.parametrize("stft", KINDS)
@given(st.sampled_from(RATES_HZ), st.lists(st.integers(0, 6000), max_size=6), st.integers(0, 6000))
def test_blocks_equal_the_whole(stft, rate_hz, cuts, length):
    x, gate = NOISE[:, :length], model(stft, lambda bins: bins / (bins + 0.02))
    blocks = np.split(x, sorted(cuts), axis=1)
    pieces = driver.enhance_blocks(lambda: blocks, rate_hz, 2, gate, None)
    np.testing.assert_allclose(join(*pieces), unmask.enhance(x, rate_hz, gate), atol=1e-5)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_a_bin_is_the_same_frequency_at_every_rate(rate_hz):
    tone = np.sin(2 * np.pi * 1000 / rate_hz * np.arange(rate_hz))
    assert unmask.unit_energy(tone, rate_hz, Stft()).values[:, 20].argmax() == 32
