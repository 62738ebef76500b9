"""Running a page's examples as its reader would, but with the long ones shortened."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from examples.shortening import shorten_networks

ROOT = Path(__file__).parents[2]

# Flags that are added to a command which holds these words.
SHORTER = {
    "--recipe may2015": "--sentences 2 --components 2",
    "--recipe multiscale": "--sentences 1 --components 1 --steps 2",
    "--recipe local-snr": "--sentences 10 --mixtures 1",
    "--minutes": "--steps 1",
    "--treble": "--steps 1",
    "unmask noise": "--duration 5",
    "unmask mix": "--sentences 2",
    "unmask evaluate": "--sentences 2",
    "unmask stimuli": "--sentences 4 --practice 1",
    "unmask listen": "--port 0",
    "unmask results": "--simulate 2 --overwrite",
    "unmask study window-duration": "--workers 1",
    "unmask study separability": "--quick --workers 1 --rate-hz 8000",
    "benchmarks.snr_error": "--sentences 1",
    "benchmarks.sweep": "--seconds 1 --rates 16000",
    "draw_pictures.py": "-o figures",
}
# .ci/run itself runs these, in a fresh environment.
IN_CI = "python3 -m venv", "pip install", "unmask demo -o", "pytest -n 2", "sphinx-build -W"
# tests/models/test_stream.py runs the sound card's pipeline, without a sound card.
ELSEWHERE = *IN_CI, ". .venv/bin/activate", "arecord"


def blocks(text):
    """Each fenced block as (language, code), but for the site's directives."""
    found = re.findall(r"^```(.*?)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if not language.startswith("{")]


def commands(language, code):
    """A shell block's commands and whole-line comments, as an active POSIX environment has them."""
    if language == "console":
        code = "\n".join(re.findall(r"^\$ (.*)", code, re.MULTILINE))
    for whole, name, value in re.findall(r'^((\w+)="(.*?)")', code, re.DOTALL | re.MULTILINE):
        code = code.replace(whole, "").replace(f"${name}", " ".join(value.split()))
    code = re.sub(r"\\\n|(?<=\|)\n| +#.*", "", code).replace(" && ", "\n")
    code = re.sub(r"^(\.venv/bin/|\.\\\.venv\\Scripts\\)", "", code, flags=re.MULTILINE)
    return [line.replace("py -m venv", "python3 -m venv") for line in code.splitlines() if line]


def run_command(line, cli):
    if line.startswith(ELSEWHERE):
        return
    words = shlex.split(" ".join([line, *(more for key, more in SHORTER.items() if key in line)]))
    if "|" in words:
        need(shutil.which("ffmpeg"), "ffmpeg")
        script = line.replace("unmask stream", f"{shlex.quote(sys.executable)} -m unmask stream")
        subprocess.run(["bash", "-o", "pipefail", "-c", script], check=True)
    elif words[:3] == ["python", "-m", "benchmarks.snr_error"]:
        import_module(words[2]).main(words[3:])
    elif words[:2] == ["python", "-m"]:  # The timings change their process's environment.
        need(os.name == "posix", "Linux or macOS")
        subprocess.run([sys.executable, *words[1:]], cwd=ROOT, check=True)
    elif words[0] == "python":
        need(find_spec("selenium") and shutil.which("chromedriver"), "selenium and chromedriver")
        subprocess.run([sys.executable, ROOT / words[1], *words[2:]], check=True)
    else:
        assert words[0] == "unmask"
        done = cli(*words[1 : words.index(">") if ">" in words else None])
        assert done.returncode == 0, f"{line}\n{done.stderr}"


def need(is_there, name):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")


def allow_training(monkeypatch):
    need(find_spec("torch") and find_spec("onnx"), "the train extra")
    shorten_networks(monkeypatch)
