"""A set and answers as version 0.1.0 wrote them: p1 has finished, and m03 has answered once."""

import shutil
from pathlib import Path

import pytest
import soundfile

import unmask
from unmask.listening.design import Design
from unmask.listening.stimulus_set import StimulusSet

pytestmark = pytest.mark.any_version


@pytest.fixture
def old_set(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "data/listening-0.1.0.zip", tmp_path)
    monkeypatch.chdir(tmp_path)  # The paths of its inputs are relative.
    return Path("set")


def counts(folder):
    trials = unmask.listening_results(folder).trials
    return [(row["listener"], row["words_correct"], row["words"]) for row in trials]


def test_it_is_scored_as_it_was_and_can_be_continued(cli, old_set, sit):
    before = [("m03", 5, 5), ("p1", 5, 5), ("p1", 1, 4), ("p1", None, 3)]
    assert counts(old_set) == before
    stimuli, stored = StimulusSet(old_set), (old_set / "answers/listener-m03.jsonl").read_bytes()
    sit(old_set, "m03", [stimuli.answer_key()[one.sentence] for one in stimuli.lists[2][1:]])
    sit(old_set, "new", ["", ""])
    assert {*counts(old_set)} == {*before, ("m03", 4, 4), ("m03", 3, 3), ("new", 0, 5)}
    assert (old_set / "answers/listener-m03.jsonl").read_bytes().startswith(stored)
    assert cli("results", old_set).returncode == 0


def test_it_is_rebuilt_with_the_same_sounds_and_takes_the_same_answers(old_set):
    rebuilt, _ = unmask.rebuild_stimuli(old_set, "again")
    for file in StimulusSet(old_set).by_file:
        new, old = (soundfile.read(folder / file)[0] for folder in (rebuilt.folder, old_set))
        assert new == pytest.approx(old, abs=2e-3)
    shutil.copytree(old_set / "answers", "again/answers")
    assert counts("again") == counts(old_set)


def test_its_key_survives_excel_as_does_a_new_one(old_set):
    key, table = StimulusSet(old_set).answer_key(), old_set / "transcripts.csv"
    table.write_text(table.read_text("cp1252"), "utf-8-sig")
    assert StimulusSet(old_set).answer_key() == key
    texts = ["a", "b", "c", "It\u2019s a café"]
    design = Design([0], ["unprocessed"], practice=0)
    unmask.make_stimuli("speech", "hiss.flac", "new", transcripts=texts, design=design)
    assert Path("new/transcripts.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_overwriting_it_removes_only_its_own_files(old_set):
    shutil.rmtree(old_set / "answers")
    for name in "stimuli/mine.wav", "models/mine.unmask":
        (old_set / name).write_text("mine")
    design = Design([0], ["unprocessed"], sentences=1, practice=0, seed=1)
    new = unmask.make_stimuli(
        "speech", "hiss.flac", old_set, transcripts=[*"abcd"], design=design, overwrite=True
    )
    left = {path.relative_to(old_set).as_posix() for path in old_set.glob("[sm]*/*")}
    assert left == {"stimuli/mine.wav", "models/mine.unmask", *new.by_file}
