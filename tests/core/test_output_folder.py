import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from unmask import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.locks import locked_file
from unmask.core.output_folder import output_folder

pytestmark = pytest.mark.any_version
OLD = {"a/1": "old", "a/2": "old", "b/1": "old", "index": "old"}
NEW = {"a/1": "new", "c/1": "new", "index": "new"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(folder, files, overwrite=False, **options):
    with output_folder(folder, "test", ["index"], overwrite=overwrite, **options) as output:
        put(output.stage, files)


def seen(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    texts = {path.relative_to(folder).as_posix(): path.read_text() for path in files}
    return {name: text for name, text in texts.items() if name != ".unmask-test.json"}


def test_each_file_is_synced_once_and_before_it_takes_its_place(tmp_path, monkeypatch):
    synced = []

    def note(descriptor):
        assert not (tmp_path / "index").exists()
        synced.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    with output_folder(tmp_path, "test", ["index"], overwrite=False) as output:
        for name in NEW:
            with atomic_path(output.stage / name) as partial:
                partial.write_text("new")
    assert [synced.count((tmp_path / name).stat().st_ino) for name in NEW] == [1, 1, 1]


def test_a_new_result_replaces_the_whole_old_one_and_nothing_else(tmp_path):
    run(tmp_path, OLD)
    put(tmp_path, {"a/notes": "mine"})
    with pytest.raises(UnmaskError, match=r"index already exists.*--overwrite"):
        run(tmp_path, NEW)
    run(tmp_path, NEW, overwrite=True)
    assert seen(tmp_path) == NEW | {"a/notes": "mine"}
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize(("name", "words"), [("a/2", "has changed"), ("c/1", "was not written")])
@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_users_work_is_never_replaced(tmp_path, name, words, meanwhile):
    run(tmp_path, OLD)
    if not meanwhile:
        put(tmp_path, {name: "mine"})
    with (
        pytest.raises(UnmaskError, match=words),
        output_folder(tmp_path, "test", ["index"], overwrite=True) as output,
    ):
        put(tmp_path, {name: "mine"})
        put(output.stage, NEW)
    assert seen(tmp_path) == OLD | {name: "mine"}


def test_an_editable_file_stays_unless_it_is_staged(tmp_path):
    run(tmp_path, OLD)
    put(tmp_path, {"a/2": "typed"})
    run(tmp_path, NEW, overwrite=True, editable=["a/2"])
    assert seen(tmp_path) == NEW | {"a/2": "typed"}
    run(tmp_path, NEW | {"a/2": "typed, and more"}, overwrite=True, editable=["a/2"])
    assert seen(tmp_path)["a/2"] == "typed, and more"


def test_the_same_key_needs_no_overwrite(tmp_path):
    run(tmp_path, OLD, key="1")
    run(tmp_path, NEW, key="1")
    with pytest.raises(UnmaskError, match="--overwrite"):
        run(tmp_path, OLD, key="2")
    assert seen(tmp_path) == NEW


def test_an_input_is_not_deleted_with_the_old_result(tmp_path):
    run(tmp_path, OLD)
    with pytest.raises(UnmaskError, match="is an input"):
        run(tmp_path, NEW, overwrite=True, inputs=[tmp_path / "b/1"])


def test_a_folder_without_a_record_loses_only_what_is_listed_inside_it(tmp_path):
    put(tmp_path, {"outside": "mine", "set/a/notes": "mine"})
    put(tmp_path / "set", OLD)
    listed = [*OLD, "../outside", str(tmp_path / "outside")]
    run(tmp_path / "set", NEW, overwrite=True, unrecorded=lambda _: listed)
    assert seen(tmp_path / "set") == NEW | {"a/notes": "mine"}
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize("steps", range(9))
def test_a_stop_at_any_step_of_the_exchange_is_finished_by_a_rerun(tmp_path, monkeypatch, steps):
    run(tmp_path, OLD)
    left = iter(range(steps, -99, -1))

    def stopping(function):
        def call(*arguments, **options):
            if next(left) == 0:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for owner, name in (Path, "unlink"), (Path, "replace"), (shutil, "move"):
            patch.setattr(owner, name, stopping(getattr(owner, name)))
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, NEW, overwrite=True)
    assert seen(tmp_path) in (OLD, NEW) or not (tmp_path / "index").exists()
    run(tmp_path, NEW, overwrite=steps == 0)
    assert seen(tmp_path) == NEW


def test_a_second_run_is_refused_and_a_failed_one_leaves_nothing(tmp_path):
    folder = tmp_path / "new" / "set"
    with (
        pytest.raises(UnmaskError, match="another run is writing"),
        output_folder(folder, "other", [], overwrite=False),
    ):
        run(folder, NEW)
    with (
        pytest.raises(UnmaskError, match="another run is writing"),
        locked_file(folder / "a", overwrite=True),
        locked_file(folder / "b", overwrite=True),
        locked_file(folder / "a", overwrite=True),
    ):
        pass
    assert not any(tmp_path.iterdir())


def test_workers_end_with_a_killed_parent():
    script = """
import time, joblib
from unmask.core.workers import worker_processes
def work():
    print("working", flush=True)
    time.sleep(100)
with worker_processes(2):
    joblib.Parallel()(joblib.delayed(work)() for _ in range(2))
"""
    parent = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    assert b"working" in parent.stdout.readline()
    parent.kill()
    parent.communicate(timeout=50)  # The output ends only when every worker has.
