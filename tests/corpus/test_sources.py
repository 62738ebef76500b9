"""Speech and noise as paths, arrays and lists; who the talkers are; and bad recordings."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from unmask import UnmaskError, load_noise
from unmask.corpus.babble import write_talkers
from unmask.corpus.sources import files_of, find_speech, name_of
from unmask.corpus.speech import all_sentences, draw_sentences
from unmask.corpus.talkers import corpus_talker, leave_out, speech_record, talker_note
from unmask.corpus.utterance import fingerprint, readable

pytestmark = pytest.mark.any_version
RATE = 16000


def test_arrays_give_what_their_files_give(tmp_path, speak):
    paths = [tmp_path / "a.wav", tmp_path / "b.wav"]
    x, y = (speak(path, 9, rate_hz=22050) for path in paths)
    pairs = [(x.astype(float), 22050), ((np.array([y, y]) * 32768).astype(np.int16), 22050.0)]
    expected = draw_sentences(find_speech(tmp_path), 4, RATE, 0)
    for source in pairs, paths, iter(paths):
        for one, same in zip(
            draw_sentences(find_speech(source), 4, RATE, 0), expected, strict=True
        ):
            np.testing.assert_array_equal(one.samples, same.samples)
    mixed = [paths[0], pairs[1]]
    assert load_noise(mixed, RATE).duration_s == 18
    assert set(files_of(mixed)) == {paths[0]}
    assert [name_of(one) for one in (paths, pairs[0], tmp_path)] == ["a+b", "array", tmp_path.name]
    assert len({fingerprint(one) for one in find_speech([*pairs, (x, 22050)])}) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones(99), r"\(x, rate_hz\) pair"),
        ([np.ones(99), np.ones(99)], r"\(x, rate_hz\) pair"),
        ((16000, np.ones(99)), r"\(x, rate_hz\) pair"),
        (None, r"\(x, rate_hz\) pair"),
        ((np.ones((99, 2)), RATE), r"array-1\.T"),
        ((np.ones(99), 16), "16 Hz"),
        ([], "empty"),
    ],
)
def test_a_wrong_source_is_explained(source, message):
    with pytest.raises(UnmaskError, match=message):
        find_speech(source)


@pytest.mark.parametrize(
    ("path", "talker"),
    [
        ("TIMIT/TRAIN/DR1/FCJF0/SA1.WAV", "FCJF0"),
        ("flat/dr1_mcpm0_si1194.wav", "mcpm0"),
        ("dev-clean/84/121123/84-121123-0001.flac", "84"),
        ("flat/1737-146161-0000-norm.wav", "1737"),
        ("84_121123_000007_000001.wav", "84"),
        ("wav48_silence_trimmed/p225/p225_001_mic1.flac", "p225"),
        ("clean_testset_wav/p232_001.wav", "p232"),
        ("ann/1.wav", None),
        ("notes/01-02-2024.wav", None),
        ("male1/take3.wav", None),
    ],
)
def test_corpora_name_their_talkers(path, talker):
    assert corpus_talker(Path(path)) == talker


@pytest.mark.parametrize(
    "text",
    [
        "1.wav,Ann\n2.wav,ann\n3, b.wav\tBob",
        'Our talkers\n\nSpeaker ID;text;File\nAnn;"a; b";1.wav\n;;\nANN;c;2.wav\nBob;d;3, b.wav\n',
        'path,talker\n1.wav, Ann \n2.wav,Ann\u200b\n"3, b.wav",Bob\n1.wav,\n',
    ],
)
def test_a_list_names_its_talkers(tmp_path, speak, text):
    for name in "1.wav", "2.wav", "3, b.wav":
        speak(tmp_path / name, 0.1)
    (tmp_path / "list.csv").write_text(text, encoding="utf-8")
    found = find_speech(tmp_path / "list.csv")
    assert [one.talker for one in found] == ["Ann", "Ann", "Bob"]
    assert talker_note(found) is None
    assert "3 recording(s) are not known" in talker_note(find_speech(tmp_path))


@pytest.mark.parametrize(
    ("text", "message"),
    [("1.wav,a\n1.wav,b", "two talkers"), ("1.wav,a,b", "columns"), ("1.wav,1.wav", "columns")],
)
def test_an_ambiguous_list_is_refused(tmp_path, speak, text, message):
    speak(tmp_path / "1.wav", 0.1)
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(UnmaskError, match=message):
        find_speech(tmp_path / "list.csv")


def test_a_known_talker_is_left_out_whatever_the_file(tmp_path, speak):
    for name in "84-1-0001", "84-2-0001", "85-3-0001":
        speak(tmp_path / f"{name}.wav", 0.1)
    found = find_speech(tmp_path)
    # Release 0.1.0 recorded each file of a flat folder as a talker.
    for record in speech_record(found[:1]), {"other bytes": "84-9-0009.flac"}:
        assert leave_out(found, record) == (found[2:], {"84"})


def test_part_of_a_talkers_folder_rules_out_the_rest(tmp_path, speak):
    for name in "ann/1", "ann/2", "bob/1":
        speak(tmp_path / f"{name}.wav", 0.1)
    record = speech_record(find_speech(tmp_path)[:1])
    assert leave_out(find_speech(tmp_path / "ann"), record) == ([], {"ann"})
    assert leave_out(find_speech([tmp_path / "ann", tmp_path / "bob"]), record)[1] == {"ann"}


def test_a_babble_rules_out_its_talkers(tmp_path, speak):
    for name in "speech/ann/1", "speech/ann/2", "speech/x/84-1-0001", "babble":
        speak(tmp_path / f"{name}.wav", 0.1)
    found, notes = find_speech(tmp_path / "speech"), []

    def kept():
        noise = load_noise(tmp_path / "babble.wav", RATE).second_half()
        return noise.without_its_talkers(found, notes.append)

    write_talkers(tmp_path / "babble.wav", speech_record(found[:1]))
    assert kept() == found[2:]
    assert notes == ["left out 1 talker(s) of the noise babble: ann"]
    (tmp_path / "babble.talkers.csv").write_text("83\n84\n")
    assert kept() == found[:2]
    write_talkers(tmp_path / "babble.wav", speech_record(found))
    with pytest.raises(UnmaskError, match="every talker"):
        kept()


def test_bad_recordings_are_named_and_passed_over(tmp_path, speak):
    x = speak(tmp_path / "good.wav", 20)
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    soundfile.write(tmp_path / "offset.wav", np.full(RATE, 0.1), RATE)
    soundfile.write(tmp_path / "nan.wav", np.r_[x, np.nan], RATE, "FLOAT")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.flac").write_text("not sound")
    for name in "cut.wav", "cut.flac", "cut.ogg", "cut.mp3":
        soundfile.write(tmp_path / name, x, RATE)
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[: len(whole) * 3 // 4])
    bad = {path.name for path in tmp_path.iterdir()} - {"good.wav"} | {"array-2"}
    source, notes = [tmp_path, (np.r_[x, np.inf], RATE)], []
    sentences = list(all_sentences(find_speech(source), RATE, 0, notes.append))
    assert {sentence.talker for sentence in sentences} == {"good.wav"}
    assert load_noise(source, RATE, notes.append).duration_s == 20
    assert all(sum(name in note for note in notes) == 2 for name in bad)
    assert "text.flac" not in {one.name for one in readable(find_speech(source), notes.append)}
    shutil.copy(tmp_path / "silent.wav", tmp_path / "good.wav")
    with pytest.raises(UnmaskError, match="no recording of the noise"):
        load_noise(tmp_path, RATE, notes.append)
