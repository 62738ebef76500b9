import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError
from unmask.core.errors import UnmaskWarning
from unmask.corpus.mixing import mix
from unmask.corpus.noise import Noise, load_noise

RATE = 16000


def white(length, seed=0):
    return np.random.default_rng(seed).standard_normal(length, np.float32)


@given(
    snr_db=st.floats(-60, 60),
    level=st.sampled_from([1e-6, 1, 32768]),
    length=st.integers(2, 20000),
    noise_length=st.integers(9, 40000),
    margin_s=st.sampled_from([0, 0.25]),
)
def test_the_snr_is_exact_over_the_speech(snr_db, level, length, noise_length, margin_s):
    speech = (white(length) - white(length).mean()) * level
    mixture = mix(speech, white(noise_length, 1) / level, RATE, snr_db, margin_s=margin_s)
    noise = mixture.noise[mixture.extent].astype(float)
    assert 10 * np.log10(np.sum(speech**2) / np.sum(noise**2)) == pytest.approx(snr_db, abs=1e-3)
    np.testing.assert_array_equal(mixture.speech, np.pad(speech, round(margin_s * RATE)))
    np.testing.assert_array_equal(mixture.noisy, mixture.speech + mixture.noise)
    assert mixture.noisy.dtype == np.float32


def test_the_seed_picks_the_segment():
    a, b, c = (mix(white(999), white(RATE), RATE, 0, seed=seed).noise for seed in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_a_silent_stretch_of_noise_is_passed_over():
    noise = np.r_[np.zeros(5 * RATE), white(RATE)]
    for seed in range(5):
        mixture = mix(white(999), noise, RATE, 0, seed=seed)
        assert mixture.noise[mixture.extent].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("speech", "noise", "snr_db", "message"),
    [
        (np.zeros(99), white(99), 0, "speech is silent"),
        (np.full(99, 0.1), white(99), 0, "speech is silent"),
        (white(99), np.full(9999, 0.1), 0, "noise .* is almost all silence"),
        (white(99), np.zeros(99), 0, "noise .* is silent"),
        (white(99), white(99), float("nan"), "SNR is nan"),
        (white(99), Noise("hum", (white(99),), 8000), 0, "8000 Hz"),
    ],
)
def test_what_cannot_be_mixed_is_explained(speech, noise, snr_db, message):
    with pytest.raises(UnmaskError, match=message):
        mix(speech, noise, RATE, snr_db)


@given(st.integers(2, 3000), st.integers(0, 9000), st.integers(0, 99))
def test_segments_never_cross_halves(recorded, length, seed):
    signs = np.where(np.arange(recorded) < recorded // 2, 1, -1).astype(np.float32)
    noise, rng = Noise("step", (signs, 2 * signs), RATE), np.random.default_rng(seed)
    first, second = (h.segment(length, rng) for h in (noise.first_half(), noise.second_half()))
    assert len(first) == len(second) == length
    assert (first > 0).all() and (second < 0).all()


def test_a_short_recording_loops_without_a_click_or_a_dip():
    rng = np.random.default_rng(0)
    ramp = Noise("ramp", (np.linspace(-1, 1, 4000, dtype=np.float32),), RATE)
    assert np.abs(np.diff(ramp.segment(RATE, rng))).max() < 0.01
    # Recordings this short are nearly all crossfade.
    loops = [Noise("hiss", (white(700, seed),), RATE).segment(3800, rng) for seed in range(30)]
    assert np.var(loops) == pytest.approx(1, abs=0.05)


def test_a_folder_loads_at_one_rate_and_a_silent_file_is_named(tmp_path, speak):
    speak(tmp_path / "rain/a.wav", 1, rate_hz=44100)
    speak(tmp_path / "rain/b.flac", 2)
    noise = load_noise(tmp_path / "rain", RATE)
    assert (noise.name, noise.duration_s) == ("rain", 3)
    soundfile.write(tmp_path / "rain/quiet.wav", np.zeros(99), RATE)
    with pytest.warns(UnmaskWarning, match=r"quiet\.wav is silent"):
        assert load_noise(tmp_path / "rain", RATE).duration_s == 3
    with pytest.raises(UnmaskError, match=r"quiet\.wav is silent"):
        load_noise(tmp_path / "rain/quiet.wav", RATE)


def test_loading_noise_holds_it_once(tmp_path, speak):
    speak(tmp_path / "long.wav", 200)
    tracemalloc.start()
    noise = load_noise(tmp_path / "long.wav", RATE).second_half()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * 4 * RATE * 2 * noise.duration_s


@pytest.mark.parametrize(("speech_offset", "noise_offset"), [(0, 0.01), (0.1, 0), (-0.1, 0.01)])
def test_an_offset_is_not_counted_as_sound(speech_offset, noise_offset):
    speech, noise = 0.05 * white(RATE) + speech_offset, 0.005 * white(3 * RATE, 1) + noise_offset
    mixture = mix(speech, noise, RATE, 0)
    stems = np.array([mixture.speech, mixture.noise])[:, mixture.extent]
    for speech_power, noise_power in stems.var(axis=1), np.mean(stems**2, axis=1):
        assert 10 * np.log10(speech_power / noise_power) == pytest.approx(0, abs=0.01)


def test_a_silent_half_is_named():
    with pytest.raises(UnmaskError, match="second half of the noise bang"):
        Noise("bang", (np.r_[white(9), np.zeros(99)],), RATE).second_half()
