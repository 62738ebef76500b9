"""What differs between installs, imitated on any of them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import unmask

pytestmark = pytest.mark.any_version


def test_the_version(cli):
    run = cli("--version")
    assert (run.returncode, run.stdout) == (0, f"unmask {unmask.__version__}\n")


def test_a_name_that_the_code_page_lacks_is_printed_with_escapes(tmp_path):
    command = [sys.executable, "-m", "unmask", "noise", "speech-shaped", "-o", "é日本.wav"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
    assert r"é\u65e5\u672c.wav" in run.stdout.decode("cp1252")
    assert (tmp_path / "é日本.wav").exists()


def test_without_opentsne_its_users_say_how_to_get_it(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    with pytest.raises(unmask.UnmaskError, match="pip install opentsne"):
        unmask.separability(np.eye(100), np.arange(100) % 2)
    run = cli("study", "separability", "--speech", "s", "--noise", "n", "-o", tmp_path / "study")
    assert run.returncode == 1 and "pip install opentsne" in run.stderr
    assert not (tmp_path / "study").exists()
