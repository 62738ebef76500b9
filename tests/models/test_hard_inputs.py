"""Inputs that break similar tools, through every shipped or built-in model and a GMM-SVM."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmask
from unmask import UnmaskError
from unmask.audio.reading import find_audio, read, read_mono
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.models import driver
from unmask.models.file import BUILT_IN, SHIPPED
from unmask.training import may2015

RATE_HZ = 16000
NAMES = sorted({"general", *BUILT_IN, *(path.stem for path in SHIPPED.glob("*.unmask"))})
DEMO = Path(unmask.__file__).parent / "demo" / "speech"
HISS = np.random.default_rng(0).standard_normal(10 * RATE_HZ, np.float32)


@pytest.fixture(scope="module", params=[*NAMES, "gmm-svm"])
def model(request):
    if request.param in NAMES:
        return request.param
    files = find_audio(DEMO / "train")[:8]
    sentences = [Sentence(read_mono(path, RATE_HZ), path.name, "demo") for path in files]
    settings = may2015.Settings(components=2, svm_sentences=1, validation_sentences=1)
    return may2015.fit(sentences, Noise("white", (HISS,), RATE_HZ), settings)


@pytest.fixture(scope="module")
def speech():
    x = np.pad(read_mono(find_audio(DEMO / "test")[0], RATE_HZ)[: 3 * RATE_HZ], (4000, 0))
    return x / np.abs(x).max() / 2


@pytest.fixture(scope="module")
def noisy(speech):
    return speech + HISS[: len(speech)] * speech.std() / 2


def error_db(actual, expected):
    return 10 * np.log10(np.sum((actual - expected) ** 2) / np.sum(expected**2) + 1e-30)


def mask_change(x, other, model):
    first, second = (unmask.estimate_mask(one, RATE_HZ, model).values for one in (x, other))
    return np.abs(first - second).mean()


def lag(x, y):
    products = np.fft.irfft(np.fft.rfft(y, 2 * len(x)) * np.fft.rfft(x, 2 * len(x)).conj())
    return (products.argmax() + len(x)) % (2 * len(x)) - len(x)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate_hz", [16000, 44100])
def test_zeros_stay_zeros(model, rate_hz):
    assert not unmask.enhance(np.zeros((2, 20000)), rate_hz, model).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sound_before", [False, True])
def test_a_long_zeroed_gap_harms_nothing(model, speech, noisy, sound_before):
    gap = np.zeros(128 * 1000, np.float32)
    y = unmask.enhance(
        np.concatenate([noisy[: sound_before * len(noisy)], gap, noisy]), RATE_HZ, model
    )
    assert np.abs(y[-len(noisy) - len(gap) : -len(noisy)][4000:-4000]).max() < 2**-24
    alone_db = error_db(unmask.enhance(noisy, RATE_HZ, model), speech)
    for part in [y[-len(noisy) :], y[: len(noisy)]][: 1 + sound_before]:
        assert error_db(part, speech) < alone_db + 1


def test_integers_and_floats_of_either_scale_give_one_mask(model, noisy):
    short = np.int16(noisy * 32768)
    for other in (short.astype(np.int32) << 16, short / 32768, short.astype(np.float32)):
        assert mask_change(short, other, model) < 1e-3


def test_time_on_the_first_axis_is_refused_with_the_fix(model):
    huge = np.broadcast_to(0.0, (10**11, 2))  # A copy of it could not be allocated.
    with pytest.raises(UnmaskError, match=r"\(100000000000, 2\).*x\.T"):
        unmask.enhance(huge, RATE_HZ, model)


def test_an_off_centre_talker_stays_there(model, speech):
    ears = np.array([speech, np.roll(speech, 8) / 2])
    noise = HISS[: ears.size].reshape(ears.shape) * speech.std() / 10
    left, right = unmask.enhance(ears + noise, RATE_HZ, model)
    assert lag(left, right) == 8
    assert 20 * np.log10(left.std() / right.std()) == pytest.approx(6.02, abs=0.3)


@pytest.mark.parametrize("rate_hz", [8000, 16000, 44100, 192_000])
def test_every_length_comes_back_with_no_lag(model, rate_hz):
    synthesis = unmask.load_model(model).synthesis
    hop = round(synthesis.grid(synthesis.working_rate_hz(rate_hz)).hop_s * rate_hz)
    for samples in (0, 1, hop - 1, hop + 1, 10007):
        y = unmask.enhance(HISS[:samples] / 10, rate_hz, model, max_attenuation_db=12)
        assert y.shape == (samples,) and np.isfinite(y).all()
        assert samples < 2 or lag(HISS[:samples], y) == 0


@pytest.mark.parametrize("place", [0, 29, -30, -1])
def test_a_click_at_an_end_stays_there(model, place):
    x = HISS[:16001] / 1e4
    x[place] = 0.9
    y = np.abs(unmask.enhance(x, RATE_HZ, model, max_attenuation_db=20))
    assert y.argmax() == place % len(x)
    assert (y[:4000] if place < 0 else y[-4000:]).max() < 1e-3


def test_clean_speech_is_left_alone_at_every_level(model, speech):
    unit = speech / speech.std()
    for level_db in (-60, -35, -10):
        x = unit * np.float32(10 ** (level_db / 20))
        assert mask_change(x, unit / 20, model) < 1e-2
        assert error_db(unmask.enhance(x, RATE_HZ, model), x) < -15


def test_a_file_at_full_scale_neither_wraps_nor_clips_silently(model, noisy, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.clip(noisy * 20, -1, 1), RATE_HZ, "PCM_24")
    (result,) = unmask.enhance_files(tmp_path / "in.wav", tmp_path / "out.wav", model)
    free = unmask.enhance(*read(result.input), model)
    assert result.clipped_samples == np.sum(np.abs(free) > 1)
    assert soundfile.info(result.output).subtype == "PCM_24"
    np.testing.assert_allclose(read(result.output)[0], free.clip(-1, 1), atol=1e-4)


def test_strength_zero_returns_the_input(model, noisy, tmp_path):
    np.testing.assert_array_equal(unmask.enhance(noisy, 44100, model, max_attenuation_db=0), noisy)
    soundfile.write(tmp_path / "in.wav", noisy, 44100)
    unmask.enhance_files(tmp_path / "in.wav", tmp_path / "out.wav", model, max_attenuation_db=0)
    assert (tmp_path / "out.wav").read_bytes() == (tmp_path / "in.wav").read_bytes()


def test_sound_above_8_khz_follows_the_top_bands(model):
    x = HISS[:48000] / 10
    spectra = np.abs(np.fft.rfft([unmask.enhance(x, 48000, model, max_attenuation_db=12), x])) ** 2
    gains_db = [
        10 * np.log10(np.divide(*spectra[:, hz : hz + 1000].sum(axis=1)))
        for hz in (6500, 9000, 20000)
    ]
    assert np.ptp(gains_db) < 2 and min(gains_db) > -12.5


@pytest.mark.parametrize("samples", [0, 1, 200_003])
def test_a_second_analysis_for_many_channels_gives_the_same_sound(
    model, noisy, samples, monkeypatch
):
    x = np.resize(noisy, (2, samples))
    expected = unmask.enhance(x, RATE_HZ, model, max_attenuation_db=20)
    monkeypatch.setattr(driver, "MOST_SHARED_SAMPLES", -1)
    actual = unmask.enhance(x, RATE_HZ, model, max_attenuation_db=20)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_blocks_leave_no_seam(model, noisy):
    x = np.tile(noisy, 8)[None]
    outputs = [
        np.hstack(
            list(driver.enhance_blocks(blocks.copy, RATE_HZ, 1, unmask.load_model(model), None))
        )
        for blocks in ([x], np.array_split(x, 13, axis=1))
    ]
    np.testing.assert_allclose(*outputs, atol=1e-4)
