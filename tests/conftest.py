"""Fixtures that every test module may use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The reference values and the corpus, which lie beside the checkout."""
    if not SHARED.is_dir():
        if os.environ.get("CI"):
            pytest.fail("../shared must be present in CI")
        pytest.skip("needs the reference data and corpus in ../shared")
    return SHARED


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
