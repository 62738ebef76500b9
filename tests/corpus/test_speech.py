import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError
from unmask.audio.reading import AudioFile
from unmask.corpus.pauses import sentence_spans
from unmask.corpus.speech import Utterance, draw_sentences, find_speech, split_talkers
from unmask.corpus.utterance import fingerprint

RATE = 16000


def talkers(source):
    return [utterance.talker for utterance in find_speech(source)]


def test_a_talker_is_the_parent_folder_or_in_a_flat_folder_the_file(tmp_path, speak):
    for name in ("ann/1.wav", "ann/2.flac", "bob/1.wav", "loose.wav"):
        speak(tmp_path / name)
    assert talkers(tmp_path) == ["ann", "ann", "bob", "loose.wav"]
    assert talkers(tmp_path / "ann") == ["1.wav", "2.flac"]
    assert talkers(tmp_path / "loose.wav") == ["loose.wav"]


def test_folders_of_one_name_are_different_talkers(tmp_path, speak):
    speak(tmp_path / "ann/wav/1.wav")
    speak(tmp_path / "bob/wav/1.wav")
    assert talkers(tmp_path) == ["ann/wav", "bob/wav"]


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit_as_distributed(tmp_path, speak, case):
    folder = tmp_path / case("train/dr1/fcjf0")
    samples = speak(folder / case("sa1.wav"), format="NIST")
    speak(folder / f"{case('sa1.wav')}.wav")
    for name in ("sa1.txt", "sa1.phn", "sa1.wrd"):
        (folder / case(name)).write_text("0 3050 h#\n")
    (utterance,) = find_speech(tmp_path)
    assert utterance.talker == case("fcjf0")
    np.testing.assert_array_equal(draw_sentences([utterance], 1, RATE, 0)[0].samples, samples)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ann/1.wav\nzoë b/1.wav", "utf-8"),
        ("ann\\1.wav\r\n\r\n  .\\zoë b\\1.wav \r\n", "utf-8-sig"),
        ("# chosen\n\"ann/1.wav\"\n'zoë b/1.wav'\nann/1.wav\n", "utf-16"),
        ("ann/1.wav\nzoe\u0308 b/1.wav", "utf-8"),
        ("{top}/ann/1.wav,\n,\nzoë b\n", "utf-8"),
    ],
)
def test_lists_as_people_save_them(tmp_path, speak, text, encoding):
    expected = [Utterance(tmp_path / talker / "1.wav", talker) for talker in ("ann", "zoë b")]
    for utterance in expected:
        speak(utterance.path)
    (tmp_path / "LIST.TXT").write_bytes(text.format(top=tmp_path).encode(encoding))
    found = find_speech(tmp_path / "LIST.TXT")
    assert [normalize("NFC", repr(one)) for one in found] == [*map(repr, expected)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\nmissing.wav", "line 2: 'missing.wav'"),
        (b"\n", "lists no files"),
        (b"\xeb.wav", "UTF-8"),
    ],
)
def test_a_bad_list_is_explained(tmp_path, content, message):
    (tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(UnmaskError, match=message):
        find_speech(tmp_path / "list.txt")


@given(st.integers(2, 30), st.floats(0.01, 0.99), st.integers(0, 99))
def test_a_split_shares_no_talker_and_loses_nothing(count, share, seed):
    utterances = [Utterance(Path(f"{n}.wav"), str(n % count)) for n in range(3 * count)]
    train, test = split_talkers(utterances, share, seed)
    assert train and test
    assert Counter(train + test) == Counter(utterances)
    assert not {u.talker for u in train} & {u.talker for u in test}
    assert abs(len(test) / 3 - share * count) <= 1
    assert (train, test) == split_talkers(utterances, share, seed)


def test_one_talker_cannot_be_split():
    with pytest.raises(UnmaskError, match="1 talker"):
        split_talkers([Utterance(Path("a.wav"), "ann")], 0.5, 0)


def test_a_long_utterance_is_cut_at_pauses_without_gap_or_overlap(tmp_path, speak):
    whole = speak(tmp_path / "long.wav", 30)
    pieces = [s.samples for s in draw_sentences(find_speech(tmp_path), 6, RATE, 0)]
    ends = np.cumsum([len(piece) for piece in pieces])
    np.testing.assert_array_equal(np.concatenate(pieces), whole[: ends[-1]])
    assert all(3 <= len(piece) / RATE <= 5 for piece in pieces)
    assert (ends / RATE % 1 > 0.7).all()


@given(st.integers(0, 200_000), st.sampled_from([8000, 11025, 44100]))
def test_spans_are_ordered_and_of_sentence_length(length, rate_hz):
    spans = list(sentence_spans(np.random.default_rng(0).normal(size=length), rate_hz))
    assert spans or length < 0.7 * rate_hz
    assert all(a.stop <= b.start for a, b in pairwise(spans))
    assert all(0.5 * rate_hz < s.stop - s.start <= 6 * rate_hz and s.stop <= length for s in spans)


def test_room_tone_is_not_a_sentence(tmp_path, speak):
    tone = np.random.default_rng(0).normal(0, 3e-4, 12 * RATE)
    soundfile.write(tmp_path / "a.wav", np.r_[tone, speak(tmp_path / "a.wav", 8)], RATE)
    assert draw_sentences(find_speech(tmp_path), 1, RATE, 0)[0].samples.std() > 0.01


def test_draws_are_seeded_even_and_nested(tmp_path, speak):
    for talker, seconds in (("ann", 60), ("bob", 15), ("cy", 15)):
        speak(tmp_path / talker / "1.wav", seconds, rate_hz=22050)

    def draw(count, seed=0):
        return draw_sentences(find_speech(tmp_path), count, RATE, seed)

    nine = draw(9)
    assert Counter(s.talker for s in nine) == {"ann": 3, "bob": 3, "cy": 3}
    assert len({s.name for s in nine}) == 9
    for few, many in zip(draw(4), nine[:4], strict=True):
        np.testing.assert_array_equal(few.samples, many.samples)
    assert len({draw(1, seed)[0].name for seed in range(8)}) > 1
    with pytest.raises(UnmaskError, match=r"60 are needed \(about 4.0 minutes"):
        draw(60)


def test_one_sentence_decodes_one_file_once(tmp_path, speak, monkeypatch):
    speak(tmp_path / "a.wav", 60)
    speak(tmp_path / "b.wav", 60)
    decoded, blocks = [], AudioFile.blocks

    def counted(*arguments):
        for block in blocks(*arguments):
            decoded.append(block.shape[-1])
            yield block

    monkeypatch.setattr(AudioFile, "blocks", counted)
    draw_sentences(find_speech(tmp_path), 1, RATE, 0)
    assert sum(decoded) == 60 * RATE


def test_a_fingerprint_follows_content_not_name(tmp_path, speak):
    speak(tmp_path / "a.wav")
    speak(tmp_path / "c.wav")
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    a, b, c = map(fingerprint, find_speech(tmp_path))
    assert a == b != c


def test_the_corpus_gives_sixty_test_sentences(shared):
    sentences = draw_sentences(find_speech(shared / "corpus/speech/test"), 60, RATE, 0)
    assert set(Counter(s.talker for s in sentences).values()) == {6}
    assert np.mean([len(s.samples) / RATE for s in sentences]) == pytest.approx(4, abs=0.5)
    assert set(talkers(shared / "corpus/long-male.txt")) == {"7367"}
