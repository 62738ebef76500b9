"""The output is the input with cleaner sound, as the ffprobe program sees both."""

import json
import os
from pathlib import Path

import numpy as np
import probing
import pytest
import soundfile
from probing import HALF, MARKS_S, chapters, examine, ff, marks, of_type
from scipy.signal import correlate

from unmask import enhance_files
from unmask.audio.reading import MEDIA_SUFFIXES, AudioFile, find_audio, read
from unmask.audio.targets import CONTAINERS, FORMATS
from unmask.core.errors import UnmaskWarning

VIDEO = "-f lavfi -i testsrc=d=4:s=64x48:r=25"
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"
VP8 = "-c:v libvpx -deadline realtime"
LATE = "-itsoffset 0.7"
GAP = "-af \"aselect='not(between(t,1,2))'\""
FULL = f"{VIDEO} -i s.wav -i s.srt -i chapters.txt -map 0 -map 1 -map 1 -map 2 -map_metadata 3"
FULL += " -metadata:s:a:1 language=deu -disposition:a:0 0 -disposition:a:1 default"
COVERED = "-i s.wav -i cover.jpg -i chapters.txt -map 0 -map 1 -map_metadata 2 -c:v copy"
COVERED += " -disposition:v attached_pic"
COVER_FILE = "-attach cover.jpg -metadata:s:t mimetype=image/jpeg"
SAME = {
    "full.mp4": f"{FULL} {H264} -c:s mov_text -ar:a:1 44100 -movflags faststart",
    "full.mov": f"{FULL} {H264} -c:s mov_text -c:a:0 pcm_s24le -timecode 01:00:00:00",
    "full.mkv": f"{FULL} {H264} -c:a:0 aac -c:a:1 ac3 {COVER_FILE} -metadata:s:a:0 title=Host",
    "full.webm": f"{FULL} {VP8} -c:a:0 libopus -c:a:1 libvorbis -ar:a:1 44100",
    "late.mp4": f"{VIDEO} {LATE} -i s.wav {H264}",
    "late.mov": f"{VIDEO} {LATE} -i s.wav {H264} {GAP} -c:a alac",
    "late.mkv": f"{VIDEO} {LATE} -i s.wav {H264} {GAP} -c:a libmp3lame",
    "late.webm": f"{VIDEO} {LATE} -i s.wav {VP8} {GAP} -c:a libopus",
    "late.ts": f"{VIDEO} {LATE} -i s.wav {H264} {GAP} -c:a aac",
    "vorbis.mkv": f"{VIDEO} {LATE} -i s.wav {H264} {GAP} -c:a libvorbis",
    "early.mp4": f"{LATE} {VIDEO} -i s.wav {H264} -vsync passthrough {GAP}",
    "phone.mov": f"{VIDEO} -i s.wav -c:v libx265 -x265-params log-level=none -preset ultrafast "
    "-tag:v hvc1 -movflags use_metadata_tags -metadata com.apple.quicktime.make=Apple",
    "two.mka": "-i s.wav -i s.wav -map 0 -map 1 -c:a flac -ar:a:1 16000",
    "two.ogg": "-i s.wav -i s.wav -map 0 -map 1 -c:a libopus",
    "camcorder.MTS": f"{VIDEO} -i s.wav {H264} -ac 2 -c:a pcm_bluray -mpegts_m2ts_mode 1",
    "old.avi": f"{VIDEO} -i s.wav -c:a libmp3lame",
    "old.mpg": f"{VIDEO} -i s.wav",
    "old.flv": f"{VIDEO} -i s.wav {H264} -c:a aac",
    "old.ogv": f"{VIDEO} -i s.wav",
    "slides.ogv": f"{VIDEO} -i s.wav -vf fps=1,fps=25 -g 250",
    "camera.mxf": "-f lavfi -i testsrc=d=3:s=64x48:r=25 -i s.wav",
    "book.m4a": f"{COVERED} -b:a 128k",
    "book.m4b": f"{COVERED} -f ipod",
    "show.mp3": f"{COVERED} -b:a 192k",
    "take.flac": f"{COVERED} -metadata CHAPTER001=00:00:00.000 -metadata CHAPTER001NAME=Intro "
    "-metadata CHAPTER002=00:00:01.600 -metadata 'CHAPTER002NAME=Talk é'",
    "talk.ogg": "-i s.wav -i chapters.txt -map_metadata 1 -q:a 7",
    "talk.opus": "-i s.wav -i chapters.txt -map_metadata 1 -b:a 128k",
    "take.wav": "-i s.wav -write_bext 1 -metadata time_reference=480000 -metadata title=Take",
}
UNSTABLE_TAGS = ("encoder", "duration", "vendor_id", "compatible_brands", "minor_version")
UNSTABLE_TAGS += (
    "major_brand",
    "software",
    "uid",
    "generation_uid",
    "product_",
    "application_platform",
)
UNSTABLE_TAGS += ("toolkit_version", "company_name", "file_package_umid", "material_package_umid")


@pytest.fixture(autouse=True)
def material(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    probing.write_material()
    Path("in").mkdir()


def tags(owner):
    named = {name.lower(): text for name, text in owner.get("tags", {}).items()}
    return {name: text for name, text in named.items() if not name.startswith(UNSTABLE_TAGS)}


def description(stream):
    keys = "codec_type", "codec_name", "codec_tag_string", "sample_rate", "channels", "width"
    keys += "channel_layout", "pix_fmt", "sample_aspect_ratio", "disposition", "side_data_list"
    named = tags(stream)
    if stream["codec_type"] == "data":  # Time codes and chapter lists are made anew.
        del named["handler_name"]
    return {key: stream.get(key) for key in keys} | named


def start_s(found):
    """Some containers set their clock anew, for all streams alike."""
    videos = [one for one in of_type(found, "video") if not one["disposition"]["attached_pic"]]
    return float(videos[0]["start_time"]) if videos else 0


def stamps_s(stream, found):
    return [float(p["pts_time"]) - start_s(found) for p in stream["packets"] if "pts_time" in p]


@pytest.mark.parametrize("name", SAME)
def test_the_same_file_comes_back_cleaner(name):
    ff(f"{SAME[name]} in/{name}")
    (result,) = enhance_files(f"in/{name}", name, HALF, residual=True)
    assert (result.error, result.dropped, result.warnings) == (None, (), ())
    before, after = examine(f"in/{name}"), examine(name)
    assert list(map(description, after["streams"])) == list(map(description, before["streams"]))
    assert (tags(after["format"]), chapters(after)) == (tags(before["format"]), chapters(before))
    if Path(name).suffix in (".mp4", ".mov", ".ts"):
        assert start_s(after) == pytest.approx(start_s(before), abs=1e-4)
    for old, new in zip(before["streams"], after["streams"], strict=True):
        if old["codec_type"] in ("video", "subtitle"):
            digests = [[one["data_hash"] for one in stream["packets"]] for stream in (old, new)]
            assert digests[0] == digests[1]
            # A program stream stamps only some of its frames.
            if not old["disposition"]["attached_pic"] and name != "old.mpg":
                assert stamps_s(new, after) == pytest.approx(stamps_s(old, before), abs=1e-3)
    tracks = zip(of_type(before, "audio"), of_type(after, "audio"), strict=True)
    for track, (old, new) in enumerate(tracks):
        (old_s, old_gains), (new_s, new_gains) = marks(f"in/{name}", track), marks(name, track)
        assert new_s - start_s(after) == pytest.approx(old_s - start_s(before), abs=0.002)
        # Vorbis by itself takes up to a sixth off these chirps.
        least = 0.41 if new["codec_name"] == "vorbis" else 0.47
        assert np.all((least < new_gains / old_gains) & (new_gains / old_gains < 0.53))
        if old["codec_name"] == "vorbis":  # Its rate varies with the sound, around a stated one.
            assert int(new.get("bit_rate", 0)) >= int(old.get("bit_rate", 0))
        elif old["codec_name"] in ("aac", "opus", "mp3", "ac3"):
            assert probing.coded_bytes(new) >= probing.coded_bytes(old)
        # The residual must come from an output that was lined up to the sample.
        x = np.hstack(list(AudioFile(f"in/{name}", track).blocks()))
        kept = x - read(result.tracks[track].residual)[0]
        assert correlate(kept[0], x[0]).argmax() == x.shape[1] - 1


@pytest.mark.parametrize(
    ("name", "output"),
    [("late.mp4", "a.mkv"), ("late.mkv", "a.mp4"), ("late.ts", "a.mp4"), ("early.mp4", "a.ts")],
)
def test_another_container_keeps_picture_and_sound_together(name, output):
    ff(f"{SAME[name]} {name}")
    (result,) = enhance_files(name, output, HALF)
    before, after = examine(name), examine(output)
    assert result.dropped == ()
    old, new = (stamps_s(of_type(found, "video")[0], found) for found in (before, after))
    assert new == pytest.approx(old, abs=1e-3)
    expected_s = marks(name)[0] - start_s(before)
    assert marks(output)[0] - start_s(after) == pytest.approx(expected_s, abs=0.002)


@pytest.mark.parametrize(
    ("name", "arguments", "late_s"),
    [
        ("late.mov", SAME["late.mov"], 0.7),
        ("dropout.webm", f"-i s.wav {GAP} -c:a libopus", 0),
        ("dropout.m4a", f"-i s.wav {GAP}", 0),
        ("dropout.opus", f"-i s.wav {GAP} -page_duration 20000", 0),
        ("dropout.ogg", f"-i s.wav {GAP} -page_duration 20000", 0),
        ("blip.mka", "-i s.wav -af \"asetnsamples=480,aselect='not(eq(n,99))'\" -c:a pcm_s16le", 0),
    ],
)
def test_silence_stands_for_a_gap_in_a_format_without_time_stamps(name, arguments, late_s):
    ff(f"{arguments} {name}")
    enhance_files(name, "a.flac", HALF)
    assert marks("a.flac")[0] == pytest.approx(np.add(MARKS_S, late_s), abs=0.002)


@pytest.mark.parametrize("stamps", ["PTS+0.004*SR*mod(N/480,2)", "PTS*1.004"])
def test_jitter_and_drift_are_kept_as_stamps_and_never_patched_with_silence(stamps):
    ff(f"{VIDEO} -i s.wav {H264} -af \"asetnsamples=480,asetpts='{stamps}'\" -c:a pcm_s16le a.mkv")
    np.testing.assert_array_equal(read("a.mkv")[0], read("s.wav")[0])
    enhance_files("a.mkv", "b.mkv", HALF)
    if "mod" not in stamps:
        assert marks("b.mkv")[0] == pytest.approx(np.multiply(MARKS_S, 1.004), abs=0.002)


def test_a_codec_that_cannot_be_written_is_replaced_and_named():
    ff(f"{VIDEO} -i s.wav in/a.wmv")
    (result,) = enhance_files("in", "out", HALF)
    assert result.dropped == ("the coding of audio track 1 (wmav2, now mp3)",)
    old, new = (marks(name)[0] - start_s(examine(name)) for name in ("in/a.wmv", "out/a.wmv"))
    assert new == pytest.approx(old, abs=0.002)


def test_a_track_that_cannot_be_decoded_is_named_and_the_others_are_cleaned():
    ff(f"{VIDEO} -i s.wav -map 0 -map 1 -map 1 {H264} -c:a:0 aac -c:a:1 pcm_mulaw a.mov")
    Path("a.mov").write_bytes(Path("a.mov").read_bytes().replace(b"ulaw", b"zzzz"))
    (result,) = enhance_files("a.mov", "b.mov", HALF)
    assert result.dropped == ("an audio track that cannot be decoded (unknown)",)
    assert [one["codec_name"] for one in probing.probe("b.mov")["streams"]] == ["h264", "aac"]


def test_broadcasts_joined_end_to_end_stay_in_sync():
    ff(f"{VIDEO} -i s.wav {H264} -c:a aac a.ts")
    Path("both.ts").write_bytes(Path("a.ts").read_bytes() * 2)
    assert enhance_files("both.ts", "b.mkv", HALF)[0].error is None
    (video,) = of_type(examine("b.mkv"), "video")
    second_s = float(video["packets"][100]["pts_time"])
    assert len(video["packets"]) == 200
    x = read("b.mkv")[0][0]
    onset_s = second_s + np.argmax(np.abs(x[round(second_s * 48000) :]) > 0.1) / 48000
    first_s = np.argmax(np.abs(x) > 0.1) / 48000 - float(video["start_time"])
    assert onset_s - second_s == pytest.approx(first_s, abs=0.002)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_picture_that_its_container_stretches_stays_stretched(suffix):
    ff(f"{SAME['late.mp4']} square.mp4"), ff(f"-i square.mp4 -c copy -aspect 16:9 a.{suffix}")
    enhance_files(f"a.{suffix}", f"b.{suffix}", HALF)
    assert probing.probe(f"b.{suffix}")["streams"][0]["display_aspect_ratio"] == "16:9"


def test_a_turned_picture_stays_turned_and_an_index_in_front_stays_there():
    ff(f"{VIDEO} -i s.wav {H264} upright.mp4")
    ff("-i upright.mp4 -c copy -metadata:s:v rotate=90 -movflags faststart a.mp4")
    enhance_files("a.mp4", "b.mp4", HALF)
    old, new = (
        probing.probe(name)["streams"][0].get("side_data_list") for name in ("a.mp4", "b.mp4")
    )
    assert new == old
    content = Path("b.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_a_folder_keeps_videos_and_tracks_and_names_what_it_passes_over(cli):
    for name in "late.mp4", "late.webm", "late.ts", "two.mka", "show.mp3":
        ff(f"{SAME[name]} in/{name}")
    ff("-i s.wav -c:a aac in/call.mp4"), ff(f"{VIDEO} {H264} in/mute.mp4")
    ff(f"{VIDEO} -i s.wav {H264} -c:a libopus -f matroska in/browser.webm")
    for name in "memo.dss", ".hidden.wav", "._late.mp4", "take.001":
        Path("in", name).write_bytes(Path("s.wav").read_bytes())
    ff(f"{SAME['old.mpg']} -f vob in/camera.MOD"), ff("-i s.wav -f mpegts in/television.rec")
    Path("in/notes.txt").write_text("notes"), Path("in/code.ts").write_text("let a = 1")
    run = cli("enhance", "in", "-o", "out", "--json", "--model", "logmmse")
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        *("late.mp4", "late.webm", "late.ts", "two.mka", "show.flac", "call.flac", "browser.webm")
    }
    report = json.loads(run.stdout)
    passed = {Path(one["input"]).name for one in report["files"] if one["status"] == "passed_over"}
    assert passed == {
        "mute.mp4",
        "memo.dss",
        ".hidden.wav",
        "take.001",
        "camera.MOD",
        "television.rec",
    }
    assert (run.returncode, report["cleaned"], report["passed_over"]) == (0, 7, 6)
    assert all(name in run.stderr for name in passed) and "warning" not in run.stderr


@pytest.mark.parametrize(
    ("name", "output"),
    [("show.mp3", f"a.{suffix}") for suffix in ("flac", "m4a", "ogg", "opus", "mka")]
    + [("book.m4a", "a.mp3"), ("take.flac", "a.mp3")],
)
def test_a_cover_and_chapters_pass_to_another_format(name, output):
    ff(f"{SAME[name]} {name}")
    assert enhance_files(name, output, HALF)[0].dropped == ()
    found = probing.probe(output)
    assert chapters(found) == [(0, "Intro"), (1.6, "Talk é")]
    assert (tags(found["format"]) | tags(found["streams"][0]))["title"] == "Café <b>"
    assert ff(f"-i {output} -map 0:v -c copy -f mjpeg -") == Path("cover.jpg").read_bytes()


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        (
            "full.mkv",
            "a.wav",
            ["the video (h264)", "audio track 2", "the subtitles", "the cover", "2 chapters"],
        ),
        ("full.mkv", "a.mp4", ["the subtitles (ass)"]),
        ("late.mp4", "a.webm", ["the video (h264)"]),
        ("full.mov", "a.m4a", ["the video (h264)", "the time code"]),
        ("show.mp3", "a.wav", ["the cover (mjpeg)", "2 chapters"]),
        ("take.wav", "a.m4a", ["the broadcast time stamp"]),
        ("take.wav", "a.flac", []),
    ],
)
def test_what_a_format_cannot_hold_is_named_and_a_dry_run_foretells_it(cli, name, output, expected):
    ff(f"{SAME[name]} {name}")
    (planned,) = enhance_files(name, output, HALF, dry_run=True)
    run = cli("enhance", name, "-o", output, "--json", "--max-attenuation-db", 0)
    dropped = json.loads(run.stdout)["files"][0]["dropped"]
    assert [one[: len(start)] for one, start in zip(dropped, expected, strict=True)] == expected
    assert all(one in run.stderr for one in dropped) and run.returncode == 0
    assert list(planned.dropped) == dropped
    if not expected:
        assert tags(probing.probe(output)["format"])["time_reference"] == "480000"


@pytest.mark.parametrize(
    ("layout", "name", "output"),
    [
        ("5.1", "a.ogg", "b.flac"),
        ("5.1", "a.opus", "b.wav"),
        ("5.1", "a.m4a", "b.ogg"),
        ("5.1(side)", "a.ac3", "b.m4a"),
        ("7.1", "a.flac", "b.opus"),
        ("4.0", "a.wav", "b.wav"),
        ("4.0", "a.wav", "b.flac"),
        ("4.0", "a.flac", "b.flac"),
        ("4.0", "a.aiff", "b.aiff"),
        ("4.0", "a.caf", "b.caf"),
        ("5.1", "a.mov", "b.mov"),
    ],
)
def test_the_centre_channel_stays_in_the_centre(layout, name, output):
    ff(f'-i s.wav -af "pan={layout}|FC=c0" {name}')
    assert enhance_files(name, output, HALF)[0].dropped == ()
    stream = probing.probe(output)["streams"][0]
    assert stream["channel_layout"] in (layout, layout.removesuffix("(side)"))
    x = np.frombuffer(ff(f"-i {output} -f f32le -"), np.float32).reshape(-1, stream["channels"])
    assert [channel for channel, peak in enumerate(np.abs(x).max(axis=0)) if peak > 0.01] == [2]


def test_a_microphone_array_gets_no_loudspeakers_and_no_lossy_codec():
    soundfile.write("a.wav", np.zeros((800, 6)), 16000, format="WAVEX")
    content = bytearray(Path("a.wav").read_bytes())
    content[40:44] = bytes(4)
    Path("a.wav").write_bytes(content)
    enhance_files("a.wav", "b.wav", HALF)
    assert "channel_layout" not in probing.probe("b.wav")["streams"][0]
    with pytest.raises(ValueError, match="not 6"):
        enhance_files("a.wav", "b.m4a", HALF)


@pytest.mark.parametrize(("channels", "kbps"), [(1, 128), (2, 192), (2, 320)])
def test_an_mp3_keeps_its_bit_rate_and_length(channels, kbps):
    ff(f"-i s.wav -ar 44100 -ac {channels} -b:a {kbps}k a.mp3")
    assert enhance_files("a.mp3", "b.mp3", HALF)[0].error is None
    assert probing.probe("b.mp3")["streams"][0]["bit_rate"] == f"{kbps}000"
    assert len(ff("-i b.mp3 -ac 1 -f u8 -")) == 3 * 44100


def test_an_mp3_keeps_the_id3_frames_that_ffmpeg_does_not_know():
    ff("-i s.wav -id3v2_version 0 bare.mp3")
    link, gain = b"\0\0https://example.org", b"\0REPLAYGAIN_TRACK_GAIN\0-3 dB"
    frames = [n + len(c).to_bytes(4) + b"\0\0" + c for n, c in ((b"WXXX", link), (b"TXXX", gain))]
    tag = b"ID3\3\0\0" + sum(map(len, frames)).to_bytes(4) + b"".join(frames)
    Path("a.mp3").write_bytes(tag + Path("bare.mp3").read_bytes())
    assert enhance_files("a.mp3", "b.mp3", HALF)[0].dropped == ()
    assert frames[0] in Path("b.mp3").read_bytes() and gain not in Path("b.mp3").read_bytes()
    assert read("b.mp3")[0].shape == read("s.wav")[0].shape
    assert enhance_files("a.mp3", "b.flac", HALF)[0].dropped == ("the ID3 frame WXXX",)


@pytest.mark.parametrize(
    ("name", "arguments", "share"),
    [
        ("a.aac", "-i s.wav", 0.997),
        ("a.mp3", "-i s.wav", 0.6),
        ("a.ogg", "-i s.wav -page_duration 100000", 0.7),
        ("a.au", "-i s.wav", 0.6),
        ("a.mp4", f"{VIDEO} -i s.wav {H264} -movflags faststart", 0.6),
        ("a.mkv", f"{VIDEO} -i s.wav {H264} -c:a aac", 0.6),
    ],
)
def test_what_plays_of_a_cut_file_is_cleaned_with_a_warning(cli, name, arguments, share):
    ff(f"{arguments} in/{name}")
    os.truncate(f"in/{name}", round(share * Path("in", name).stat().st_size))
    played_s = len(ff(f"-v quiet -i in/{name} -f s16le -")) / 2 / 48000
    for _ in "cleaned", "skipped":
        run = cli("enhance", "in", "-o", "out", "--json", "--max-attenuation-db", 0)
        assert run.returncode == 0 and run.stderr.count(f"{name} is cut short") == 1
        assert json.loads(run.stdout)["files"][0]["duration_s"] == pytest.approx(played_s, abs=0.05)


@pytest.mark.parametrize("order", [1, -1])
def test_joined_mp3s_get_the_higher_rate_and_channel_count(order):
    ff("-i s.wav -ar 22050 a.mp3"), ff("-i s.wav -ar 44100 -ac 2 b.mp3")
    Path("both.mp3").write_bytes(
        b"".join(Path(n).read_bytes() for n in ["a.mp3", "b.mp3"][::order])
    )
    (result,) = enhance_files("both.mp3", "c.flac", HALF)
    x, rate_hz = read("c.flac")
    assert (len(x), rate_hz, result.warnings) == (2, 44100, ())
    assert x.shape[1] / rate_hz == pytest.approx(6, abs=0.15)
    assert np.abs(x[:, : 3 * rate_hz]).max() > 0.12 < np.abs(x[:, 3 * rate_hz :]).max()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("trim", ["-ss 0.34 -i whole.mp4", "-i whole.mp4 -ss 0.34"])
def test_the_residual_of_a_trimmed_video_is_lined_up(name, trim):
    ff(f"{VIDEO} -i s.wav {H264} -g 5 whole.mp4"), ff(f"{trim} -c copy {name}")
    (result,) = enhance_files(name, "b.mp4", HALF, residual=True)
    x = read(name)[0][0]
    assert correlate(x - read(result.residual)[0][0], x).argmax() == len(x) - 1


def test_a_track_without_a_sample_does_not_stop_the_others():
    ff(f"{VIDEO} -i s.wav -map 0 -map 1 -map 1 {H264} -filter:a:1 atrim=end=0 -c:a libopus a.mkv")
    (result,) = enhance_files("a.mkv", "b.mkv", HALF, residual=True, report=True)
    assert [round(track.duration_s) for track in result.tracks] == [3, 0]
    assert marks("b.mkv")[0] == pytest.approx(marks("a.mkv")[0], abs=0.002)


def test_a_corpus_names_the_videos_that_it_leaves_out():
    assert CONTAINERS.keys() | FORMATS.keys() <= MEDIA_SUFFIXES
    Path("in/a.wav").touch(), Path("in/b.MOV").touch()
    with pytest.warns(UnmaskWarning, match="1 video .* such as b.MOV"):
        assert find_audio("in") == [Path("in/a.wav")]


@pytest.mark.parametrize("job", ["enhance s.wav", "mix --speech s.wav --noise s.wav", "snr s.wav"])
def test_standard_output_is_refused(cli, job):
    run = cli(*job.split(), "-o", "-")
    assert run.returncode == 1 and "standard output" in run.stderr and not Path("-").exists()
