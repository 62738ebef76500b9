"""Fixtures that every test module may use."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of audio files and of the command need no marker of their own."""
    for item in items:
        if "cli" in item.fixturenames or item.path.parent.name in ("audio", "batch"):
            item.add_marker("any_version")


@pytest.fixture(scope="session")
def shared():
    """The reference values and the corpus, which lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference data and corpus in ../shared")
    return SHARED


@pytest.fixture
def symlink():
    """Make a symbolic link, or skip: Windows allows that only in developer mode."""

    def link(path, target):
        try:
            Path(path).symlink_to(target)
        except OSError:
            if sys.platform != "win32":
                raise
            pytest.skip("needs the right to make symbolic links")

    return link


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process; gives its returncode, stdout and stderr."""
    from unmask.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unmask", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capsys.readouterr())

    return run
