import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from unmask import UnmaskError
from unmask.audio import writing
from unmask.audio.reading import AudioFile, read
from unmask.audio.targets import FORMATS
from unmask.audio.writing import write, write_blocks

TAGS = {"title": "Café <1>", "artist": "日本", "comment": "take 2", "date": "2020", "album": "A"}


def tones(channels=2, samples=20_011, rate_hz=16000):
    hz = 200 + 130 * np.arange(channels)[:, None]
    return (0.4 * np.sin(2 * np.pi * hz * np.arange(samples) / rate_hz)).astype(np.float32)


def source(path, subtype="PCM_16", format=None):
    with soundfile.SoundFile(path, "w", 16000, 2, subtype, format=format) as file:
        for tag, text in TAGS.items():
            setattr(file, tag, text)
        file.write(np.random.default_rng(0).uniform(-1, 1, (5000, 2)))
    return AudioFile(path)


@pytest.mark.parametrize(
    ("suffix", "channels", "rate_hz"),
    [
        (suffix, 2, 16000)
        for suffix in (*FORMATS, ".ogg", ".opus", ".mp3", ".m4a", ".m4b", ".mp4", ".mov")
    ]
    + [(suffix, 8, 192_000) for suffix in (".wav", ".flac")]
    + [(".m4a", 1, 44100), (".mp3", 1, 44100), (".mp3", 1, 8000), (".opus", 1, 48000)],
)
def test_every_format_keeps_rate_length_channels_and_timing(tmp_path, suffix, channels, rate_hz):
    path, x = tmp_path / f"a{suffix.upper()}", tones(channels, rate_hz=rate_hz)
    assert write(path, x, rate_hz) == 0
    y, read_hz = read(path)
    assert (y.shape, read_hz) == (x.shape, rate_hz)
    assert np.std(y - x) < (1e-4 if AudioFile(path).lossless else 0.03)


@pytest.mark.parametrize("rate_hz", [8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000])
@pytest.mark.parametrize("samples", [1, 47, 576, 5000])
def test_mp3_keeps_length_and_timing_at_every_rate(tmp_path, rate_hz, samples):
    x = tones(1, samples, rate_hz) * np.hanning(samples).astype(np.float32)
    write(tmp_path / "a.mp3", x, rate_hz)
    y = read(tmp_path / "a.mp3")[0]
    assert y.shape == x.shape
    assert np.std(y - x) < 0.01


@pytest.mark.parametrize("suffix", [".ogg", ".opus"])
@given(samples=st.integers(1, 30_000), click=st.integers(0, 3000))
def test_ogg_keeps_any_length(tmp_path_factory, suffix, samples, click):
    path, x = tmp_path_factory.mktemp("ogg") / f"a{suffix}", tones(1, samples) / 10
    x[0, -1 - click % samples] = 0.9  # It makes Vorbis change its block size.
    write(path, x, 16000)
    assert soundfile.read(path)[0].shape == read(path)[0][0].shape == (samples,)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff"])
@pytest.mark.parametrize("samples", [0, 1])
def test_tiny_files(tmp_path, suffix, samples):
    write(tmp_path / f"a{suffix}", tones(samples=samples), 16000)
    assert read(tmp_path / f"a{suffix}")[0].shape == (2, samples)


@pytest.mark.parametrize(
    ("format", "subtype", "suffix", "expected"),
    [("WAV", one, ".wav", one) for one in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW")]
    + [
        ("WAVEX", "PCM_24", ".wav", "PCM_24"),
        ("RF64", "FLOAT", ".wav", "FLOAT"),
        ("FLAC", "PCM_16", ".wav", "PCM_16"),
        ("WAV", "PCM_U8", ".flac", "PCM_S8"),
        ("WAV", "ULAW", ".flac", "PCM_16"),
        ("WAV", "FLOAT", ".flac", "PCM_24"),
    ],
)
def test_depth_samples_and_tags_are_kept(tmp_path, format, subtype, suffix, expected):
    like = source(tmp_path / "in", subtype, format)
    x, path = read(like.path)[0], tmp_path / f"out{suffix}"
    assert write(path, x, 16000, like) == 0
    with soundfile.SoundFile(path) as file:
        assert file.subtype == expected
        assert file.copy_metadata().items() >= TAGS.items()
        np.testing.assert_allclose(file.read().T, x, atol=2**-24, rtol=0)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".ogg", ".opus"])
def test_tags_pass_through_lossy_formats(tmp_path, suffix):
    write(tmp_path / f"a{suffix}", tones(), 16000, source(tmp_path / "in.wav"))
    write(tmp_path / "b.flac", tones(), 16000, AudioFile(tmp_path / f"a{suffix}"))
    assert AudioFile(tmp_path / "b.flac").tags.items() >= TAGS.items()


@pytest.mark.parametrize("subtype", ["ALAC_16", "ALAC_24"])
def test_apple_lossless_stays_lossless(tmp_path, subtype):
    like = source(tmp_path / "in.caf", subtype)
    x = read(like.path)[0]
    write(tmp_path / "a.m4a", x, 16000, like)
    assert AudioFile(tmp_path / "a.m4a").subtype == subtype
    np.testing.assert_array_equal(read(tmp_path / "a.m4a")[0], x)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"])
def test_loud_samples_are_clipped_and_counted_but_never_wrap(tmp_path, subtype):
    x = np.array([1.5, -1.5, 1, -1, 1e9, 0.5], np.float32)
    assert write(tmp_path / "a.wav", x, 16000, source(tmp_path / "in.wav", subtype)) == 3
    np.testing.assert_allclose(read(tmp_path / "a.wav")[0][0], x.clip(-1, 1), atol=0.03)
    assert x[0] == 1.5


def test_default_wav_is_float_unclipped_and_without_a_time_stamp(tmp_path):
    assert write(tmp_path / "a.wav", [3.0, -0.25], 8000) == 0
    assert soundfile.read(tmp_path / "a.wav")[0].tolist() == [3.0, -0.25]
    assert b"PEAK" not in (tmp_path / "a.wav").read_bytes()


@given(st.lists(st.floats(-1, 0.999, width=64), max_size=50), st.integers(0, 50))
def test_samples_round_to_the_nearest_step(tmp_path_factory, values, cut):
    folder, x = tmp_path_factory.mktemp("round"), np.array([values], np.float32)
    soundfile.write(folder / "in.wav", [0.0], 8000, "PCM_16")
    write_blocks(folder / "a.wav", np.split(x, [cut], 1), 8000, 1, AudioFile(folder / "in.wav"))
    np.testing.assert_array_equal(wavfile.read(folder / "a.wav")[1], np.rint(x[0] * 32768))


def test_long_stereo_ogg_in_one_call(tmp_path):
    write(tmp_path / "a.ogg", np.zeros((2, 96 * 44100), np.float32), 44100)
    assert soundfile.info(tmp_path / "a.ogg").frames == 96 * 44100


def test_wav_that_outgrows_its_header_becomes_rf64(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_DATA_BYTES", 30_000)
    like = source(tmp_path / "in.wav", "PCM_24")
    x = np.tile(read(like.path)[0], 3)
    write_blocks(tmp_path / "a.wav", np.split(x, 10, axis=1), 16000, 2, like)
    file = AudioFile(tmp_path / "a.wav")
    assert (file.format, file.subtype, file.tags) == ("RF64", "PCM_24", like.tags)
    np.testing.assert_array_equal(read(file.path)[0], x)
    with pytest.raises(UnmaskError, match="4 GB"):
        write(tmp_path / "a.aiff", x, 16000)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["a.wav", "in.wav"]


@pytest.mark.parametrize(
    ("name", "x", "rate_hz", "message"),
    [
        ("a.txt", tones(), 16000, r"end it in \.wav"),
        ("a.opus", tones(), 44100, "44100 Hz"),
        ("a.mp3", tones(), 96000, "96000 Hz"),
        ("a.mp3", tones(3), 16000, "not 3"),
        ("a.m4a", tones(samples=0), 16000, "empty"),
        ("a.opus", tones(samples=0), 16000, "empty"),
        ("a.wav", [np.nan], 16000, "NaN"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, x, rate_hz, message):
    with pytest.raises(UnmaskError, match=message):
        write(tmp_path / name, x, rate_hz)
    assert not [one.name for one in tmp_path.iterdir()]


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3"])
def test_ctrl_c_leaves_the_old_file_alone(tmp_path, suffix):
    def interrupted():
        yield tones()
        raise KeyboardInterrupt

    path = tmp_path / f"a{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_blocks(path, interrupted(), 16000, 2)
    assert ([one.name for one in tmp_path.iterdir()], path.read_text()) == ([path.name], "old")


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff", ".ogg", ".opus", ".mp3", ".m4a"])
@pytest.mark.parametrize("share", [0.5, 0.999])
def test_a_full_disk_leaves_nothing(tmp_path, suffix, share):
    path = tmp_path / f"a{suffix}"
    write(path, tones(), 16000)
    room = int(path.stat().st_size * share)
    code = f"""
import resource, sys, unmask.audio.writing as w, numpy as np
x = np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(2, -1)
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    w.write(sys.argv[1], x, 16000)
except OSError as error:
    print(error)
"""
    target = tmp_path / f"b{suffix}"
    command = [sys.executable, "-B", "-c", code, target]
    assert target.name in subprocess.check_output(command, input=tones().tobytes()).decode()
    assert [one.name for one in tmp_path.iterdir()] == [path.name]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
@pytest.mark.parametrize("suffix", [".wav", ".mp3"])
def test_awkward_names(tmp_path, suffix):
    path = tmp_path / os.fsdecode(b"caf\xe9") / ("é" * 120 + suffix)
    write(path, tones(), 16000)
    assert read(path)[0].shape == tones().shape
