import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError
from unmask.audio.arrays import as_audio, as_mono, check_rate
from unmask.audio.resampling import Resampler, resample


@pytest.mark.parametrize(
    "samples",
    [
        np.array([-32768, 0, 16384], np.int16),
        np.array([-32768, 0, 16384], ">i2"),
        np.array([-(2**31), 0, 2**30], np.int32),
        np.array([0, 128, 192], np.uint8),
        [-1.0, 0.0, 0.5],
    ],
)
def test_integers_are_scaled_by_type(samples):
    audio = as_audio(samples)
    assert audio.dtype == np.float32
    assert audio.tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize("shape", [(0,), (2, 0), (8, 1), (1, 100)])
def test_float32_is_not_copied(shape):
    x = np.zeros(shape, np.float32)
    assert as_audio(x) is x


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.broadcast_to(0.0, (10**11, 2)), r"\(100000000000, 2\).*pass clip\.T"),
        (np.zeros((9, 100)), "1 to 8 channels"),
        (np.zeros((1, 2, 3)), r"\(1, 2, 3\)"),
        ([0.0, np.nan], "NaN"),
        ([1e300], "infinite"),
        ([1j], "real samples"),
        ("speech.wav", "real samples"),
        ([1, 2, 3], "full scale is unknown"),
    ],
)
def test_unusable_arrays_are_refused(x, message):
    with pytest.raises(UnmaskError, match=message):
        as_audio(x, "clip")


def test_mono_takes_one_row_but_not_two():
    assert as_mono(np.ones((1, 5))).shape == (5,)
    with pytest.raises(UnmaskError, match="2 channels"):
        as_mono(np.ones((2, 5)))


@pytest.mark.parametrize("rate_hz", [16, 7999, 192_001, 16000.5, float("nan"), "16000", None])
def test_bad_rates_are_refused(rate_hz):
    with pytest.raises(UnmaskError, match="rate"):
        check_rate(rate_hz)


def test_whole_rates_become_ints():
    assert [repr(check_rate(rate)) for rate in (16e3, np.int32(8000))] == ["16000", "8000"]


def test_resampling_adds_no_delay():
    def tone(rate_hz):
        return np.sin(2 * np.pi * 997 * np.arange(rate_hz) / rate_hz)

    error = resample(tone(44100), 44100, 16000) - tone(16000)
    assert np.abs(error[500:-500]).max() < 1e-4


@given(st.lists(st.integers(0, 3000), max_size=5), st.sampled_from([8000, 16000, 44100]))
def test_resampling_in_blocks_equals_whole(cuts, from_hz):
    x = np.random.default_rng(0).standard_normal((2, 3000), np.float32)
    resampler = Resampler(from_hz, 16000, 2)
    parts = [resampler.process(block) for block in np.split(x, sorted(cuts), axis=1)]
    joined = np.hstack([*parts, resampler.flush()])
    np.testing.assert_allclose(joined, resample(x, from_hz, 16000), atol=1e-6)
