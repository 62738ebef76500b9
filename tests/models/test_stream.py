"""Live cleaning: the Stream class, the stream command and the exported graph."""

import gc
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
from unmask.filterbanks import lines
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


@pytest.mark.parametrize("delay_ms", [None, 5, 6.5, 8, 20])
@pytest.mark.parametrize("rate_hz", [8000, 11025, 16000, 44100, 48000])
def test_measured_latency_is_the_stated_one(rate_hz, delay_ms):
    x = np.random.default_rng(0).standard_normal(rate_hz // 4)
    stream = Stream(rate_hz, max_attenuation_db=10, delay_ms=delay_ms)
    y = streamed(stream, x, range(1, len(x), 7))
    lag = np.correlate(y, x, "valid").argmax()
    assert len(y) == len(x) + lag
    most_ms = min(delay_ms or 8, 8)
    assert most_ms - 1 < 1000 * lag / rate_hz == stream.latency_ms <= most_ms


@pytest.mark.parametrize(
    ("model", "delay_ms"),
    [("live", 4), ("live", 0), ("live", np.nan), ("logmmse", 8), ("general", 8)],
)
def test_a_delay_out_of_reach_is_refused(model, delay_ms):
    with pytest.raises(UnmaskError, match="delay"):
        Stream(16000, model, delay_ms=delay_ms)


@pytest.mark.parametrize("delay_ms", [5, 8])
def test_no_sample_depends_on_a_later_one(mixture, delay_ms):
    hum = np.sin(np.arange(len(mixture.noisy)) * (2 * np.pi * 50 / 16000)) / 100
    x = np.array([mixture.noisy, mixture.noisy[::-1]]) + hum
    changed = x.copy()
    changed[:, 30_001:] *= -3
    y, other = (streamed(Stream(16000, channels=2, delay_ms=delay_ms), one) for one in (x, changed))
    np.testing.assert_array_equal(y[:, :30_001], other[:, :30_001])
    assert not np.array_equal(y, other)


def test_five_milliseconds_clean_nearly_as_well_as_eight(mixture):
    streams = (Stream(16000, delay_ms=delay_ms) for delay_ms in (5, 8))
    outputs = (streamed(stream, mixture.noisy)[stream.latency_samples :] for stream in streams)
    sooner, later = (unmask.si_sdr(mixture.speech, y) for y in outputs)
    assert later - 1 < sooner < later


def test_gains_follow_the_newest_frame_on_the_callers_bands(mixture):
    centres_hz, stream = (
        np.array([250, 500, 1000, 2000, 4000]),
        Stream(16000, max_attenuation_db=20),
    )
    mask = unmask.estimate_mask(mixture.noisy, 16000, "live")
    edges_hz = [125, 375, 750, 1500, 3000, 5000]
    fine_hz = np.arange(0.125, 8000, 0.25)  # Each stands for the bin that it lies in.
    for frame, block in enumerate(mixture.noisy[:12800].reshape(-1, 64)):
        stream.process(block)
        power = np.maximum(mask.values[np.rint(fine_hz / 31.25).astype(int), frame], 0.1) ** 2
        sums, counts = (np.histogram(fine_hz, edges_hz, weights=w)[0] for w in (power, None))
        np.testing.assert_allclose(stream.gains(centres_hz), np.sqrt(sums / counts), atol=2e-3)
    assert Stream(16000, channels=2).gains(centres_hz).shape == (2, 5)
    for wrong in [], [500, 250], [9000], [np.nan], ["low"]:
        with pytest.raises(UnmaskError, match="rising frequencies"):
            stream.gains(wrong)


def test_channels_are_linked_until_they_are_heard_to_be_tracks(mixture):
    tracks = np.array([mixture.speech, mixture.noise / 4])
    for link, afterwards in ("auto", False), ("on", True):
        stream = Stream(16000, channels=2, link=link)
        assert stream.is_linked
        stream.process(tracks)
        assert stream.is_linked == afterwards


def test_a_huge_sample_is_refused_or_recovered_from(mixture):
    stream = Stream(16000)
    with pytest.raises(UnmaskError):
        stream.process(np.full(3, 3e38, np.float32))
    stream.process(np.full(3, 1e10, np.float32))
    for _ in range(24):
        y = stream.process(mixture.noisy)
        assert np.isfinite(y).all()
    assert unmask.si_sdr(mixture.speech[:-127], y[127:]) > 7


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
    stream, scores, held = Stream(16000), [], []
    tracemalloc.start()
    for repeat in range(60):
        y = stream.process(mixture.noisy)
        scores.append(unmask.si_sdr(mixture.speech[:-127], y[127:]))
        if repeat == 30:
            assert not stream.process(np.zeros(16000 * 60))[1000:].any()
        for tables in lines._basis, lines._kernels:  # Each keeps its last 32.
            tables.cache_clear()
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(held[-10:]) < min(held[5:15]) + 100_000  # A search for tones may be under way.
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
    page = (Path(__file__).parents[2] / "docs/device.md").read_text("utf-8")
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


@pytest.mark.parametrize("delay_ms", [5, 8])
def test_the_export_is_enough_to_port_the_model(cli, tmp_path, delay_ms):
    assert cli("export", "live", "-o", tmp_path, "--delay-ms", delay_ms).returncode == 0
    settings, example = (
        json.loads((tmp_path / "settings.json").read_text()),
        dict(np.load(tmp_path / "example.npz")),
    )
    assert "allow_pickle" not in example
    assert "MIT" in (tmp_path / "LICENSE").read_text()
    assert "LibriSpeech" in (tmp_path / "CREDITS.md").read_text("utf-8")
    assert settings["latency_samples"] == 16 * delay_ms - 1
    assert 0 < np.std(example["audio"] - example["prefiltered"]) < 0.01
    session = open_session(np.fromfile(tmp_path / "model.onnx", np.uint8))
    size, hop, window = settings["fft_size"], settings["hop"], settings["synthesis_window"]
    audio = np.pad(example["prefiltered"], (size - hop, size))
    state = {name: example[name] for name in settings["inputs"] if name != "spectra"}
    output, spectra = np.zeros(len(audio)), np.zeros_like(example["spectra"][:1])
    lowest, highest = 10 ** (-np.array(settings["pause_floor"]["falls_db"][::-1]) / 20)
    for frame, gains in enumerate(example["gains"]):
        spectrum = np.fft.rfft(audio[frame * hop :][:size] * settings["analysis_window"])
        spectra[0, 0, :257] = np.column_stack([spectrum.real, spectrum.imag]) / size
        np.testing.assert_allclose(spectra[0], example["spectra"][frame], atol=1e-7)
        names = ["mask", *(f"next_{name}" for name in state)]
        mask, *parts = session.run(names, {"spectra": spectra} | state)
        state = dict(zip(state, parts, strict=True))
        np.testing.assert_allclose(mask[0], example["mask"][frame], atol=1e-3)
        real, imaginary = mask[0, 0, :257].T
        assert lowest <= 1.001 * gains.min()
        np.testing.assert_allclose(gains, np.maximum(real, min(gains.min(), highest)), atol=1e-3)
        masked = spectrum * (gains + 1j * imaginary)
        output[frame * hop :][: len(window)] += np.fft.irfft(masked)[-len(window) :] * window
    cleaned = output[len(window) - hop :][: len(example["audio"])]
    np.testing.assert_allclose(cleaned, example["cleaned"], atol=1e-4)
    assert "already exists" in cli("export", "live", "-o", tmp_path).stderr
    assert "only a network" in cli("export", "logmmse", "-o", tmp_path / "other").stderr


def test_gains_take_nothing_from_above_the_nyquist_frequency():
    sounding = unmask.Framewise(lambda magnitudes: magnitudes > 0)
    stream = unmask.Stream(8000, unmask.Model(unmask.Spectrum(), sounding, unmask.Stft()))
    stream.process(np.random.default_rng(0).normal(0, 0.1, 800))
    np.testing.assert_allclose(stream.gains([1000, 2000, 4000]), 1, atol=1e-6)
    with pytest.raises(unmask.UnmaskError, match="rising"):
        stream.gains(np.array([100, 900, 500], np.uint16))
