import csv
import html
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmask
from unmask.demo import material


def test_the_demo_improves_speech_and_replaces_an_earlier_run(cli, tmp_path, monkeypatch):
    pystoi = pytest.importorskip("pystoi")
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "unmask-demo"
    folder.mkdir()
    for name in (".unmask-demo", "index.html", "1-noisy.wav"):
        (folder / name).touch()
    result = cli("demo")
    assert result.returncode == 0
    assert (folder / "index.html").as_uri() in result.stdout

    with (folder / "scores.csv").open() as file:
        stated = {row["file"]: float(row["stoi"]) for row in csv.DictReader(file)}
    speech, noisy, cleaned, ideal = (
        soundfile.read(folder / f"1-{key}.wav")[0][4000:-4000]
        for key in ("speech", "noisy", "cleaned", "ideal")
    )
    scores = [pystoi.stoi(speech, one, 16000) for one in (noisy, cleaned, ideal)]
    assert scores[0] + 0.03 < scores[1] < scores[2]
    assert stated["1-cleaned.wav"] == pytest.approx(scores[1], abs=1e-3)

    page = (folder / "index.html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert "<audio" in page and "<img" in page and "synthetic" in page
    assert page.index("default model") < page.index("May, Bentsen") < page.index("unmask enhance")


def test_the_shipped_gmm_svm_is_what_its_recipe_makes():
    sentence = material.sentences("test")[0].samples
    noisy = unmask.mix(sentence, material.noise().second_half(), 16000, 0).noisy
    shipped, fresh = (
        unmask.estimate_mask(noisy, 16000, model)
        for model in (material.GMM_SVM, material.train_gmm_svm())
    )
    assert (shipped == fresh).mean() > 0.95


def test_the_demo_shows_the_start_of_a_recording(cli, tmp_path, monkeypatch, unheard):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("unmask.demo.recording.LONGEST_S", 3)
    name = "Ann's take.flac" if os.name == "nt" else "Ann's <b> take.flac"
    soundfile.write(name, np.stack([unheard.noisy, unheard.noisy], 1) / 4, 8000)
    assert cli("demo", name).returncode == 0

    folder = Path(name.replace(".flac", "-demo"))
    before, after, removed = (
        soundfile.read(folder / f"{key}.wav")[0] for key in ("before", "after", "removed")
    )
    np.testing.assert_array_equal(before, soundfile.read(name)[0][:24000])
    np.testing.assert_allclose(after + removed, before, atol=1e-6)
    speech = unheard.speech[:24000]
    assert unmask.si_sdr(speech, after[:, 0]) > unmask.si_sdr(speech, before[:, 0]) + 3

    page = (folder / "index.html").read_text(encoding="utf-8")
    page = re.sub(r"base64,[\w+/=]*", "", page)  # A picture's code can spell any short word.
    assert "first 3 seconds" in page and "STOI" not in page and "<b>" not in page
    command = html.unescape(re.search("<pre.*<code>(.*)</code>", page)[1])
    assert shlex.split(command) == ["unmask", "enhance", name, "-o", "cleaned/"]


@pytest.mark.parametrize(
    ("name", "samples", "message"),
    [("before.wav", 8000, "is an input"), ("a.wav", 100, "longer"), ("a.wav", 0, "a.wav")],
)
def test_a_recording_that_cannot_be_shown_is_left_alone(cli, tmp_path, name, samples, message):
    soundfile.write(path := tmp_path / name, np.zeros(samples), 8000)
    content = path.read_bytes()
    result = cli("demo", path, "-o", tmp_path, "--overwrite")
    assert (result.returncode, path.read_bytes()) == (1, content)
    assert message in result.stderr


def test_other_files_are_not_replaced(cli, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    result = cli("demo", "-o", tmp_path)
    assert (result.returncode, (tmp_path / "index.html").read_text()) == (1, "mine")
    assert "--overwrite" in result.stderr


def test_the_shipped_speech_is_small_and_its_splits_are_disjoint():
    assert sum(path.stat().st_size for path in material.SPEECH.rglob("*.opus")) < 1e6
    train, test = ({one.name for one in material.sentences(split)} for split in ("train", "test"))
    assert train and test and not train & test
