"""Live cleaning: the Stream class, the stream command and the exported graph."""

import json
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask import Stream, UnmaskError
from unmask.demo.material import sentences
from unmask.estimators.onnx_runtime import open_session
from unmask.stages import join

pytestmark = pytest.mark.any_version

COMMAND = [sys.executable, "-m", "unmask", "stream", "--rate", "16000"]


@pytest.fixture(scope="module")
def mixture():
    speech = sentences("test")[0].samples[:32000]
    return unmask.mix(speech, unmask.generate_noise("speech-shaped", 5, 16000), 16000, 5)


def streamed(stream, x, cuts=()):
    blocks = np.split(x, cuts, axis=-1)
    outputs = [stream.process(block) for block in blocks]
    assert [output.shape for output in outputs] == [block.shape for block in blocks]
    return join(*outputs, stream.flush())


@pytest.mark.parametrize(("rate_hz", "most_ms"), [(8000, 8), (16000, 8), (44100, 10), (48000, 10)])
def test_measured_latency_is_the_stated_one(rate_hz, most_ms):
    x = np.random.default_rng(0).standard_normal(rate_hz // 2)
    stream = Stream(rate_hz, max_attenuation_db=10)
    y = streamed(stream, x, range(1, len(x), 7))
    lag = np.correlate(y, x, "valid").argmax()
    assert len(y) == len(x) + lag
    assert 1000 * lag / rate_hz == stream.latency_ms <= most_ms


@pytest.mark.parametrize("size", [1, 37, 160])
def test_blocks_match_the_file_result_delayed(mixture, size):
    stream, expected = Stream(16000), unmask.enhance(mixture.noisy, 16000, "live")
    y = streamed(stream, mixture.noisy, range(size, len(mixture.noisy), size))
    delayed = np.pad(expected, (stream.latency_samples, 0))
    np.testing.assert_allclose(y, delayed, atol=1e-4 * np.abs(expected).max())


@given(st.sampled_from([16000, 44100]), st.lists(st.integers(0, 9000), max_size=30))
def test_random_blocks_match_one_call_and_flush_resets(mixture, rate_hz, cuts):
    stream, x = Stream(rate_hz, channels=2), mixture.noisy[:18000].reshape(2, -1)
    whole = streamed(stream, x)
    np.testing.assert_allclose(
        streamed(stream, x, sorted(cuts)), whole, atol=1e-4 * abs(whole).max()
    )


def test_a_reused_input_buffer_is_safe(mixture):
    stream, buffer, outputs = Stream(16000), np.empty(40, np.float32), []
    for block in mixture.noisy.reshape(-1, 40):
        buffer[:] = block
        outputs.append(stream.process(buffer))
    np.testing.assert_allclose(
        join(*outputs, stream.flush()), streamed(stream, mixture.noisy), atol=1e-4
    )


def test_bad_blocks_are_refused_and_change_nothing(mixture):
    stream, (first, second) = Stream(16000), np.split(mixture.noisy, 2)
    expected = streamed(stream, mixture.noisy, [len(first)])
    start = stream.process(first)
    with pytest.raises(UnmaskError, match="NaN"):
        stream.process(np.array([0.0, np.nan]))
    with pytest.raises(UnmaskError, match=r"takes \(1, samples\)"):
        stream.process(np.zeros((2, 64)))
    np.testing.assert_array_equal(join(start, streamed(stream, second)), expected)


def test_interaural_time_and_level_differences_survive(mixture):
    noise = np.array([mixture.noise, mixture.noise[::-1]]) / 4
    ears = np.array([mixture.speech, np.roll(mixture.speech, 9) / 2]) + noise
    left, right = streamed(Stream(16000, channels=2), ears)
    assert np.correlate(right, left[20:-20], "valid").argmax() - 20 == 9
    assert 20 * np.log10(left.std() / right.std()) == pytest.approx(6, abs=0.5)


def test_minutes_of_sound_and_silence_change_neither_quality_nor_memory(mixture):
    stream, scores = Stream(16000), []
    tracemalloc.start()
    for repeat in range(60):
        y = stream.process(mixture.noisy)
        scores.append(unmask.si_sdr(mixture.speech[:-127], y[127:]))
        if repeat == 30:
            assert not stream.process(np.zeros(16000 * 60))[1000:].any()
        if repeat == 5:
            early = tracemalloc.get_traced_memory()[0]
    late = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert late < early + 100_000
    assert min(scores[5:]) > scores[5] - 0.7


def test_a_model_that_needs_the_whole_recording_cannot_stream():
    model = unmask.Model(unmask.LogAms(), unmask.Framewise(abs), unmask.GammatoneSynthesis())
    with pytest.raises(UnmaskError, match="cannot stream"):
        Stream(16000, model)


def test_the_command_answers_before_its_input_ends(mixture):
    pcm = (np.array([mixture.noisy, mixture.noisy / 2]) * 16000).astype("<i2")
    raw, pipes = pcm.T.tobytes(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "--channels", "2"], bufsize=0, **pipes) as process:
        process.stdin.write(raw[:257])  # It ends within a sample.
        first = process.stdout.read(256)
        rest = process.communicate(raw[257:])[0]
    assert (len(first), process.returncode) == (256, 0)
    y = np.frombuffer(first + rest, "<i2").reshape(-1, 2).T
    np.testing.assert_allclose(y, 32768 * streamed(Stream(16000, channels=2), pcm), atol=1.5)


def test_the_pipelines_in_the_docs_work(mixture, tmp_path):
    if not all(map(shutil.which, ("ffmpeg", "arecord", "aplay"))):
        assert not os.environ.get("CI"), "CI must install ffmpeg and alsa-utils"
        pytest.skip("needs ffmpeg, arecord and aplay")
    page = (Path(__file__).parents[2] / "docs/live.md").read_text("utf-8")
    microphone, file = re.findall(r"```sh\n((?:arecord|ffmpeg).*?)```", page, re.DOTALL)
    soundfile.write(tmp_path / "noisy.wav", mixture.noisy / 2, 16000)
    (tmp_path / ".asoundrc").write_text("pcm.!default { type null }")  # No sound card is used.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in (microphone.replace("arecord", "arecord -d 1"), file):
        environment = os.environ | {"PATH": path, "HOME": str(tmp_path)}
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", script], cwd=tmp_path, env=environment, check=True
        )
    cleaned = soundfile.read(tmp_path / "cleaned.flac")[0]
    assert (
        unmask.si_sdr(mixture.speech, cleaned[127:])
        > unmask.si_sdr(mixture.speech, mixture.noisy) + 2
    )


def test_the_export_is_enough_to_port_the_model(cli, tmp_path):
    assert cli("export", "live", "-o", tmp_path).returncode == 0
    settings, example = (
        json.loads((tmp_path / "settings.json").read_text()),
        np.load(tmp_path / "example.npz"),
    )
    assert "allow_pickle" not in example
    session = open_session(np.fromfile(tmp_path / "model.onnx", np.uint8))
    size, hop, window = settings["fft_size"], settings["hop"], settings["synthesis_window"]
    audio, state = np.pad(example["audio"], (size - hop, size)), example["state"]
    output = np.zeros(len(audio))
    for frame, expected in enumerate(example["mask"]):
        spectrum = np.fft.rfft(audio[frame * hop :][:size] * settings["analysis_window"])
        inputs = {"magnitudes": np.float32(np.abs(spectrum) / size)[None, None], "state": state}
        mask, state = session.run(None, inputs)
        np.testing.assert_allclose(mask[0], expected, atol=1e-3)
        gains = np.maximum(mask[0, 0], settings["floor"])
        output[frame * hop :][: len(window)] += (
            np.fft.irfft(spectrum * gains)[-len(window) :] * window
        )
    np.testing.assert_allclose(output[len(window) - hop :][:16000], example["cleaned"], atol=1e-4)
    assert "already exists" in cli("export", "live", "-o", tmp_path).stderr
    assert "only a network" in cli("export", "logmmse", "-o", tmp_path / "other").stderr
