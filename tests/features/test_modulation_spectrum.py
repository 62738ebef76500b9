import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError, modulation_spectrum


@given(st.floats(0.1, 1), st.integers(2, 5), st.sampled_from([8000, 44100]), st.integers(3, 5))
def test_a_modulated_tone_gives_the_closed_form(depth, octave, rate_hz, seconds):
    t = np.arange(seconds * rate_hz) / rate_hz
    x = (1 + depth * np.sin(np.pi * 2**octave * t)) * np.sin(2 * np.pi * 1000 * t)
    expected = np.zeros(7)
    expected[octave : octave + 2] = np.array([2 * depth, depth**2 / 2]) / (1 + depth**2 / 2)
    # The fades at the ends leak a little into every octave.
    np.testing.assert_allclose(modulation_spectrum(1e-4 * x + 0.001, rate_hz), expected, atol=0.06)


def test_white_noise_rises_by_3_db_an_octave():
    x = np.random.default_rng(0).standard_normal(60 * 8000)
    centres_hz = np.array([8, 32, 128])
    # The square has twice its squared mean as variance, spread evenly up to 4 kHz.
    expected = np.sqrt(2 * 2 * centres_hz / 2**0.5 / 4000)
    np.testing.assert_allclose(modulation_spectrum(x, 8000, centres_hz), expected, rtol=0.08)


@pytest.mark.parametrize(
    ("x", "centres_hz", "message"),
    [
        (np.zeros(32000), [1], "silent"),
        (np.arange(8000.0), [0.5], "at least 2 s"),
        (np.arange(8000.0), [0], "above 0"),
    ],
)
def test_unusable_input_is_refused(x, centres_hz, message):
    with pytest.raises(UnmaskError, match=message):
        modulation_spectrum(x, 16000, centres_hz)
