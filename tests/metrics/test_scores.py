from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from unmask import UnmaskError, estoi, score, si_sdr, stoi
from unmask.audio.reading import find_audio, read_mono
from unmask.metrics.alignment import find_lag


def delayed(x, lag):
    return np.pad(x, (max(lag, 0), 0))[max(-lag, 0) :]


def test_score_gathers_the_three_measures(pair):
    scores = score(*pair, 16000)
    expected = stoi(*pair, 16000), estoi(*pair, 16000), si_sdr(*pair)
    assert (scores.stoi, scores.estoi, scores.si_sdr_db) == expected
    assert scores.notes == ()


@given(st.integers(-16000, 70000), st.sampled_from([1, -1]))
def test_the_lag_is_found_to_the_sample(pair, lag, polarity):
    assert find_lag(pair[0], polarity * delayed(pair[1], lag), 16000) == lag


def test_the_lag_is_found_in_repeated_speech_after_a_long_silence(pair):
    clean, noisy = (np.pad(np.tile(x, 6), (300_000, 0)) for x in pair)
    assert find_lag(clean, noisy, 16000) == 0
    assert find_lag(clean, delayed(noisy, 123), 16000) == 123


def test_a_delay_is_refused_unless_alignment_is_asked_for(pair):
    clean, late = pair[0], delayed(pair[1], 320)
    with pytest.raises(UnmaskError, match=r"lengths differ.*--align"):
        score(clean, late, 16000)
    with pytest.raises(UnmaskError, match=r"late.*20\.00 ms.*--align"):
        score(clean, late[: len(clean)], 16000)
    aligned = score(clean, late, 16000, align=True)
    assert (aligned.lag_ms, aligned.stoi) == (20, stoi(*pair, 16000))


def test_a_filters_delay_and_a_short_overlap_are_noted(pair):
    assert "3 sample" in score(pair[0], np.roll(pair[1], 3), 16000).notes[0]
    assert "only 2.00 s" in score(pair[0], pair[1][:32000], 16000, align=True).notes[0]


def test_unrelated_sound_is_scored_but_cannot_be_aligned(pair):
    clean, noise = pair[0], pair[1] - pair[0]
    assert score(clean, noise, 16000).estoi < 0.1
    with pytest.raises(UnmaskError, match="cannot align"):
        score(clean, noise, 16000, align=True)


def test_a_silent_output_scores_zero_rather_than_escaping_the_mean(pair):
    scores = score(pair[0], 0 * pair[0], 16000)
    assert (scores.stoi, scores.estoi, scores.si_sdr_db) == (0, 0, None)


def test_channels_are_scored_apart(pair):
    clean, noisy = pair
    mono = stoi(clean, noisy, 16000)
    assert score([clean, -clean], [noisy, -noisy], 16000).stoi == pytest.approx(mono)
    assert score(clean, [clean, noisy], 16000).stoi == pytest.approx((1 + mono) / 2)
    assert score([clean, clean], noisy, 16000).stoi == pytest.approx(mono)
    assert score([0 * clean, clean], [noisy, noisy], 16000).stoi == pytest.approx(mono)
    with pytest.raises(UnmaskError, match="2 channels and processed has 3"):
        score([clean] * 2, [noisy] * 3, 16000)


@given(st.integers(12_000, 48_000), st.integers(10, 40))
def test_looped_speech_is_not_taken_for_a_delay(pair, period, seconds):
    clean, noisy = (np.resize(x[:period], seconds * 16000) for x in pair)
    assert find_lag(clean, noisy, 16000) == 0


@pytest.fixture(scope="module")
def long_pair():
    """Thirty seconds, with nothing near the Nyquist frequency for a resampler to remove."""
    paths = find_audio(files("unmask") / "demo" / "speech")[:12]
    clean = np.concatenate([read_mono(path, 8000) for path in paths])[:240_000]
    noisy = clean + 0.3 * clean.std() * np.random.default_rng(0).standard_normal(len(clean))
    return tuple(signal.resample_poly(x, 2, 1) for x in (clean, noisy))


@pytest.mark.parametrize("samples_more", [24, 1, -100])
def test_clock_drift_is_corrected_or_refused(long_pair, samples_more):
    clean, noisy = long_pair
    drifted = signal.resample(noisy, len(noisy) + samples_more)
    scores = score(clean, [delayed(drifted, 800)] * 2, 16000, align=True)
    assert scores.drift_ppm == pytest.approx(1e6 * samples_more / len(clean), abs=0.2)
    assert scores.lag_ms == pytest.approx(50, abs=0.01)
    assert scores.si_sdr_db == pytest.approx(si_sdr(clean, noisy), abs=0.05)
    if samples_more != 1:
        with pytest.raises(UnmaskError, match=r"drift apart.*--align"):
            score(clean, np.resize(drifted, len(clean)), 16000)


@pytest.mark.parametrize(
    ("rate_hz", "ppm", "lowest_hz"), [(48000, 450, 100), (96000, -500, 100), (48000, 500, 6000)]
)
def test_the_fastest_drift_is_corrected_at_high_rates_and_in_high_sounds(rate_hz, ppm, lowest_hz):
    band = signal.butter(8, [lowest_hz, 18000], "bandpass", fs=rate_hz, output="sos")
    clean, noise = signal.sosfilt(band, np.random.default_rng(0).normal(size=(2, 5 * rate_hz)))
    drifted = signal.resample(clean + noise / 10, round(len(clean) * (1 + ppm / 1e6)))
    scores = score(clean, delayed(drifted, rate_hz // 20), rate_hz, align=True)
    assert scores.drift_ppm == pytest.approx(ppm, abs=0.2)
    assert scores.lag_ms == pytest.approx(50, abs=0.01)
    assert scores.si_sdr_db == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("lost", [40, 320, 32000])
def test_a_dropout_gives_no_number(long_pair, lost):
    clean, noisy = long_pair
    with pytest.raises(UnmaskError, match="delay changes"):
        score(clean, np.delete(noisy, np.s_[300_000 : 300_000 + lost]), 16000, align=True)


def test_an_echo_is_neither_drift_nor_a_dropout(long_pair):
    clean, noisy = long_pair
    scores = score(clean, noisy + np.roll(noisy, 320), 16000, align=True)
    assert (scores.lag_ms, scores.drift_ppm) == (0, 0)


def test_a_burst_over_repeated_material_is_no_dropout(long_pair):
    clean = np.tile(long_pair[0][:48000], 5)
    noisy = clean.copy()
    noisy[-40000:] = np.random.default_rng(0).normal(0, 0.1, 40000)
    assert score(clean, noisy, 16000).notes == ()
