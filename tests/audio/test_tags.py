"""Tags beyond libsndfile's ten. FFmpeg writes the inputs and reads the outputs."""

import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from unmask.audio.flac_blocks import pack_comments, read_comments, replace_comments
from unmask.audio.reading import AudioFile, read
from unmask.audio.writing import write

TAGS = {"title": "Café 日本", "album_artist": "Choir", "composer": "C", "speaker_id": "p225"}
SAMPLES = np.int16(8000 * np.sin(np.arange(4001) / 5))[None]


def made_by_ffmpeg(path, codec, tags=TAGS, **options):
    with av.open(path, "w", container_options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(SAMPLES, "s16", "mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def copied(source, suffix):
    target = source.with_name(f"copy{suffix}")
    write(target, *read(source), AudioFile(source))
    return target


def seen_by_ffmpeg(path):
    with av.open(path) as container:
        return {name.lower(): text for name, text in container.metadata.items()}


@pytest.mark.parametrize(
    ("name", "codec", "suffix"),
    [
        ("a.flac", "flac", ".flac"),
        ("a.flac", "flac", ".mp3"),
        ("a.mp3", "libmp3lame", ".flac"),
        ("a.mp3", "libmp3lame", ".mp3"),
        ("a.opus", "libopus", ".flac"),
        ("a.aiff", "pcm_s16be", ".aiff"),
        ("a.aiff", "pcm_s16be", ".flac"),
    ],
)
def test_custom_tags_are_kept_but_not_a_stale_gain(tmp_path, name, codec, suffix):
    options = {"write_id3v2": "1"} if name == "a.aiff" else {}
    tags = TAGS if options else TAGS | {"REPLAYGAIN_TRACK_GAIN": "-3 dB"}
    found = seen_by_ffmpeg(copied(made_by_ffmpeg(tmp_path / name, codec, tags, **options), suffix))
    assert found.items() >= TAGS.items()
    assert "replaygain_track_gain" not in found


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".flac", ".opus"])
def test_a_latin_1_title_in_id3v1_survives(tmp_path, suffix):
    source = made_by_ffmpeg(tmp_path / "a.mp3", "libmp3lame", {}, id3v2_version="0")
    id3v1 = b"TAG" + "Café Müller".encode("latin-1").ljust(124, b"\0") + b"\xff"
    source.write_bytes(source.read_bytes() + id3v1)
    assert AudioFile(copied(source, suffix)).tags["title"] == "Café Müller"


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.aiff", "pcm_s16be"), ("a.flac", "flac")]
)
def test_a_title_from_an_older_windows_program_survives(tmp_path, name, codec):
    source = made_by_ffmpeg(tmp_path / name, codec, {"title": "Caf? ?5"})
    source.write_bytes(source.read_bytes().replace(b"Caf? ?5", "Café €5".encode("cp1252")))
    assert seen_by_ffmpeg(copied(source, ".mp3"))["title"] == "Café €5"


@pytest.mark.parametrize("rf64", ["never", "always"])
def test_a_broadcast_wav_keeps_its_time_stamp(tmp_path, rf64):
    tags = {"time_reference": "172800000", "IENG": "engineer", "title": "odd"}
    source = made_by_ffmpeg(tmp_path / "a.wav", "pcm_u8", tags, write_bext="1", rf64=rf64)
    target = copied(source, ".wav")
    assert seen_by_ffmpeg(target) == seen_by_ffmpeg(source)
    assert seen_by_ffmpeg(target)["time_reference"] == "172800000"
    np.testing.assert_array_equal(soundfile.read(target)[0], soundfile.read(source)[0])
    content = target.read_bytes()
    assert struct.unpack_from("<I", content, 4 if rf64 == "never" else 20)[0] == len(content) - 8


@given(st.lists(st.tuples(st.sampled_from(["ARTIST", "Take"]), st.text(min_size=1)), max_size=4))
def test_repeated_comments_pass_from_flac_to_flac(tmp_path_factory, comments):
    source = tmp_path_factory.mktemp("flac") / "a.flac"
    with soundfile.SoundFile(source, "w", 16000, 1) as file:
        file.comment = "-" * len(pack_comments(comments))
        file.write(SAMPLES[0])
    replace_comments(source, pack_comments(comments))
    target = copied(source, ".flac")
    assert read_comments(target) == comments
    np.testing.assert_array_equal(soundfile.read(target, dtype="int16")[0], SAMPLES[0])
