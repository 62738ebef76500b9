import os
import struct
import subprocess
import sys
import wave

import av
import numpy as np
import pytest
import soundfile

from unmask import UnmaskError
from unmask.audio import reading
from unmask.audio.damage import refuse
from unmask.audio.reading import AudioFile, find_audio, read, read_mono
from unmask.audio.writing import write
from unmask.core.errors import UnmaskWarning

TONE = 0.5 * np.sin(2 * np.pi * 440 * np.arange(80_000) / 16000)


def saved(path, format="WAV", subtype="PCM_16", x=TONE, rate_hz=16000):
    soundfile.write(path, x, rate_hz, subtype, format=format)
    return path


def patch(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    path.write_bytes(content)


def encoded(path, muxer, codec, **options):
    with av.open(str(path), "w", muxer, container_options=options) as container:
        stream = container.add_stream(codec, 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(
    ("format", "subtype", "tolerance"),
    [
        ("WAV", "PCM_U8", 1e-2),
        ("WAV", "PCM_16", 1e-4),
        ("WAV", "PCM_32", 1e-7),
        ("WAV", "FLOAT", 1e-7),
        ("WAV", "DOUBLE", 1e-7),
        ("WAV", "ULAW", 2e-2),
        ("WAVEX", "PCM_24", 1e-6),
        ("RF64", "PCM_16", 1e-4),
        ("FLAC", "PCM_24", 1e-6),
        ("AIFF", "PCM_16", 1e-4),
        ("NIST", "PCM_16", 1e-4),
        ("AU", "PCM_16", 1e-4),
        ("OGG", "VORBIS", 5e-2),
        ("OGG", "OPUS", 5e-2),
        ("MP3", "MPEG_LAYER_III", 5e-2),
    ],
)
def test_formats_are_read_by_content(tmp_path, capfd, format, subtype, tolerance):
    path = saved(tmp_path / "SA1.WAV", format, subtype)
    x, rate_hz = read(path)
    assert (x.shape, x.dtype, rate_hz) == ((1, len(TONE)), np.float32, 16000)
    assert np.abs(x[0] - TONE)[1000:-1000].max() < tolerance
    assert (AudioFile(path).format, AudioFile(path).subtype) == (format, subtype)
    assert capfd.readouterr().err == ""


def test_samples_match_the_standard_library(tmp_path):
    samples = np.random.default_rng(0).integers(-32768, 32768, (1000, 2), np.int16)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    np.testing.assert_array_equal(read(tmp_path / "a.wav")[0], samples.T / 32768)


@pytest.mark.parametrize("name", ["a.m4a", "a.wav", "a.mp3", "a.raw", "12:30 call"])
def test_aac_under_any_name_keeps_its_length_and_timing(tmp_path, name):
    x, _ = read(encoded(tmp_path / "coded", "ipod", "aac").rename(tmp_path / name))
    assert x.shape == (1, len(TONE))
    assert np.std(x[0] - TONE) < 0.02


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".opus", ".ogg", ".flac"])
def test_blocks_equal_whole_and_restart(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"tone{suffix}"
    write(path, TONE[:79_001], 16000)
    whole = read(path)[0]
    monkeypatch.setattr(reading, "BLOCK_SAMPLES", 500)
    file = AudioFile(path)
    for _ in range(2):
        np.testing.assert_array_equal(np.hstack(list(file.blocks())), whole)


def test_mp3_is_read_past_its_stated_length(tmp_path):
    path = encoded(tmp_path / "a.mp3", "mp3", "libmp3lame")
    path.write_bytes(path.read_bytes() * 2)
    assert read(path)[0].shape[1] >= 2 * len(TONE)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_wav_whose_recorder_never_wrote_the_size(tmp_path, size):
    path = saved(tmp_path / "a.wav")
    expected = read(path)[0]
    patch(path, 4, struct.pack("<I", min(size + 36, 0xFFFFFFFF)))
    patch(path, 40, struct.pack("<I", size))
    np.testing.assert_array_equal(read(path)[0], expected)
    assert AudioFile(path).subtype == "PCM_16"


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_chained_ogg_is_read_to_its_end(tmp_path, subtype):
    parts = [saved(tmp_path / name, "OGG", subtype).read_bytes() for name in "ab"]
    (tmp_path / "both.ogg").write_bytes(b"".join(parts))
    x, rate_hz = read(tmp_path / "both.ogg")
    assert x.shape[1] / rate_hz == pytest.approx(10, abs=0.1)


def test_flac_of_unknown_length(tmp_path):
    path = saved(tmp_path / "a.flac", "FLAC")
    expected = read(path)[0]
    patch(path, 22, bytes(4))
    np.testing.assert_array_equal(read(path)[0], expected)


def test_wav_whose_size_overflowed_is_not_read_in_part(tmp_path):
    path = saved(tmp_path / "a.wav", x=np.zeros((1000, 8)), rate_hz=48000)
    os.truncate(path, path.stat().st_size + 2**32)
    with pytest.raises(UnmaskError, match="over 4 GB"):
        AudioFile(path)
    path.unlink()


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "FLAC", "NIST"])
def test_a_file_cut_short_is_refused(tmp_path, format):
    path = saved(tmp_path / "cut.wav", format)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UnmaskError, match=r"cut\.wav.*again"):
        read(path)


@pytest.mark.parametrize(
    ("format", "offset", "data", "message"),
    [
        ("WAV", 40, struct.pack("<I", 4_000_000_000), "claims 4,000,000,000 bytes"),
        ("WAV", 24, struct.pack("<I", 2_000_000_000), "2000000000 Hz"),
        ("WAV", 24, struct.pack("<I", 4000), "4000 Hz"),
        ("WAV", 22, struct.pack("<H", 64), "64 channels"),
        ("WAV", 22, struct.pack("<H", 65535), "damaged|65535 channels"),
        ("RF64", 20, struct.pack("<QQ", 2**50, 2**50), "claims"),
        ("FLAC", 21, b"\xff" * 5, "limit is 24"),
    ],
)
def test_absurd_headers_are_refused_before_decoding(tmp_path, format, offset, data, message):
    path = saved(tmp_path / "a.wav", format)
    patch(path, offset, data)
    with pytest.raises(UnmaskError, match=message):
        AudioFile(path)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.m4a", "a.au"])
@pytest.mark.parametrize("content", [b"", b"RIFF", b"<html>Not found</html>" * 200])
def test_what_is_not_audio_is_refused_quietly(tmp_path, capfd, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnmaskError, match=name):
        read(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_playlist_is_not_followed(tmp_path):
    saved(tmp_path / "other.wav")
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UnmaskError, match="not audio"):
        read(tmp_path / "a.wav")


def test_nan_samples_name_the_file(tmp_path):
    with pytest.raises(UnmaskError, match=r"a\.wav holds NaN"):
        read(saved(tmp_path / "a.wav", subtype="FLOAT", x=[0.0, np.nan]))


def test_read_mono_averages_and_resamples(tmp_path):
    path = saved(tmp_path / "a.wav", x=np.stack([TONE, 0 * TONE], axis=1))
    assert np.abs(read_mono(path, 8000) - TONE[::2] / 2)[500:-500].max() < 1e-3


def test_folders_are_scanned_in_any_case_without_hidden_files(tmp_path, symlink):
    for name in ("b/SA1.WAV", "a.Flac", "._a.wav", ".cache/c.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    symlink(tmp_path / "b" / "loop", tmp_path)
    (tmp_path / "empty").mkdir()
    assert find_audio(tmp_path) == [tmp_path / "a.Flac", tmp_path / "b/SA1.WAV"]
    assert find_audio(tmp_path / "a.Flac") == [tmp_path / "a.Flac"]
    with pytest.raises(UnmaskError, match="no audio files"):
        find_audio(tmp_path / "empty")
    with pytest.raises(UnmaskError, match="does not exist"):
        find_audio(tmp_path / "missing")


def test_lossless_files_do_not_import_pyav(tmp_path):
    code = "import sys, unmask.audio.writing as w; w.AudioFile(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, saved(tmp_path / "a.wav")])
    assert b"av" not in modules.split()


@pytest.mark.parametrize("suffix", [".ogg", ".opus", ".mp3"])
def test_half_a_file_gives_a_warning_or_is_refused(tmp_path, cli, suffix):
    path = tmp_path / f"a{suffix}"
    write(path, np.random.default_rng(0).normal(0, 0.1, 80_000), 16000)
    read(path, refuse)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.warns(UnmaskWarning, match=rf"a\{suffix} is cut short"):
        assert 0 < len(read_mono(path, 16000)) < 60_000
    with pytest.raises(UnmaskError, match="cut short"):
        read(path, refuse)
    run = cli("features", path, "-o", tmp_path / "a.npz")
    assert run.returncode == 0 and run.stderr.count(f"warning: {path} is cut short") == 1


def test_compressed_sphere_names_its_coding_and_the_remedy(tmp_path):
    path = saved(tmp_path / "a.sph", "NIST", "ULAW")
    header = path.read_bytes()[:1024].replace(b"-s4 ulaw", b"-s27 ulaw,embedded-shorten-v2.00")
    patch(path, 0, header[:1024])
    with pytest.raises(UnmaskError, match=r"ulaw,embedded-shorten.*sph2pipe"):
        read(path)


def test_sphere_keeps_its_fields(tmp_path):
    path = saved(tmp_path / "a.sph", "NIST")
    patch(path, 0, path.read_bytes().replace(b"end_head", b"speaker_id -s4 fcj0\nend_head")[:1024])
    write(tmp_path / "b.sph", *read(path), AudioFile(path))
    assert (tmp_path / "b.sph").read_bytes().count(b"\nspeaker_id -s4 fcj0\nend_head\n") == 1
    np.testing.assert_array_equal(soundfile.read(tmp_path / "b.sph")[0], soundfile.read(path)[0])
