from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal, stats

from unmask import UnmaskError
from unmask.core.long_arrays import Spool
from unmask.corpus import generated
from unmask.corpus.speech import find_speech

RATE = 16000


def density_db(x, centres_hz):
    hz, power = signal.welch(x, RATE, nperseg=4096)
    return 10 * np.log10([power[abs(hz / centre - 1) < 0.1].mean() for centre in centres_hz])


def modulation(x):
    """The depth of the intensity's modulation in the octaves around 1, 2, 4, 8, 16 and 32 Hz."""
    spectrum = abs(np.fft.rfft(x.astype(float) ** 2))
    hz = np.fft.rfftfreq(len(x), 1 / RATE)
    octaves = [(hz > centre / 2**0.5) & (hz < centre * 2**0.5) for centre in 2 ** np.arange(6)]
    return np.array([2 * np.linalg.norm(spectrum[octave]) / spectrum[0] for octave in octaves])


@pytest.mark.parametrize("kind", generated.GENERATORS)
@pytest.mark.parametrize(("duration_s", "rate_hz"), [(0.1, 8000), (1.37, 44100)])
def test_every_kind_is_seeded_sized_and_labelled(tmp_path, speak, kind, duration_s, rate_hz):
    speak(tmp_path / "a.wav")
    options = {"speech": find_speech(tmp_path), "talkers": 1} if kind == "babble" else {}
    noises = [
        generated.generate_noise(kind, duration_s, rate_hz, seed=seed, **options)
        for seed in (0, 0, 1)
    ]
    a, b, c = (noise.recordings[0] for noise in noises)
    assert (a.dtype, a.shape) == (np.float32, (round(duration_s * rate_hz),))
    assert (a == b).all() and (a != c).any()
    assert abs(a).max() < 1 and 0.02 < a.std() < 0.051
    assert "imitation" in noises[0].name


def test_speech_shaped_noise_is_steady_with_the_male_spectrum():
    x = generated.speech_shaped(30, RATE)
    levels = density_db(x, [50, 200, 400, 1000, 2000, 4000])
    np.testing.assert_allclose(levels - levels[2], [-12, 0, 0, -9, -18, -27], atol=1.2)
    assert modulation(x)[:4].max() < 0.25


def test_synthetic_syllables_fluctuate_near_four_hertz():
    x = generated.speech_modulated(60, RATE)
    assert modulation(x).argmax() == 2 and modulation(x)[2] > 0.8
    levels = density_db(x, [400, 1500, 4000])
    np.testing.assert_allclose(levels - levels[0], [0, -14.3, -27], atol=2)


def test_speech_modulated_noise_keeps_the_envelope_and_loses_the_waveform(tmp_path, speak):
    speech = speak(tmp_path / "a.wav", 5)
    x = generated.speech_modulated(5, RATE, speech=find_speech(tmp_path))
    envelopes = [y.reshape(-1, 800).std(axis=1) for y in (speech, x)]
    assert np.corrcoef(envelopes)[0, 1] > 0.9
    assert abs(np.corrcoef(speech, x)[0, 1]) < 0.05


def test_modulated_pink_has_its_slope_and_depth():
    x = generated.modulated_pink(30, RATE)
    np.testing.assert_allclose(np.diff(density_db(x, [250, 1000, 4000])), -6, atol=0.6)
    # The intensity of 1 + sin is 3/2 + 2 sin - cos(2 .)/2.
    lines = abs(np.fft.rfft(x**2))[[0, 8 * 30, 16 * 30]]
    np.testing.assert_allclose(2 * lines[1:] / lines[0], [4 / 3, 1 / 3], atol=0.05)


def test_crackling_is_impulsive():
    assert stats.kurtosis(generated.crackling(10, RATE)) > 10


def test_babble_has_each_talker_at_one_level(tmp_path):
    for hz, level in ((500, 0.5), (1000, 0.005), (2000, 0.05)):
        tone = level * np.sin(2 * np.pi * hz / RATE * np.arange(2 * RATE))
        soundfile.write(tmp_path / f"{hz}.wav", tone, RATE)
    speech = find_speech(tmp_path)
    spectrum = abs(np.fft.rfft(generated.babble(5, RATE, speech=speech, talkers=3)))
    levels = [np.linalg.norm(spectrum[line - 500 : line + 500]) for line in (2500, 5000, 10000)]
    np.testing.assert_allclose(levels, np.linalg.norm(spectrum) / 3**0.5, rtol=0.01)
    with pytest.raises(UnmaskError, match="the speech has 3"):
        generated.babble(5, RATE, speech=speech, talkers=4)


def test_the_halves_of_a_babble_from_little_speech_share_none():
    tones = [(np.sin(2 * np.pi * hz / RATE * np.arange(2 * RATE)), RATE) for hz in (500, 1000)]
    speech = [replace(one, talker="ann") for one in find_speech(tones)]
    halves = generated.babble(20, RATE, speech=speech, talkers=1).reshape(2, -1)
    first, second = (np.diff(density_db(half, [500, 1000]))[0] for half in halves)
    assert first * second < -(40**2)


@pytest.mark.parametrize("duration_s", [0, -1, float("nan"), 1e9])
def test_an_impossible_duration_is_refused(duration_s):
    with pytest.raises(UnmaskError, match="the duration is"):
        generated.speech_shaped(duration_s, RATE)


@pytest.mark.parametrize(
    "kind", ["speech-shaped", "speech-modulated", "modulated-pink", "crackling"]
)
def test_a_noise_made_in_stretches_is_the_same_kind_of_noise(tmp_path, monkeypatch, kind):
    whole = generated.generate_noise(kind, 30, RATE).recordings[0]
    monkeypatch.setattr(generated, "_LONGEST_STRETCH", 70_000)
    with Spool(tmp_path) as spool:
        x = np.asarray(generated.generate_noise(kind, 30, RATE, spool=spool).recordings[0])
    assert x.shape == whole.shape
    centres_hz = [200, 1000, 4000, 7000]  # A click at a joint would show in the highest.
    shapes_db = [np.diff(density_db(one, centres_hz)) for one in (x, whole)]
    np.testing.assert_allclose(*shapes_db, atol=2 if kind == "speech-modulated" else 0.5)
    if kind == "modulated-pink":  # The envelope runs on in phase.
        assert x.reshape(-1, RATE // 8).std(axis=0)[1490:1510].max() < 1e-4
