"""Running commands in forks of one warm process, which spares each the time of starting up."""

import os
import select
import signal
import sys
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pytest
from commands.jobs import words_of
from examples.shortening import shorten, shorten_networks

PATIENCE_S = 300
_on_step = []


class Ending(NamedTuple):
    """`status` is the exit status, or minus the signal that killed it."""

    status: int
    errors: str


def prepare(root):
    """Start this process among the stand-ins, with jobs made small."""
    os.chdir(root)
    patch = pytest.MonkeyPatch()
    shorten(patch)
    patch.setattr("unmask.demo.material.SPEECH", Path(root, "demo-speech"))
    sys.addaudithook(_audit)
    undisturbed("stimuli")
    Path("set").symlink_to("undisturbed stimuli/out")


def _audit(event, arguments):
    """Each change to a file's name or content is a step."""
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if _on_step and (is_write or event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")):
        path = arguments[0]
        if not isinstance(path, int) and "out" in Path(os.fsdecode(path)).parts:
            _on_step[0](os.fsdecode(path))


def run_here(words):
    from unmask.cli import main

    sys.argv = ["unmask", *words]
    try:
        main()
    except SystemExit as stop:
        return stop.code or 0


@cache
def undisturbed(job):
    """Run a job in this process, which loads all that it needs. Gives its folder and its steps."""
    if job.endswith("live"):
        shorten_networks(pytest.MonkeyPatch())
    (folder := Path(f"undisturbed {job}")).mkdir()
    steps, errors = [], StringIO()
    _on_step[:] = [steps.append]
    with chdir(folder), redirect_stdout(StringIO()), redirect_stderr(errors):
        status = run_here(words_of(job))
    _on_step.clear()
    assert status == 0, errors.getvalue()
    return folder / "out", steps


class Run:
    """A command in a child process. `before()` runs there first, and `action()` at `step`."""

    def __init__(self, words, folder, step=None, action=None, before=None):
        self._errors, sink = os.pipe()
        sys.stderr.flush()
        self.pid = os.fork()
        if self.pid:
            os.close(sink)
            return
        status, count = 99, iter(range(sys.maxsize))
        try:
            os.setsid()
            os.chdir(folder)
            os.dup2(sink, 2)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            sys.stdin = Path("../noisy.wav").open()  # noqa: SIM115
            _on_step[:] = [lambda _: next(count) == step and action()]
            if before:
                before()
            status = run_here(words)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(status)

    def wait(self):
        """Workers hold the pipe too, so it ends only when no process is left."""
        errors = b""
        while select.select([self._errors], [], [], PATIENCE_S)[0]:
            if not (more := os.read(self._errors, 1 << 16)):
                break
            errors += more
        else:
            os.killpg(self.pid, signal.SIGKILL)
            raise AssertionError(f"a process was left, or hung: {errors}")
        os.close(self._errors)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return Ending(status, errors.decode(errors="replace"))
