import subprocess
import sys
import tracemalloc

import numpy as np
import pystoi
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError, estoi, stoi
from unmask.audio.resampling import resample
from unmask.metrics.intelligibility import StoiReference
from unmask.metrics.stoi_resampling import to_stoi_rate


def oracle(clean, processed, rate_hz):
    return [pystoi.stoi(clean, processed, rate_hz, extended) for extended in (False, True)]


@pytest.mark.parametrize("rate_hz", [8000, 10000, 11025, 16000, 22050, 44100, 48000, 192000])
def test_agrees_with_pystoi(pair, rate_hz):
    clean, noisy = (resample(x, 16000, rate_hz) for x in pair)
    scores = stoi(clean, noisy, rate_hz), estoi(clean, noisy, rate_hz)
    assert scores == pytest.approx(oracle(clean, noisy, rate_hz), abs=1e-6)
    assert StoiReference(clean, rate_hz).both(noisy) == scores


def test_agrees_with_pystoi_across_blocks_and_pauses(pair):
    clean, noisy = (np.tile(x, 4) for x in pair)
    clean[50_000:70_000] = 0
    scores = StoiReference(clean, 16000).both(noisy)
    assert scores == pytest.approx(oracle(clean, noisy, 16000), abs=1e-6)


@given(st.integers(1, 140_000), st.sampled_from([8000, 12000, 16000, 44100]))
def test_resampler_is_octaves(length, rate_hz):
    x = np.random.default_rng(length).standard_normal(length, np.float32)
    expected = pystoi.utils.resample_oct(x.astype(float), 10000, rate_hz)
    np.testing.assert_allclose(to_stoi_rate(x, rate_hz), expected, atol=1e-5)


def test_agrees_with_the_authors_code(shared):
    clean, noisy = (
        soundfile.read(shared / f"reference/{name}_16k.wav")[0][4000:68000]
        for name in ("clean", "noisy")
    )
    expected = np.load(shared / "reference/stoi.npz")
    assert stoi(clean, noisy, 16000) == pytest.approx(expected["stoi_noisy"], abs=1e-6)
    assert estoi(clean, noisy, 16000) == pytest.approx(expected["estoi_noisy"], abs=1e-6)


@given(st.floats(-120, 120), st.floats(-120, 120))
def test_levels_do_not_matter(pair, clean_db, noisy_db):
    clean, noisy = pair
    scaled = StoiReference(clean * 10 ** (clean_db / 20), 16000).both(noisy * 10 ** (noisy_db / 20))
    assert scaled == pytest.approx(StoiReference(clean, 16000).both(noisy), abs=1e-5)


def test_a_copy_scores_one_and_silence_zero(pair):
    reference = StoiReference(pair[0], 16000)
    assert reference.both((pair[0] * 32768).astype(np.int16)) == pytest.approx((1, 1), abs=1e-4)
    assert reference.both(np.zeros(48000)) == (0, 0)


def test_a_zeroed_second_is_repeatable_and_draws_no_random_numbers(pair):
    clean, noisy = pair[0], pair[1].copy()
    noisy[16000:32000] = 0
    state = repr(np.random.get_state())  # noqa: NPY002
    first = estoi(clean, noisy, 16000)
    assert estoi(clean, noisy, 16000) == first
    assert repr(np.random.get_state()) == state  # noqa: NPY002
    assert first == pytest.approx(pystoi.stoi(clean, noisy, 16000, True), abs=0.02)
    assert stoi(clean, noisy, 16000) == pytest.approx(pystoi.stoi(clean, noisy, 16000), abs=1e-5)


@pytest.mark.parametrize("measure", [stoi, estoi])
@pytest.mark.parametrize(
    ("speech", "silence"), [(0, 0), (1, 0), (4800, 0), (3000, 90_000), (0, 90_000)]
)
def test_too_little_speech_is_refused(pair, measure, speech, silence):
    clean = np.pad(pair[0][8000 : 8000 + speech], (silence // 2, silence // 2))
    with pytest.raises(UnmaskError, match=r"at least 0\.4 s"):
        measure(clean, clean, 16000)


def test_the_minimum_is_pystois():
    x = np.random.default_rng(0).standard_normal(4097)
    assert stoi(x, x**3, 10000) == pytest.approx(pystoi.stoi(x, x**3, 10000), abs=1e-6)
    with pytest.raises(UnmaskError, match="too little speech"):
        stoi(x[1:], x[1:], 10000)


def test_unequal_lengths_are_refused(pair):
    with pytest.raises(UnmaskError, match=r"48000 samples.*47999"):
        stoi(pair[0], pair[1][1:], 16000)


def test_memory_is_about_the_size_of_one_input(pair):
    clean, noisy = (np.tile(x, 40) for x in pair)
    StoiReference(pair[0], 16000).both(pair[1])
    tracemalloc.start()
    StoiReference(clean, 16000).both(noisy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * clean.nbytes


def test_scipy_signal_is_not_imported():
    code = (
        "import sys, numpy, unmask; x = numpy.random.default_rng(0).normal(size=16000);"
        "unmask.score(x, x, 16000); assert 'scipy.signal' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
