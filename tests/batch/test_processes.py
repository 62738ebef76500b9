"""The command as a process: interrupted, killed, short of room, and quick to start."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from unmask import UnmaskError, enhance_files
from unmask.core.files import atomic_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and resource limits")

# The process signals itself at the given call of a function, so that no timing is involved.
SIGNAL_AT = """
import itertools, os, signal, time, unmask.batch.cleaning as cleaning
signal.signal(signal.SIGINT, signal.default_int_handler)
original, calls = cleaning.{function}, itertools.count(1)
def hooked(*arguments):
    result = original(*arguments)
    if next(calls) == {call}:
        os.kill(os.getpid(), signal.{signal})
        time.sleep(1)
    return result
cleaning.{function} = hooked
"""


def enhance(*arguments, before=""):
    script = f"{before}\nfrom unmask.cli import main\nmain()"
    command = [sys.executable, "-c", script, "enhance", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def contents(folder):
    files = (path for path in Path(folder).iterdir() if path.name != ".unmask-journal")
    return {path.name: path.read_bytes() for path in files}


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_job_leaves_only_whole_files_and_the_next_run_ends_it(record, stop):
    for index in range(6):
        record(f"in/{index}.wav")
    enhance_files("in", "whole")
    before = SIGNAL_AT.format(function="encode", call=4, signal=stop)
    run = enhance("in", "-o", "out", "--jobs", 1, before=before)
    left = contents("out")
    finished = {name: content for name, content in left.items() if name[0] != "."}
    assert 0 < len(finished) < 6 and finished.items() < contents("whole").items()
    if stop == "SIGINT":
        assert (run.returncode, left) == (130, finished)
        assert run.stderr.startswith("interrupted") and "Traceback" not in run.stderr
    else:
        assert len(left) > len(finished)
    statuses = [result.status for result in enhance_files("in", "out")]
    assert statuses.count("skipped") == len(finished)
    assert contents("out") == contents("whole")


def test_a_kill_between_an_output_and_its_residual(record):
    before = SIGNAL_AT.format(function="publish", call=1, signal="SIGKILL")
    enhance(record("a.wav"), "-o", "out/b.wav", "--residual", before=before)
    assert Path("out/b.wav").exists() and not Path("out/b.residual.wav").exists()
    enhance_files("a.wav", "out/b.wav", residual=True)
    assert sorted(contents("out")) == ["b.residual.wav", "b.wav"]


def test_the_partial_file_of_a_live_writer_is_left_alone(record):
    with atomic_path("out/other.txt") as partial:
        partial.write_text("half")
        Path("out/.unmask-partial-0123456789ab.wav").touch()
        enhance_files(record("a.wav"), "out")
    assert sorted(contents("out")) == ["a.wav", "other.txt"]


def test_a_file_that_does_not_fit_is_named_and_finished_later(record):
    record("in/long.wav", seconds=5), record("in/short.wav")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    run = enhance("in", "-o", "out", before=f"import sys; sys.dont_write_bytecode = True; {limit}")
    assert run.returncode == 1
    assert f"out/long.wav: {os.strerror(errno.EFBIG)}" in run.stderr
    assert list(contents("out")) == ["short.wav"]
    assert [result.status for result in enhance_files("in", "out")] == ["cleaned", "skipped"]


def test_a_full_disk_stops_the_job(record, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    record("in/a.wav"), record("in/b.wav")
    with monkeypatch.context() as patch, pytest.raises(UnmaskError, match="the disk is full"):
        patch.setattr(os, "fsync", full)
        enhance_files("in", "out")
    assert not contents("out")
    assert {result.status for result in enhance_files("in", "out")} == {"cleaned"}


def test_the_default_path_loads_no_heavy_library(record):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    run = enhance(record("a.flac", rate_hz=44100), "-o", "b.flac", before=listing)
    loaded = set(run.stdout.split())
    assert (run.returncode, run.stderr) == (0, "") and "onnxruntime" in loaded
    assert not loaded & {"av", "joblib", "matplotlib", "numba", "scipy", "sklearn", "torch"}


def test_workers_share_a_cold_numba_cache(record, monkeypatch, tmp_path):
    for index in range(3):
        record(f"in/{index}.wav")
    enhance_files("in", "warm", "logmmse")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert enhance("in", "-o", "cold", "--model", "logmmse", "--jobs", 3).returncode == 0
    assert contents("cold") == contents("warm") and list(Path("cache").rglob("*.nbi"))
