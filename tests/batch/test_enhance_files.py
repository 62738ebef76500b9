"""Mirroring, naming, resuming and reporting."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask import Framewise, Model, UnmaskError, enhance_files
from unmask.audio.reading import read
from unmask.batch.names import Names
from unmask.demo.material import sentences
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft

LOW_PASS = Model(
    Spectrum(), Framewise(lambda x: 0 * x + np.float32(np.arange(257) < 40)[:, None]), Stft()
)


def tree(folder):
    paths = Path(folder).rglob("*")
    return sorted(
        p.relative_to(folder).as_posix() for p in paths if p.is_file() and p.name[0] != "."
    )


def statuses(*arguments, **options):
    return [result.status for result in enhance_files(*arguments, **options)]


def test_a_tree_is_mirrored_in_its_own_formats(record):
    kept = {
        "a/24.wav": ("PCM_24", "WAV", 44100, 2),
        "a/b/phone.wav": ("ULAW", "WAV", 8000, 1),
        "array.wav": ("FLOAT", "WAVEX", 192_000, 8),
        "big.wav": ("PCM_16", "RF64", 16000, 1),
        "SA1.WAV": ("PCM_16", "NIST", 16000, 1),
        "c.flac": ("PCM_16", "FLAC", 22050, 1),
        "d.aiff": ("PCM_24", "AIFF", 48000, 2),
    }
    for name, (subtype, format, rate_hz, channels) in kept.items():
        record(f"in/{name}", subtype, format, 0.2, rate_hz, channels)
    record("in/e.mp3"), record("in/f.ogg"), record("in/g.wav", "IMA_ADPCM")
    results = enhance_files("in", "out", jobs=2)
    assert tree("out") == sorted([*kept, "e.flac", "f.flac", "g.flac"])
    for name, expected in kept.items():
        info = soundfile.info(f"out/{name}")
        assert (info.subtype, info.format, info.samplerate, info.channels) == expected
    for result in results:
        atol = 0.02 if "phone" in result.input.name else 2**-15
        expected = unmask.enhance(*read(result.input))
        np.testing.assert_allclose(read(result.output)[0], expected, atol=atol)


@pytest.mark.parametrize(
    ("inputs", "output", "expected"),
    [
        (["a/x.wav"], "out/y.flac", ["y.flac"]),
        (["a/x.wav"], "out", ["x.wav"]),
        (["a/x.wav"], "out/v1.2/", ["v1.2/x.wav"]),
        (["a/x.wav", "b/y.wav", "b/../a/x.wav"], "out", ["x.wav", "y.wav"]),
        (["a/x.wav", "b/x.wav"], "out", ["a/x.wav", "b/x.wav"]),
        (["a", "b"], "out", ["a/x.wav", "b/x.wav", "b/y.wav"]),
    ],
)
def test_where_results_go(record, inputs, output, expected):
    record("a/x.wav"), record("b/x.wav"), record("b/y.wav")
    enhance_files(inputs, output)
    assert tree("out") == expected


def test_similar_names_do_not_collide(record):
    for name in (
        "a.flac",
        "a.mp3",
        "a.ogg",
        "a.residual.wav",
        "b.wav",
        "B.wav",
        "c.mp3",
        "c.flac/d.wav",
    ):
        record(f"in/{name}")
    results = enhance_files("in", "out", residual=True)
    outputs = {result.input.name: result.output.name for result in results}
    assert [outputs[name] for name in ("a.flac", "a.mp3", "c.mp3")] == [
        "a.flac",
        "a.mp3.flac",
        "c.mp3.flac",
    ]
    assert len({name.lower() for name in tree("out")}) == 2 * len(tree("in"))
    assert set(statuses("in", "out")) == {"skipped"}


@given(st.lists(st.sampled_from(["a.mp3", "A.mp3", "a.flac", "a.mp3.flac", "a-2.flac", "a.FLAC"])))
def test_every_name_is_handed_out_once(names):
    paths = list(map(Path, names))
    claimed = Names(paths).claim_all(paths, [".flac"] * len(paths))
    assert len({path.name.lower() for path in claimed}) == len(names)


def test_only_this_jobs_own_files_are_skipped(record):
    for name in "abcde":
        record(f"in/{name}.wav")
    record("out/a.wav")
    assert statuses("in", "out") == ["failed"] + ["cleaned"] * 4
    before = os.stat("in/b.wav")  # noqa: PTH116
    os.utime(record("in/b.wav"), ns=(before.st_atime_ns, before.st_mtime_ns))
    record("out/c.wav"), Path("out/d.wav").unlink()
    contents = {name: Path("out", name).read_bytes() for name in tree("out")}
    results = enhance_files("in", "out")
    assert [result.status for result in results] == ["failed"] * 3 + ["cleaned", "skipped"]
    assert all("--overwrite" in result.error for result in results[:3])
    assert all(Path("out", name).read_bytes() == old for name, old in contents.items())
    assert statuses("in", "out", overwrite=True) == ["cleaned"] * 3 + ["skipped"] * 2
    assert set(statuses("in", "out", max_attenuation_db=3)) == {"failed"}
    assert set(statuses("in", "out", "logmmse")) == {"failed"}
    assert set(statuses("in", "out", residual=True)) == {"cleaned"}


def test_a_model_made_of_code_never_counts_as_unchanged(record):
    record("in/a.wav")
    assert statuses("in", "out", LOW_PASS) + statuses("in", "out", LOW_PASS) == [
        "cleaned",
        "failed",
    ]


def test_a_moved_job_with_a_torn_journal_resumes_with_its_figures(record):
    record("in/a.wav")
    (first,) = enhance_files("in", "out")
    Path("out").rename("moved")
    with Path("moved/.unmask-journal").open("a") as journal:
        journal.write('\n["b.wav", "12')
    record("in/b.wav")
    again, _ = enhance_files("in", "moved")
    assert (again.status, again.snr_db, again.duration_s) == ("skipped", first.snr_db, 0.5)
    assert statuses("in", "moved") == ["skipped"] * 2


def test_an_output_folder_inside_the_input_is_not_read(record):
    record("in/a.wav")
    assert statuses("in", "in/out") + statuses("in", "in/out") == ["cleaned", "skipped"]
    assert statuses(Path("in").iterdir(), "in/out") == ["skipped"]
    assert statuses(Path("in").rglob("*.wav"), "in/out") == ["skipped"]
    assert statuses("in", "in/out", max_attenuation_db=3, overwrite=True) == ["cleaned"]
    assert tree("in") == ["a.wav", "out/a.wav"]


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        ("in/a.wav", "in/a.wav"),
        ("in/a.wav", "new/../in/a.wav"),
        ("in/a.wav", "in"),
        ("in", "in/sub"),
        ("in", "linked"),
        (["in/a.wav", "in/sub/b.wav"], "crossed"),
    ],
)
def test_an_input_is_never_replaced(record, inputs, output):
    originals = {
        path: path.read_bytes()
        for path in map(record, ["in/a.wav", "in/sub/a.wav", "in/sub/b.wav"])
    }
    for link, target in [("linked/a.wav", "in/a.wav"), ("crossed/a.wav", "in/sub/b.wav")]:
        Path(link).parent.mkdir()
        Path(link).hardlink_to(target)
    assert "is an input" in enhance_files(inputs, output, overwrite=True)[0].error
    assert all(path.read_bytes() == content for path, content in originals.items())


@pytest.mark.parametrize(
    ("inputs", "output", "options", "message"),
    [
        ("in", "in", {}, "an input and the output"),
        ("in", "new/../in", {}, "an input and the output"),
        ("in", "out.wav", {}, "not a folder"),
        ("in/a.wav", "out.txt", {}, r"end it in \.wav"),
        ([], "out", {}, "no inputs"),
        ("in", "out", {"jobs": 0}, "jobs=0"),
        ("in", "out", {"max_attenuation_db": float("nan")}, "max_attenuation_db=nan"),
        ("in", "out", {"model": "nowhere"}, "general"),
    ],
)
def test_a_job_that_makes_no_sense_writes_nothing(record, inputs, output, options, message):
    record("in/a.wav")
    with pytest.raises(UnmaskError, match=message):
        enhance_files(inputs, output, overwrite=True, **options)
    assert tree(".") == ["in/a.wav"]


@pytest.mark.parametrize(
    ("subtype", "output"),
    [
        ("PCM_16", "b.wav"),
        ("PCM_24", "b.flac"),
        ("ULAW", "b.wav"),
        ("FLOAT", "b.wav"),
        ("PCM_16", "b.m4a"),
    ],
)
def test_output_and_residual_sum_to_the_input(record, subtype, output):
    source = record("a.wav", subtype, seconds=4.2, channels=2)
    (result,) = enhance_files(source, output, residual=True)
    x, y, removed = (read(path)[0] for path in (source, output, result.residual))
    assert removed.std() > 0.01
    exact = subtype != "FLOAT" and output != "b.m4a"
    np.testing.assert_allclose(y + removed, x, atol=0 if exact else 1e-7, rtol=0)
    assert sorted(path.name for path in Path().iterdir()) == sorted(
        ["a.wav", output, "b.residual.wav"]
    )


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_output_past_full_scale_is_reported_and_never_wraps(record, cli, monkeypatch, subtype):
    square = 0.98 * np.sign(np.sin(2 * np.pi * 250 * (np.arange(8000) + 0.5) / 16000))
    soundfile.write("a.wav", square, 16000, subtype)
    monkeypatch.setattr("unmask.batch.run.load_model", lambda _: LOW_PASS)
    run = cli("enhance", "a.wav", "-o", "b.wav", "--json", "--residual")
    (report,) = json.loads(run.stdout)["files"]
    free = unmask.enhance(*read("a.wav"), LOW_PASS)
    assert report["peak_dbfs"] == pytest.approx(20 * np.log10(np.abs(free).max()), abs=0.01)
    assert report["peak_dbfs"] > 0.5
    assert report["clipped_samples"] == (0 if subtype == "FLOAT" else np.sum(np.abs(free) > 1))
    assert "warning: b.wav" in run.stderr and "full scale" in run.stderr
    expected = free if subtype == "FLOAT" else free.clip(-1, 1)
    np.testing.assert_allclose(read("b.wav")[0], expected, atol=1e-4)
    np.testing.assert_allclose(
        read("b.wav")[0] + read("b.residual.wav")[0], read("a.wav")[0], atol=1e-7
    )


@pytest.mark.parametrize("limit_db", [6, 40])
def test_the_snr_is_exact_when_the_mask_is(record, limit_db):
    time_s = np.arange(16000) / 16000
    x = 0.5 * np.sin(2 * np.pi * 300 * time_s) + 0.05 * np.sin(2 * np.pi * 5000 * time_s)
    soundfile.write("a.wav", x * np.hanning(16000), 16000)
    (result,) = enhance_files("a.wav", "b.wav", LOW_PASS, max_attenuation_db=limit_db)
    assert result.snr_db == pytest.approx(20, abs=0.1)


def test_bad_files_are_named_and_the_rest_are_cleaned(record, cli, symlink):
    record("in/good.wav"), record("in/empty.wav", seconds=0), Path("none").mkdir()
    Path("in/text.mp3").write_text("not audio")
    symlink("in/loop.wav", "loop.wav")
    soundfile.write("in/nan.wav", [0, np.nan], 16000, "FLOAT")
    os.truncate(record("in/cut.flac"), 3000)
    run = cli("enhance", "in", "gone.wav", "none", "-o", "out", "--json")
    report = json.loads(run.stdout)
    assert (run.returncode, report["cleaned"], report["failed"]) == (1, 2, 6)
    for name in ("text.mp3", "loop.wav", "nan.wav", "cut.flac", "gone.wav", "none"):
        assert name in run.stderr
    assert sorted(path.name for path in Path("out/in").iterdir()) == ["empty.wav", "good.wav"]


def test_a_folder_that_cannot_be_listed_is_one_failure(record, monkeypatch):
    def scandir(path, original=os.scandir):
        if Path(path).name == "locked":  # Permissions would not stop root.
            raise PermissionError(13, "Permission denied", str(path))
        return original(path)

    record("in/a.wav"), record("in/locked/b.wav")
    monkeypatch.setattr(os, "scandir", scandir)
    assert statuses("in", "out") == ["cleaned", "failed"]


def test_workers_change_no_byte(record):
    for index in range(8):
        record(f"in/{index}.flac", seconds=0.1 + index / 10)
    enhance_files("in", "one"), enhance_files("in", "three", jobs=3)
    assert tree("three") == tree("in")
    for name in tree("in"):
        assert Path("one", name).read_bytes() == Path("three", name).read_bytes()


def test_progress_runs_to_its_total(record):
    seen = []

    def progress(items, description, total):
        for item in items:
            seen.append((item + 1) / total)
            yield item

    enhance_files(record("a.wav"), "b.wav", progress=progress)
    assert seen == sorted(set(seen)) and seen[-1] == 1


def test_the_command_says_whether_channels_were_linked(cli, tmp_path):
    host, guest = (one.samples[:32000] for one in sentences("test")[:2])
    soundfile.write(
        tmp_path / "tracks.wav", np.c_[np.r_[host, 0 * host], np.r_[0 * host, guest]], 16000
    )
    soundfile.write(tmp_path / "pair.wav", np.c_[host, np.roll(host, 5) / 2], 16000)
    inputs = (
        "enhance",
        tmp_path / "pair.wav",
        tmp_path / "tracks.wav",
        "--json",
        "-o",
        tmp_path / "out",
    )
    found = cli(*inputs)
    assert [one["linked"] for one in json.loads(found.stdout)["files"]] == [1, 0]
    assert "tracks.wav: channels cleaned apart" in found.stderr
    assert "pair.wav: no separate tracks, so channels share one mask" in found.stderr
    assert cli(*inputs, "--link", "ON").returncode == 1
    forced = cli(*inputs, "--link", "ON", "--overwrite")
    assert [one["linked"] for one in json.loads(forced.stdout)["files"]] == [1, 1]


def test_one_long_file_is_the_same_on_several_cores(record):
    record("long.wav", "FLOAT", "WAV", 25, 16000, 1)
    for jobs in 1, 2:
        enhance_files("long.wav", f"{jobs}.wav", jobs=jobs)
    np.testing.assert_array_equal(read("1.wav")[0], read("2.wav")[0])


def test_a_large_named_file_is_known_by_its_size_and_date(record, monkeypatch):
    def stop(result):
        raise KeyboardInterrupt

    monkeypatch.setattr("unmask.batch.cleaning.LARGE_BYTES", 0)
    for output, is_changed in ("same.wav", False), ("changed.wav", True):
        source = record("a.wav")
        with pytest.raises(KeyboardInterrupt):
            enhance_files(source, output, "logmmse", on_result=stop)
        if is_changed:
            os.utime(source, (0, 0))
        assert statuses(source, output, "logmmse") == ["failed" if is_changed else "skipped"]
