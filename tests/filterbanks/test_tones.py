"""Subtracting hum, buzz and whine, and leaving voices alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from levels import at_level, level_db

from unmask.audio.resampling import resample
from unmask.demo.material import sentences
from unmask.filterbanks.tones import ToneRemover
from unmask.stages import join, run_blocks, run_whole

RATE_HZ = 16000


@pytest.fixture(scope="module")
def speech():
    """20 s at -28 dBFS, with a breath between the sentences."""
    parts = [np.pad(one.samples, (0, 4000)) for one in sentences("train")[:6]]
    return at_level(join(*parts)[: 20 * RATE_HZ], -28)


def comb(samples, pitch_hz, harmonics, drift_hz=0.0, rate_hz=RATE_HZ):
    time_s = np.arange(samples) / rate_hz
    phase = 2 * np.pi * np.cumsum(pitch_hz + drift_hz * np.sin(time_s / 3)) / rate_hz
    return at_level(sum(np.sin(k * phase + k) / k for k in range(1, harmonics + 1)), -53)


def without_tones(x, causal=False, rate_hz=RATE_HZ):
    return run_whole(ToneRemover(causal).start(rate_hz), x)


@pytest.mark.parametrize(
    ("pitch_hz", "harmonics", "drift_hz"),
    [(50, 5, 0), (60, 5, 0), (49.8, 20, 0.08), (60.1, 20, 0.08), (937, 1, 0), (6203, 1, 0)],
)
def test_lines_go_during_speech_too(speech, pitch_hz, harmonics, drift_hz):
    tones = comb(len(speech), pitch_hz, harmonics, drift_hz)
    assert level_db(without_tones(speech + tones) - speech) < level_db(tones) - (
        15 if drift_hz else 20
    )


def test_a_wandering_whine_goes(speech):
    wide = resample(speech, RATE_HZ, 44100)
    whine = comb(len(wide), 12345, 1, 10, 44100)
    assert level_db(without_tones(wide + whine, rate_hz=44100) - wide) < level_db(whine) - 25


@pytest.mark.parametrize("is_late", [True, False])
def test_hum_that_starts_or_stops_midway_goes_and_is_not_added_elsewhere(speech, is_late):
    is_on = (np.arange(len(speech)) > 9 * RATE_HZ) == is_late
    hum = comb(len(speech), 50, 5) * is_on
    error = without_tones(speech + hum) - speech
    assert max(level_db(error[is_on]), level_db(error[~is_on])) < -53 - 12


@pytest.mark.parametrize(("pitch_hz", "harmonics"), [(50, 5), (60.05, 5), (6203, 1)])
def test_the_causal_form_predicts_lines_once_it_has_heard_them(speech, pitch_hz, harmonics):
    tones = comb(len(speech), pitch_hz, harmonics)
    error = without_tones(speech + tones, causal=True) - speech
    assert level_db(error[3 * RATE_HZ :]) < level_db(tones) - 12


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("pitch_hz", [120, 137, 200])
def test_speech_and_held_notes_stay_even_on_a_harmonic_of_the_mains(speech, causal, pitch_hz):
    note = at_level(comb(6 * RATE_HZ, pitch_hz, 12), -26)
    for x in note, join(speech[: 5 * RATE_HZ], note[: 3 * RATE_HZ], speech[-5 * RATE_HZ :]):
        assert level_db(without_tones(x, causal) - x) < level_db(x) - 20
    assert level_db(without_tones(speech, causal) - speech) < level_db(speech) - 50


@settings(max_examples=6)
@given(st.booleans(), st.lists(st.integers(0, 20 * RATE_HZ), max_size=12))
def test_blocks_do_not_matter_and_silence_stays_silent(speech, causal, cuts):
    x = speech + comb(len(speech), 50, 3)
    x[100_000:130_000] = 0
    x = x[: 10 * RATE_HZ] if causal else x
    in_blocks = join(*run_blocks(ToneRemover(causal).start(RATE_HZ), np.split(x, sorted(cuts))))
    np.testing.assert_array_equal(in_blocks, without_tones(x, causal))
    assert not in_blocks[100_000:130_000].any()


@pytest.mark.parametrize("causal", [False, True])
def test_an_offset_hides_no_hum(speech, causal):
    x, offset = speech[: 8 * RATE_HZ], np.float32(0.1)
    wanted = x if causal else x + offset  # A stream's short windows could not bear it.
    error = without_tones(x + offset + comb(len(x), 50, 5), causal) - wanted
    assert level_db(error[3 * RATE_HZ :]) < -53 - 12


def test_neighbouring_whines_are_each_subtracted_once(speech):
    x = speech[: 8 * RATE_HZ]
    whines = 2 * sum(comb(len(x), 6000 + 130 * index, 1, 10) for index in range(4))
    assert level_db(without_tones(x + whines) - x) < level_db(whines) - 10


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("pitch_hz", [110, 120, 230])
@pytest.mark.parametrize(("cough_db", "fade_db"), [(-70, 12), (-16, 0)])
def test_a_held_vowel_stays_if_it_fades_or_follows_a_cough(causal, pitch_hz, cough_db, fade_db):
    time_s = np.arange(6 * RATE_HZ) / RATE_HZ
    wander = 0.002 * np.sin(33 * time_s) + 0.002 * np.sin(5 * time_s)
    phase = 2 * np.pi * pitch_hz * np.cumsum(1 + wander) / RATE_HZ
    vowel = sum(np.sin(k * phase) / k**0.5 for k in range(1, 12))
    cough = at_level(np.random.default_rng(0).standard_normal(RATE_HZ // 2), cough_db)
    x = join(cough, at_level(vowel * 10 ** (-fade_db * time_s / 120), -26))
    assert level_db(without_tones(x, causal) - x) < -26 - 20


def test_loud_buzz_at_a_voices_pitch_and_a_whine_beside_it_go(speech):
    x = speech[: 12 * RATE_HZ]
    tones = 4 * (comb(len(x), 100, 6) + comb(len(x), 937, 1))
    assert level_db(without_tones(x + tones) - x) < level_db(tones) - 15
