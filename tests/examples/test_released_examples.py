"""The examples of release 0.1.0 still run, on stand-in data and shortened."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from examples.shortening import shorten, shorten_networks

import unmask

RECORD = (Path(__file__).parents[1] / "data/examples-0.1.0.md").read_text(encoding="utf-8")
PAGES = dict(page.split("\n", 1) for page in re.split("^## ", RECORD, flags=re.MULTILINE)[1:])

# Flags that are added to a command which holds these words.
SHORTER = {
    "--recipe may2015": "--sentences 2 --components 2",
    "--recipe multiscale": "--sentences 1 --components 1 --steps 2",
    "--recipe local-snr": "--sentences 10 --mixtures 1",
    "--minutes": "--steps 1",
    "unmask noise": "--duration 5",
    "unmask mix": "--sentences 2",
    "unmask stimuli": "--sentences 20 --practice 1",
    "unmask listen": "--port 0",
    "unmask results": "--simulate 2 --overwrite",
    "unmask study window-duration": "--workers 1",
    "unmask study separability": "--quick --workers 1 --rate-hz 8000",
    "benchmarks.snr_error": "--sentences 1",
}
# What other tests run as it stands: the install, the demo, and the sound card's pipeline.
ELSEWHERE = ("python3 -m venv", "arecord")


@pytest.fixture(autouse=True)
def shortened(among_stand_ins, monkeypatch):
    shorten(monkeypatch)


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
        if not (find_spec("torch") and find_spec("onnx")):
            assert not os.environ.get("CI"), "CI must install the train extra"
            pytest.skip("needs the train extra")
        shorten_networks(monkeypatch)


def run_line(line, cli):
    words = shlex.split(" ".join([line, *(more for key, more in SHORTER.items() if key in line)]))
    if "|" in words:
        if not shutil.which("ffmpeg"):
            assert not os.environ.get("CI"), "CI must install ffmpeg"
            return
        script = line.replace("unmask stream", f"{shlex.quote(sys.executable)} -m unmask stream")
        subprocess.run(["bash", "-o", "pipefail", "-c", script], check=True)
    elif words[:3] == ["python", "-m", "benchmarks.snr_error"]:
        import_module(words[2]).main(words[3:])
    elif words[:3] != ["python", "-m", "benchmarks"]:  # The checkout's own timings take minutes.
        assert words[0] == "unmask"
        done = cli(*words[1 : words.index(">") if ">" in words else None])
        assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES)
def test_page(page, cli, monkeypatch):
    prepare(page, monkeypatch)
    before = set(Path().iterdir())
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE
    ):
        if language == "console":
            code = "\n".join(re.findall(r"^\$ (.*)", code, re.MULTILINE))
        else:  # Each block is a reader's first try, so the outputs of the last one go.
            for path in set(Path().iterdir()) - before:
                with suppress(NotADirectoryError):
                    shutil.rmtree(path)
                if path.suffix != ".unmask":
                    path.unlink(missing_ok=True)
        if language == "python":
            exec(code, {"unmask": unmask})
            continue
        for line in re.sub(r"\\\n|(?<=\|)\n", "", code).splitlines():
            if line and not line.startswith(ELSEWHERE):
                run_line(line.partition(" #")[0].strip(), cli)
