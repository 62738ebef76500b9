"""The shipped models on what people bring: any voice, mild noise, treble, pauses and channels."""

import numpy as np
import pytest
from levels import at_level, level_db
from scipy import signal

import unmask
from unmask.audio.resampling import resample
from unmask.demo.material import sentences
from unmask.filterbanks.tones import ToneRemover
from unmask.models import driver
from unmask.stages import join

RATE_HZ = 16000
models = pytest.mark.parametrize("model", ["general", "live"])


def noise(samples, decibels, seed=0):
    white = np.random.default_rng(seed).standard_normal(samples)
    return at_level(signal.lfilter([1], [1, -0.9], white), decibels)


@pytest.fixture(scope="module")
def talkers():
    """A man and a woman, 3 s each."""
    return [at_level(one.samples[: 3 * RATE_HZ], -28) for one in sentences("test")[:2]]


def cleaned_and_link(x, model, link="auto"):
    cleaned = driver.enhance_blocks(
        lambda: [x], RATE_HZ, len(x), unmask.load_model(model), None, link
    )
    return join(*cleaned), cleaned.linker.shared_part


@models
def test_a_high_voice_is_kept(talkers, model):
    for voice in (resample(x, round(1.9 * RATE_HZ), RATE_HZ) for x in talkers):
        assert unmask.stoi(voice, unmask.enhance(voice, RATE_HZ, model), RATE_HZ) > 0.98


def held_vowel(pitch_hz, seconds):
    time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    pitch_hz = pitch_hz * (1 + 0.008 * np.sin(33 * time_s) + 0.004 * np.sin(5 * time_s))
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    vowel = sum(np.cos(k * phase) for k in range(1, int(7900 / pitch_hz.max()) + 1))
    vowel = signal.lfilter([1], [1, -0.9], vowel)
    for formant_hz in 750, 1250, 2700:
        pole = 0.975 * np.exp(2j * np.pi * formant_hz / RATE_HZ)
        vowel = signal.lfilter([1], np.poly([pole, pole.conj()]), vowel)
    return np.pad(at_level(vowel * signal.windows.tukey(len(vowel), 0.08), -26), 4000)


@models
def test_a_held_vowel_keeps_its_level(model):
    vowel = held_vowel(190, 4)
    x = vowel + noise(len(vowel), -70)
    assert level_db(unmask.enhance(x, RATE_HZ, model)) > level_db(x) - 1


@models
@pytest.mark.parametrize("pitch_hz", [220, 590, 780, 990])
def test_a_held_note_between_sentences_keeps_its_level(talkers, model, pitch_hz):
    vowel = held_vowel(pitch_hz, 2)
    x = join(talkers[0], vowel, talkers[1])
    y = unmask.enhance(x + noise(len(x), -65), RATE_HZ, model)
    assert level_db(y[3 * RATE_HZ : -3 * RATE_HZ]) > level_db(vowel) - 1


@models
def test_a_large_offset_costs_no_intelligibility(talkers, model):
    speech = np.tile(join(*talkers), 2)
    x, late = speech + noise(len(speech), -30), slice(6 * RATE_HZ, None)
    plain, offset = (unmask.enhance(x + shift, RATE_HZ, model)[late] for shift in (0, 0.8))
    before, after = (unmask.stoi(speech[late], y, RATE_HZ) for y in (plain, offset))
    assert after > before - 0.02


@models
def test_hiss_in_a_long_pause_falls_steadily(talkers, model):
    speech = join(talkers[0], np.zeros(26 * RATE_HZ), talkers[1])
    hiss = noise(len(speech), -68)
    y = unmask.enhance(speech + hiss, RATE_HZ, model)
    seconds = (slice(s * RATE_HZ, (s + 1) * RATE_HZ) for s in range(4, 28))
    falls_db = [level_db(hiss[second]) - level_db(y[second]) for second in seconds]
    assert min(falls_db) > 15 and np.ptp(falls_db) < 6


@models
def test_treble_is_judged_by_its_own_content(talkers, model):
    """The same voice has hiss above 9 kHz, or treble of its own that follows its fricatives."""
    low = resample(join(*talkers), RATE_HZ, 48000)
    above = signal.butter(8, 9000, "highpass", fs=48000, output="sos")
    hiss = signal.sosfilt(above, np.random.default_rng(0).standard_normal(len(low)))
    fricatives = signal.sosfilt(signal.butter(8, 5000, "highpass", fs=48000, output="sos"), low)
    own = hiss * np.convolve(np.abs(fricatives), np.hanning(480), "same")

    def fall_db(treble):
        y = unmask.enhance(low + at_level(treble, -52), 48000, model)
        return -52 - level_db(signal.sosfilt(above, y))

    assert fall_db(own) < 3 and fall_db(hiss) > 10


def test_the_limit_on_attenuation_holds_for_hum_too(talkers):
    speech = join(talkers[0], np.zeros(3 * RATE_HZ), talkers[1])
    hum = at_level(np.sin(np.arange(len(speech)) * (2 * np.pi * 100 / RATE_HZ)), -50)
    pause = slice(4 * RATE_HZ, 5 * RATE_HZ)
    y = unmask.enhance(speech + hum, RATE_HZ, max_attenuation_db=12)
    assert level_db(y[pause]) == pytest.approx(-62, abs=0.5)


@models
@pytest.mark.parametrize("bleed", [0, 0.06])
def test_tracks_with_different_talkers_are_cleaned_apart(talkers, model, bleed):
    host, guest = join(talkers[0], 0 * talkers[1]), join(0 * talkers[0], talkers[1])
    tracks = np.array([host + bleed * guest, guest + bleed * host])
    tracks += np.array([noise(len(host), -75), noise(len(host), -40, 1)])
    together, shared_part = cleaned_and_link(tracks, model)
    alone, linked = (unmask.enhance(tracks, RATE_HZ, model, link=link) for link in ("off", "ON"))
    np.testing.assert_allclose(alone[1], unmask.enhance(tracks[1], RATE_HZ, model), atol=1e-6)
    leak_db, least_db, most_db = (level_db(y[1, : 3 * RATE_HZ]) for y in (together, alone, linked))
    assert leak_db < max(least_db, -80) + 3 < most_db
    assert shared_part < 0.1


@models
def test_two_talkers_at_once_on_their_own_tracks_are_apart(talkers, model):
    tracks = np.array([join(*talkers), join(*talkers[::-1])])
    assert cleaned_and_link(tracks + noise(tracks.shape[1], -50), model)[1] < 0.2


@models
def test_ears_share_a_mask_that_costs_the_better_one_nothing(talkers, model):
    speech = join(*talkers)
    ears = np.array([speech + noise(len(speech), -24), speech + noise(len(speech), -36, 1)])
    together, shared_part = cleaned_and_link(ears, model)
    alone = unmask.enhance(ears[1], RATE_HZ, model)
    assert shared_part > 0.9
    assert unmask.stoi(speech, together[1], RATE_HZ) > unmask.stoi(speech, alone, RATE_HZ) - 0.005


@models
def test_a_shadowed_ear_in_diffuse_noise_costs_the_better_one_little(talkers, model):
    speech = join(*talkers)
    ears = np.array([speech + noise(len(speech), -25), speech / 2 + noise(len(speech), -25, 1)])
    together, alone = (unmask.enhance(ears, RATE_HZ, model, link=link)[0] for link in ("on", "off"))
    assert unmask.stoi(speech, together, RATE_HZ) > unmask.stoi(speech, alone, RATE_HZ) - 0.005


@models
def test_a_shared_mask_keeps_a_talker_who_is_only_in_the_noisier_channel(talkers, model):
    host, guest = join(talkers[0], 0 * talkers[1]), join(0 * talkers[0], talkers[1])
    tracks = np.array([host + noise(len(host), -80), guest + noise(len(host), -40, 1)])
    y = unmask.enhance(tracks, RATE_HZ, model, link="on")
    assert unmask.stoi(guest, y[1], RATE_HZ) > unmask.stoi(guest, tracks[1], RATE_HZ) - 0.01


def test_an_unknown_link_is_refused():
    with pytest.raises(unmask.UnmaskError, match="'auto', 'on', 'off'"):
        unmask.enhance(np.zeros((2, 100)), RATE_HZ, link="stereo")


@pytest.mark.parametrize("channels", [1, 2])
def test_threads_change_no_sample(talkers, channels):
    x = np.resize(join(*talkers), (channels, 33 * RATE_HZ)) + noise(33 * RATE_HZ, -35)
    np.testing.assert_array_equal(unmask.enhance(x, RATE_HZ, threads=3), unmask.enhance(x, RATE_HZ))


def test_channels_may_begin_at_different_times(talkers):
    """Log-MMSE holds back the first sound of each."""
    x = np.array(talkers) + noise(len(talkers[0]), -45)
    x[1, :RATE_HZ] = 0
    stream = unmask.Stream(RATE_HZ, "logmmse", 2, link="off")
    y = join(*map(stream.process, np.array_split(x, 40, 1)), stream.flush())
    alone = [unmask.enhance(channel, RATE_HZ, "logmmse") for channel in x]
    np.testing.assert_allclose(y[:, stream.latency_samples :], alone, atol=1e-6)


def test_a_silent_channel_has_no_say_in_a_shared_mask(talkers):
    quiet_units = unmask.Framewise(lambda magnitudes: magnitudes < 1e-4)
    model = unmask.Model(unmask.Spectrum(), quiet_units, unmask.Stft())
    x = talkers[0]
    y = unmask.enhance(np.array([0 * x, x]), RATE_HZ, model, link="on")
    np.testing.assert_allclose(y[1], unmask.enhance(x, RATE_HZ, model), atol=1e-6)


def test_whole_numbers_may_be_floats():
    assert unmask.enhance(np.ones(99), RATE_HZ, threads=2.0).shape == (99,)
    assert unmask.Stream(RATE_HZ, channels=2.0).process(np.ones((2, 9))).shape == (2, 9)


@pytest.mark.parametrize("setting", [{"steady_pauses": True}, {"prefilter": ToneRemover}])
def test_a_setting_that_cannot_run_is_refused_at_once(setting):
    stages = unmask.LogAms(), unmask.Framewise(np.sum), unmask.GammatoneSynthesis()
    with pytest.raises(unmask.UnmaskError, match=next(iter(setting))):
        unmask.Model(*stages, **setting)
