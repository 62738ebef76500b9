"""docs/stages.md runs as it is written: in Python, and as a package that the command finds."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np

import unmask
from unmask.audio.reading import read
from unmask.audio.writing import write

PAGE = (Path(__file__).parents[2] / "docs/stages.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_python_examples_run(among_stand_ins):
    names = {"__name__": __name__}
    for code in blocks("python"):
        exec(code, names)
    assert unmask.load_model("subtraction.unmask").training["settings"] == {"strength": 1.5}


def test_the_command_trains_and_runs_an_installed_packages_estimator(among_stand_ins):
    module = next(code for code in blocks("python") if code.startswith("# subtraction.py"))
    (info := Path("site/subtraction-1.dist-info")).mkdir(parents=True)
    Path("site/subtraction.py").write_text(re.sub(r"@unmask.register.*\n", "", module))
    (info / "METADATA").write_text("Name: subtraction\nVersion: 1\n")
    groups = tomllib.loads(blocks("toml")[0])["project"]["entry-points"]
    (info / "entry_points.txt").write_text(
        "".join(f"[{group}]\nsubtraction = {one['subtraction']}\n" for group, one in groups.items())
    )
    clean = read("sentence.wav")[0][0]
    noisy = clean + read("fan.wav")[0][0, -len(clean) :]
    write("noisy.wav", noisy, 16000)

    paths = os.pathsep.join(["site", os.environ.get("PYTHONPATH", "site")])
    for line in blocks("sh")[0].splitlines():
        command = [sys.executable, "-m", *shlex.split(line)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True)
    cleaned = np.ravel(read("cleaned.wav")[0])
    assert unmask.si_sdr(clean, cleaned) > unmask.si_sdr(clean, noisy) + 2
