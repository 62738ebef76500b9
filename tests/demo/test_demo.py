import csv
import re

import pytest
import soundfile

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


def test_other_files_are_not_replaced(cli, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    result = cli("demo", "-o", tmp_path)
    assert (result.returncode, (tmp_path / "index.html").read_text()) == (1, "mine")
    assert "--overwrite" in result.stderr


def test_the_shipped_speech_is_small_and_its_splits_are_disjoint():
    assert sum(path.stat().st_size for path in material.SPEECH.rglob("*.opus")) < 1e6
    train, test = ({one.name for one in material.sentences(split)} for split in ("train", "test"))
    assert train and test and not train & test
