"""The examples of docs/scores.md and docs/notebooks.md run as they are written."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from matplotlib import pyplot

import unmask
from unmask.audio.reading import read
from unmask.audio.writing import write


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run(page):
    names = {"__name__": __name__, "unmask": unmask}
    for code in blocks(page, "python"):
        exec(code, names)
    return names["result"]


def test_the_notebook_page(among_stand_ins):
    pytest.importorskip("pandas")
    assert run("notebooks.md").models == ["logmmse", "high_pass"]
    pyplot.close("all")


def test_the_scores_page_adds_a_measure(among_stand_ins, monkeypatch):
    monkeypatch.setitem(unmask.evaluate.__kwdefaults__, "sentences", 2)
    unmask.save_model(unmask.load_model("logmmse"), "fan.unmask")
    assert run("scores.md").interval("segmental_snr_gain_db").mean > 1


def test_the_command_finds_an_installed_packages_measure(among_stand_ins):
    module = next(code for code in blocks("scores.md", "python") if "# segmental.py" in code)
    (info := Path("site/segmental-1.dist-info")).mkdir(parents=True)
    Path("site/segmental.py").write_text(module)
    (info / "METADATA").write_text("Name: segmental\nVersion: 1\n")
    ((group, entries),) = tomllib.loads(*blocks("scores.md", "toml"))["project"][
        "entry-points"
    ].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    write("louder.wav", 1.1 * read("sentence.wav")[0], 16000)

    command = [sys.executable, "-m", "unmask", "score", "sentence.wav", "louder.wav", "--json"]
    paths = os.pathsep.join(["site", os.environ.get("PYTHONPATH", "site")])
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths})
    assert json.loads(printed)["segmental_snr_db"] == pytest.approx(20, abs=0.01)
