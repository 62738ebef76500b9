"""The manual's estimator and measure also work as installed packages that the command finds."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from examples.running import ROOT, blocks

import unmask
from unmask.audio.reading import read
from unmask.audio.writing import write


def examples(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [code for kind, code in blocks(text) if kind == language]


def install(page, name):
    """The page's module, without its decorators, and its entry points."""
    module = next(code for code in examples(page, "python") if code.startswith(f"# {name}.py"))
    (info := Path(f"site/{name}-1.dist-info")).mkdir(parents=True)
    Path(f"site/{name}.py").write_text(re.sub(r"@unmask.register.*\n", "", module))
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    lines = []
    for group, entries in tomllib.loads(*examples(page, "toml"))["project"]["entry-points"].items():
        lines += [f"[{group}]", *(f"{key} = {target}" for key, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def run(line):
    paths = os.pathsep.join(["site", os.environ.get("PYTHONPATH", "site")])
    command = [sys.executable, "-m", *shlex.split(line)]
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths})


def test_the_command_trains_and_runs_an_installed_packages_estimator(among_stand_ins):
    install("stages.md", "subtraction")
    clean = read("sentence.wav")[0][0]
    noisy = clean + read("fan.wav")[0][0, -len(clean) :]
    write("noisy.wav", noisy, 16000)
    for line in examples("stages.md", "sh")[0].splitlines():
        run(line)
    cleaned = np.ravel(read("cleaned.wav")[0])
    assert unmask.si_sdr(clean, cleaned) > unmask.si_sdr(clean, noisy) + 2


def test_the_command_finds_an_installed_packages_measure(among_stand_ins):
    install("scores.md", "segmental")
    write("louder.wav", 1.1 * read("sentence.wav")[0], 16000)
    printed = run("unmask score sentence.wav louder.wav --json")
    assert json.loads(printed)["segmental_snr_db"] == pytest.approx(20, abs=0.01)
