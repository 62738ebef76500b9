"""Each page's examples run from top to bottom, in one folder and one Python session."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from examples.running import IN_CI, ROOT, allow_training, blocks, commands, need, run_command
from examples.shortening import shorten
from matplotlib import pyplot

import unmask
from unmask.audio.reading import read_mono
from unmask.audio.writing import write

TEXTS = {
    path.stem: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
SHELLS = "sh", "console", "powershell"
DATA = "text", "toml"


def prepare(page, monkeypatch):
    """What a page takes from its reader, beyond the stand-ins that all pages get."""
    copies = {
        "device": {"unmask-demo/1-noisy.wav": "noisy.wav"},
        "scores": {"originals/a.wav": "sentence.wav", "processed/a.wav": "noisy.wav"},
    }
    for name, source in copies.get(page, {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, name)
    if page == "cleaning":
        need(shutil.which("ffmpeg"), "ffmpeg")
        video = "ffmpeg -v error -f lavfi -i color=s=16x16:d=2 -i noisy.wav -c:v mpeg4 lecture.mp4"
        subprocess.run(video.split(), check=True)
    if page == "general":
        allow_training(monkeypatch)
        speech, noise = (read_mono(name, 32000)[:96000] for name in ("sentence.wav", "fan.wav"))
        room = 0.99 ** np.arange(3200) * np.cos(np.arange(3200) ** 2)
        sounds = {"speech": speech, "voices": speech, "rooms": room}
        for folder, x in (sounds | dict.fromkeys(("noise", "unheard-noise"), noise)).items():
            write(f"data/{folder}/a.wav", x, 32000)
    if page == "separability":
        for name in "bcde":  # A babble takes eight talkers.
            write(f"speech/test/{name}/a.wav", read_mono("sentence.wav", 16000)[::-1], 16000)
    monkeypatch.setitem(unmask.evaluate.__kwdefaults__, "sentences", 2)
    monkeypatch.setattr("unmask.listening.making.planning.USUAL_SENTENCES", 4)


@pytest.mark.parametrize("page", [page for page, text in TEXTS.items() if blocks(text)])
def test_page(page, among_stand_ins, cli, monkeypatch):
    shorten(monkeypatch)
    prepare(page, monkeypatch)
    names = {"__name__": __name__}
    for language, code in blocks(TEXTS[page]):
        assert language in ("python", *SHELLS, *DATA)
        if language == "python":
            exec(code, names)
        for line in commands(language, code) if language in SHELLS else ():
            if line.startswith("# Process each"):
                shutil.copytree("mixtures", "processed")
            else:
                run_command(line, cli)
    pyplot.close("all")


def test_ci_runs_the_examples_that_are_left_to_it():
    script = (ROOT / ".ci/run").read_text(encoding="utf-8")
    assert [command for command in IN_CI if command not in script] == []


def test_the_reference_has_every_public_name():
    listed = set(re.findall(r"^\.\. auto\w+:: unmask\.(\S+)", TEXTS["api"], re.MULTILINE))
    plots = {f"plot.{name}" for name in unmask.plot.__all__}
    assert (set(unmask.__all__) - {"plot"} | plots) - listed == set()


def test_the_readmes_links_lead_somewhere():
    """The site's build checks those of the other pages."""
    for name, _, anchor in (
        link.partition("#") for link in re.findall(r"]\((.*?)\)", TEXTS["README"])
    ):
        assert (ROOT / name).is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXTS[Path(name).stem], re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
