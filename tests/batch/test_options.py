"""Keeping ranges, dry runs, and the journals of earlier releases."""

import inspect
import json
import shutil
from dataclasses import fields
from math import inf
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probing import HALF

from unmask import UnmaskError, enhance_files
from unmask.audio.reading import read
from unmask.batch import comparison
from unmask.batch.options import Options
from unmask.batch.ranges import read_ranges
from unmask.cli.enhance import enhance


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_library_and_the_command_have_every_option_with_one_default():
    library, command = (inspect.signature(one).parameters for one in (enhance_files, enhance))
    assert command["model"].default == library["model"].default
    for option in fields(Options):
        assert library[option.name].default == option.default
        if option.name not in ("jobs", "keep"):  # Automatic, and a list that Typer leaves None.
            assert command[option.name].default == option.default


def test_kept_ranges_are_the_input_and_the_fades_are_smooth(record, cli):
    x = read(record("a.wav", "FLOAT", seconds=10, channels=2))[0]
    enhance_files("a.wav", "b.wav", HALF, keep=[(1, 2), "0:08-"])
    gain = read("b.wav")[0][0] / x[0]
    assert np.all(gain[16000:32000] == 1) and np.all(gain[128_000:] == 1)
    loud = np.abs(x[0]) > 0.01
    time_s = np.arange(len(gain)) / 16000
    far = (time_s < 0.95) | ((time_s > 2.05) & (time_s < 7.95))
    np.testing.assert_allclose(gain[far & loud], 0.5, atol=1e-3)
    assert np.abs(np.diff(gain[loud]) / np.diff(time_s[loud])).max() < 20
    run = cli("enhance", "a.wav", "-o", "c.wav", "--keep", "0-3", "--keep", "3-10,12-13")
    np.testing.assert_array_equal(read("c.wav")[0], x)
    assert "ends at 10.0 s" in run.stderr


def test_other_ranges_are_another_job(record):
    record("in/a.wav")
    runs = (enhance_files("in", "out", "logmmse", keep=keep) for keep in ("0-.1", (0, 0.1), ()))
    assert [result.status for (result,) in runs] == ["cleaned", "skipped", "failed"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:30-2:00, 0-12.5", [(0, 12.5), (90, 120)]),
        ("1:00:00 - end", [(3600, inf)]),
        ("-5;4s\N{EN DASH}6s", [(0, 6)]),
    ],
)
def test_typed_ranges(text, expected):
    assert read_ranges(text)[0] == expected


@pytest.mark.parametrize("keep", ["5-3", "1,5-3", "-", "", "gone.txt", [(2, 1)], [3], (0, np.nan)])
def test_what_is_no_range_is_refused(keep):
    with pytest.raises(UnmaskError, match="keep: "):
        read_ranges(keep)


@pytest.mark.parametrize(
    "content",
    [
        b"1.500000\t2.000000\tintro\n3.0\t3.0\ta point\n4\t5.25\t\n",
        "1,5\t2,0\tCafé\r\n\\\t100.0\t900.0\r\n\r\n4,0\t5,25".encode("utf-16"),
        "1.5\t2\t上海\r\n4\t5.25\t不".encode("utf-16"),
        b'start,end,label\n1.5,2.0,"intro, loud"\n4.0,5.25\n',
        "1.5\t2\tCafé\r4\t5.25\tx".encode("cp1252"),
        b"\xef\xbb\xbfStart End Label\n4 5.25 two words\n1.5 2\n",
    ],
)
def test_label_files(tmp_path, content):
    (tmp_path / "labels.txt").write_bytes(content)
    assert read_ranges(tmp_path / "labels.txt")[0] == [(1.5, 2), (4, 5.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t2\n3\tx\n", "line 2"),
        ("2\t1\tx", "line 1"),
        ("n/a\t2\tx\n3\t4", "line 1"),
        ("", "spans any time"),
        ("3\t3\tpoint", "spans any time"),
    ],
)
def test_a_bad_label_is_named(tmp_path, text, message):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(UnmaskError, match=message):
        read_ranges(str(tmp_path / "labels.txt"))


def test_a_dry_run_lists_the_job_and_writes_nothing(record, cli):
    record("in/done.wav")
    enhance_files("in", "out")
    record("in/sub/new.mp3"), record("in/taken.wav"), record("out/taken.wav")
    Path("in/memo.dss").touch(), Path("out/.unmask-partial-0123456789ab.wav").touch()
    before = everything()
    run = cli("enhance", "in", "-o", "out", "--dry-run", "--residual", "--report")
    assert everything() == before and run.returncode == 1
    words = [line.split()[:2] for line in run.stdout.replace("\\", "/").splitlines()]
    assert words[-5:] == [
        ["pass", "in/memo.dss"],
        ["read", "in/sub/new.mp3"],
        ["write", "out/sub/new.flac"],
        ["write", "out/sub/new.residual.wav"],
        ["fail", "in/taken.wav:"],
    ]
    assert "report.html" in run.stderr
    report = json.loads(cli("enhance", "in", "-o", "out", "--dry-run", "--json").stdout)
    statuses = [one["status"] for one in report["files"]]
    assert statuses == ["skipped", "passed_over", "planned", "failed"]
    assert everything() == before


def test_a_job_of_release_0_1_0_resumes_with_its_figures(record):
    shutil.copytree(Path(__file__).parents[1] / "data" / "journal-0.1.0", ".", dirs_exist_ok=True)
    old = Path("out/a.wav").read_bytes()
    record("in/b.wav")
    a, b = enhance_files("in", "out", "logmmse", residual=True, report=True)
    assert (a.status, b.status, Path("out/a.wav").read_bytes()) == ("skipped", "cleaned", old)
    for figures in a, *a.tracks:
        assert (figures.duration_s, figures.snr_db, figures.peak_dbfs) == (0.25, -5.6, -21.828)
        assert (figures.clipped_samples, figures.residual) == (0, Path("out/a.residual.wav"))
    assert a.labels.read_text().startswith("0.000000\t0.250000\t")


@given(st.integers(0, 2), st.integers(0, 12), st.integers(1, 9))
def test_the_input_is_set_beside_the_output_however_the_driver_reads(passes, ahead, size):
    x = np.arange(60, dtype=np.float32)[None]

    def driver(replay):
        for _ in range(passes):
            list(replay())
        held, given = np.empty((1, 0)), 0
        for block in replay():
            held = np.hstack([held, block])
            while held.shape[1] - given > 5 * ahead + size:
                yield -held[:, given : (given := given + size)]
        yield -held[:, given:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison, "MAX_HELD_VALUES", 20)
        originals = comparison.Originals(lambda: iter(np.split(x, 12, axis=1)))
        inputs, outputs = zip(*originals.beside(driver(originals.replay)), strict=True)
    np.testing.assert_array_equal(np.hstack(inputs), x)
    np.testing.assert_array_equal(np.hstack(outputs), -x)
