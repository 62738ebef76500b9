"""The examples of release 0.1.0 still run, on stand-in data and shortened."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from examples.running import ROOT, allow_training, blocks, commands, run_command
from examples.shortening import shorten

import unmask

RECORD = (ROOT / "tests/data/examples-0.1.0.md").read_text(encoding="utf-8")
PAGES = dict(page.split("\n", 1) for page in re.split("^## ", RECORD, flags=re.MULTILINE)[1:])


def prepare(page, monkeypatch):
    """What a page takes from its reader."""
    if page == "scores":
        for name in "clean.wav", "clean/a.wav", "cleaned.wav", "cleaned/a.wav":
            Path(name).parent.mkdir(exist_ok=True)
            shutil.copy("noisy.wav" if "cleaned" in name else "sentence.wav", name)
        unmask.save_model(unmask.load_model("logmmse"), "fan.unmask")
        for folder in sorted(Path("speech/test").iterdir())[1:]:
            shutil.rmtree(folder)
    if page == "general":
        allow_training(monkeypatch)


@pytest.mark.parametrize("page", PAGES)
def test_page(page, among_stand_ins, cli, monkeypatch):
    shorten(monkeypatch)
    prepare(page, monkeypatch)
    before = set(Path().iterdir())
    for language, code in blocks(PAGES[page]):
        # Each block is a reader's first try, so the outputs of the last one go.
        for path in set(Path().iterdir()) - before if language != "console" else ():
            with suppress(NotADirectoryError):
                shutil.rmtree(path)
            if path.suffix != ".unmask":
                path.unlink(missing_ok=True)
        if language == "python":
            exec(code, {"unmask": unmask})
            continue
        for line in commands(language, code):
            if line.split()[:3] != ["python", "-m", "benchmarks"]:  # Timings take minutes.
                run_command(line, cli)
