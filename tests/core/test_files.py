import os
from pathlib import Path

import pytest

from unmask import UnmaskError
from unmask.core.files import atomic_path, check_output

pytestmark = pytest.mark.any_version


def test_a_file_appears_only_when_complete(tmp_path):
    path = tmp_path / "new" / "a.txt"
    with atomic_path(path) as partial:
        partial.write_text("done")
        assert not path.exists()
    assert ([one.name for one in path.parent.iterdir()], path.read_text()) == (["a.txt"], "done")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "a.txt"
    path.touch(0o600)
    with atomic_path(path) as partial:
        partial.write_text("new")
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["in.wav", "link.wav", "hard.wav", "new/../in.wav"])
def test_an_input_is_never_replaced(tmp_path, name, symlink):
    source = tmp_path / "in.wav"
    source.touch()
    symlink(tmp_path / "link.wav", source)
    (tmp_path / "hard.wav").hardlink_to(source)
    with pytest.raises(UnmaskError, match="is an input"):
        check_output(tmp_path / name, overwrite=True, inputs=[tmp_path / "gone", source])


def test_another_file_is_replaced_only_on_request(tmp_path):
    check_output(tmp_path / "a", overwrite=False)
    (tmp_path / "a").touch()
    check_output(tmp_path / "a", overwrite=True)
    with pytest.raises(UnmaskError, match="--overwrite"):
        check_output(tmp_path / "a", overwrite=False)
    with pytest.raises(UnmaskError, match="is a folder"):
        check_output(tmp_path, overwrite=True)


def test_a_place_that_cannot_be_written_is_refused_before_any_work(tmp_path, monkeypatch):
    (tmp_path / "a").touch()
    with pytest.raises(UnmaskError, match="a is a file"):
        check_output(tmp_path / "a" / "new" / "model", overwrite=False)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind the superuser.
    with pytest.raises(UnmaskError, match="is read-only"):
        check_output(tmp_path / "new" / "model", overwrite=False)


def test_a_folder_that_another_worker_makes_meanwhile_is_not_taken_for_a_file(
    tmp_path, monkeypatch
):
    folder, is_dir = tmp_path / "out", Path.is_dir

    def made_after_the_first_look(path):
        answer = is_dir(path)
        if not folder.exists():
            folder.mkdir()
        return answer

    monkeypatch.setattr(Path, "is_dir", made_after_the_first_look)
    with atomic_path(folder / "a.txt") as partial:
        partial.write_text("whole")
    assert (folder / "a.txt").read_text() == "whole"
