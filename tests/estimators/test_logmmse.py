import dataclasses

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask.estimators.logmmse import LogMmse
from unmask.stages import join, run_whole

NOISE = 0.1 * np.random.default_rng(0).standard_normal(32000).astype(np.float32)


def magnitudes(x):
    return run_whole(unmask.load_model("logmmse").features.start(16000), x)


def test_agrees_with_voicebox(shared):
    golden = np.load(shared / "reference/voicebox_logmmse.npz")
    noisy, _ = soundfile.read(shared / "reference/noisy_16k.wav")
    model = unmask.load_model("logmmse")
    tolerance = 1e-5 * np.abs(golden["enhanced"]).max()
    assert np.abs(unmask.enhance(noisy, 16000, "LogMMSE") - golden["enhanced"]).max() < tolerance
    brief = dataclasses.replace(model, estimator=LogMmse(initial_s=0.064))
    opening = unmask.enhance(noisy, 16000, brief)[:8000]
    assert np.abs(opening - golden["enhanced_default_0_8000"]).max() < tolerance
    tracks = model.estimator.track(magnitudes(noisy))
    power = tracks.noise_power.T[::4] * 512**2
    np.testing.assert_allclose(power, golden["noise_psd_every4"], rtol=1e-2)
    np.testing.assert_allclose(tracks.gain.T[::8], golden["gain_every8"], rtol=1e-2)


def test_prior_snr_finds_a_tone_burst():
    x = NOISE.copy()
    x[16000:20000] += 0.1 * np.sin(2 * np.pi * 1000 / 16000 * np.arange(4000))
    prior_db = 10 * np.log10(LogMmse().track(magnitudes(x)).prior_snr)
    assert prior_db[32, 66:75].mean() == pytest.approx(20, abs=3)
    assert np.median(prior_db[100]) < -5


@given(st.lists(st.integers(0, 60), max_size=5), st.integers(0, 30))
def test_blocks_equal_the_whole(cuts, silent_frames):
    frames = np.pad(magnitudes(NOISE[:8000]), ((0, 0), (silent_frames, 0)))
    runner = LogMmse().start()
    blocks = [runner.process(block) for block in np.split(frames, sorted(cuts), axis=1)]
    np.testing.assert_allclose(join(*blocks, runner.flush()), LogMmse().track(frames).gain, 1e-5)


@pytest.mark.parametrize("rate_hz", [8000, 16000, 44100])
def test_digital_silence_neither_sounds_nor_resets_the_noise_estimate(rate_hz):
    gap = np.zeros(rate_hz, np.float32)
    noise = np.resize(NOISE, rate_hz)
    cleaned = unmask.enhance(join(gap, noise, gap, noise), rate_hz, "logmmse").reshape(8, -1)
    assert not cleaned[0].any()
    assert max(cleaned[2].std(), cleaned[6].std()) < 0.5 * noise.std()


@pytest.mark.parametrize("length", [0, 1, 255, 257, 1009])
def test_short_input_keeps_its_length(length):
    for x in NOISE[:length], np.zeros(length):
        cleaned = unmask.enhance(x, 16000, "logmmse")
        assert cleaned.shape == x.shape and np.isfinite(cleaned).all()


def test_level_does_not_matter_and_the_model_can_be_saved(tmp_path):
    unmask.save_model(unmask.load_model("logmmse"), tmp_path / "copy")
    quiet = unmask.enhance(NOISE * 1e-6, 16000, tmp_path / "copy")
    np.testing.assert_allclose(quiet * 1e6, unmask.enhance(NOISE, 16000, "logmmse"), atol=1e-4)
