"""Putting one job through a kill, SIGTERM, a full disk and two runs at once."""

import os
import random
import shutil
import signal
import zipfile
from pathlib import Path

from commands.harness import Run, undisturbed
from commands.jobs import parameters_of, words_of

MINE = {"notes.txt": b"mine", "noisy/mine.wav": b"mine", "stimuli/mine.txt": b"mine"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _content(path) for path in files}


def _content(path):
    """A model counts without its record, which says how long the training took."""
    if path.name != "model":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name) for name in archive.namelist() if name != "model.json")


def results(files):
    """Without the journal of `enhance`, which keeps a line from every run."""
    return {name: content for name, content in files.items() if name != ".unmask-journal"}


def visible(files):
    return {name: content for name, content in files.items() if "/." not in f"/{name}"}


def assert_same(found, expected):
    differing = [name for name in {*found, *expected} if found.get(name) != expected.get(name)]
    assert not differing, sorted(differing)


def disturb(job, seed=0):
    import resource

    reference, steps = undisturbed(job)
    expected, rng = results(contents(reference)) | MINE, random.Random(f"{job} {seed}")
    folder, words = Path(f"disturbed {job} {seed}"), words_of(job)
    for name, content in MINE.items():
        (folder / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "out" / name).write_bytes(content)
    # Worker processes would not share the patches that shorten the separability study.
    has_workers = "--workers" in dict(parameters_of(job)) and job != "study separability"

    def run(*flags, **how):
        ending = Run([*words, *flags], folder, **how).wait()
        assert "Traceback" not in ending.errors, ending.errors
        # Whatever can be seen is whole and right, and the user's own files are all there.
        seen = visible(contents(folder / "out"))
        assert_same(seen, {name: expected.get(name) for name in {*seen, *MINE}})
        return ending

    def stop(number, *flags):
        how = {"step": rng.randrange(len(steps)), "action": lambda: os.kill(os.getpid(), number)}
        return run(*flags, **how)

    def is_done():
        return visible(contents(folder / "out")).keys() == visible(expected).keys()

    def start_again():
        """A stop may come too late to matter. Then the results go, but nothing hidden does."""
        if is_done():
            for name in visible(expected).keys() - MINE:
                (folder / "out" / name).unlink()

    # No file may grow past a size that one of the results needs.
    limit = int(max(map(len, visible(expected).values())) * rng.uniform(0, 0.9))
    full = run(before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert full.status == 1 and "error: " in full.errors, full

    assert stop(signal.SIGTERM).status in (0, 128 + signal.SIGTERM)
    start_again()
    assert stop(signal.SIGKILL, *["--workers", "2"] * has_workers).status in (0, -signal.SIGKILL)
    start_again()

    # The first run stands still at its first write under a lock, while a second one starts.
    first = Run(words, folder, _first_locked(steps), lambda: os.kill(os.getpid(), signal.SIGSTOP))
    os.waitid(os.P_PID, first.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    second = Run(words, folder).wait()
    os.kill(first.pid, signal.SIGCONT)
    first = first.wait()
    if job == "enhance":  # Runs may share a folder, and neither replaces a file of the other's.
        assert second.status == 0 and (first.status == 0 or "already exists" in first.errors)
    else:
        assert first.status == 0, first
        assert second.status == 1 and "another run is writing" in second.errors, second
    assert_same(results(contents(folder / "out")), expected)

    # An earlier result is whole after a kill, or else the same command finishes the job.
    stop(signal.SIGKILL, "--overwrite")
    if not is_done():
        assert run("--overwrite").status == 0 and is_done()
    shutil.rmtree(folder)


def _first_locked(steps):
    return 1 + next(n for n, path in enumerate(steps) if "-lock" in path)
