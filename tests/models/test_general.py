"""The shipped general model, and the windows that it runs in."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask.audio.resampling import resample
from unmask.demo.material import sentences
from unmask.stages import join, run_whole

pytestmark = pytest.mark.any_version

MODELS = ["general", "live"]


@pytest.fixture(scope="module")
def mixture():
    speech = join(*(sentence.samples for sentence in sentences("test")))
    return unmask.mix(speech, unmask.generate_noise("speech-shaped", 30, 16000), 16000, 0)


@pytest.mark.parametrize("model", MODELS)
def test_it_makes_a_real_recording_more_intelligible(shared, model):
    clean, noisy = (
        soundfile.read(shared / f"reference/{n}_16k.wav")[0] for n in ("clean", "noisy")
    )
    cleaned = unmask.enhance(noisy, 16000, model)
    assert unmask.estoi(clean, cleaned, 16000) > unmask.estoi(clean, noisy, 16000) + 0.08
    assert unmask.si_sdr(clean, cleaned) > 5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("level_db", [-70, 0])
def test_clean_speech_is_left_alone_at_any_level(mixture, model, level_db):
    clean = mixture.speech / np.abs(mixture.speech).max() * 10 ** (level_db / 20)
    assert unmask.stoi(clean, unmask.enhance(clean, 16000, model), 16000) > 0.98


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rate_hz", [8000, 44100, 48000])
def test_stereo_at_other_rates_is_cleaned_as_well(mixture, model, rate_hz):
    clean, noisy = resample(np.array([mixture.speech, mixture.noisy]), 16000, rate_hz)
    cleaned = unmask.enhance(np.array([noisy, -noisy / 2]), rate_hz, model)
    np.testing.assert_allclose(cleaned[1], -cleaned[0] / 2, atol=1e-6)
    usual_db = unmask.si_sdr(mixture.speech, unmask.enhance(mixture.noisy, 16000, model))
    assert unmask.si_sdr(clean, cleaned[0]) > usual_db - 1.5


@pytest.mark.parametrize("model", MODELS)
def test_rumble_and_offset_are_removed(mixture, model):
    low = mixture.speech.std() * (
        1 + np.sin(np.arange(len(mixture.speech)) * 2 * np.pi * 25 / 16000)
    )
    assert unmask.si_sdr(mixture.speech, unmask.enhance(mixture.speech + low, 16000, model)) > 15


@given(st.integers(0, 300), st.lists(st.integers(0, 300), max_size=4))
def test_windows_do_not_depend_on_blocks(frames, cuts):
    network = unmask.load_model("general").estimator
    small = replace(network, window_frames=64, overlap_frames=16)
    vars(small)["session"] = network.session
    spectra = np.random.default_rng(frames).random((257, 2 * frames), np.float32).view(np.complex64)
    runner = small.start()
    pieces = [runner.process(block) for block in np.split(spectra, sorted(cuts), axis=1)]
    whole = run_whole(small.start(), spectra)
    assert whole.shape == spectra.shape
    np.testing.assert_array_equal(join(*pieces, runner.flush()), whole)


def test_windows_leave_no_seam(mixture):
    model = unmask.load_model("general")
    noisy = np.resize(mixture.noisy, 25 * 16000)
    at_once = replace(model, estimator=replace(model.estimator, window_frames=4096))
    masks = [unmask.estimate_mask(noisy, 16000, one).values for one in (model, at_once)]
    differences = np.abs(masks[0] - masks[1]).mean(axis=0)
    assert differences.max() < 0.1
    assert differences.mean() < 0.02


def test_it_runs_without_torch_and_with_telemetry_off(tmp_path):
    script = """if True:
        import os, sys, numpy, unmask

        def watch(event, details):
            if event == "import" and details[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"))

        sys.addaudithook(watch)
        unmask.enhance(numpy.ones(1000), 16000)
        print("torch" in sys.modules)
    """
    hidden = ("CI", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    environment["HOME"] = str(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["1", "False"]
    assert not list(tmp_path.iterdir())


def test_telemetry_is_off_for_the_users_own_import_of_onnx_runtime(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = "import os, unmask; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"1"


def test_a_damaged_network_is_refused():
    model = unmask.load_model("general")
    with pytest.raises(unmask.UnmaskError, match="network is damaged"):
        replace(model, estimator=replace(model.estimator, graph=model.estimator.graph[:999]))
