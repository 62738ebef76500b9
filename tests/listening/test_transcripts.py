from pathlib import Path

import pytest

from unmask import UnmaskError
from unmask.corpus.speech import find_speech
from unmask.listening.transcripts import find_transcripts

ONE, TWO = Path("/data/test/ann/a1.wav"), Path("/data/test/bob/b1.flac")
EXPECTED = {ONE: "Yes, it is.", TWO: "Café; no"}


def read(tmp_path, text, encoding="utf-8", recordings=(ONE, TWO), name="table.csv"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return find_transcripts(recordings, tmp_path / name)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('file,transcript\na1.wav,"Yes, it is."\nb1.flac,Café; no\n', "utf-8"),
        (
            'Our list;\r\n;\r\nText; File Name\r\nYes, it is.;A1.WAV\r\n\r\n"Café; no";b1',
            "utf-8-sig",
        ),
        ("ann\\a1.wav\tYes, it is.\rC:\\old\\bob\\b1.wav\tCafé; no\r", "utf-16"),
        ("file,text\na1,Yes, it is.\nb1,Café; no\nabsent,Other words\n", "utf-8"),
        ('sentence,path,talker,text\n1,a1,ann,"Yes,\nit is."\n2,b1,bob,Café; no', "utf-8"),
        ("a1 Yes, it is.\nb1 Café; no\n", "utf-8"),
        ("train/x/a1|Wrong\ntest/ann/a1|Yes, it is.\nb1|Café; no", "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,text\nx,Words", "names none of the recordings"),
        ("", "names none of the recordings"),
        ("file,talker\na1,ann", "which column"),
        ("a1,ann,Some words", "which column"),
        ("file,text,text\na1,Some,Other", "two columns headed"),
        ("file,text\na1,Some\na1,Other", "two different transcripts"),
        ("file,text,talker\na1,Yes, it is,ann", "line 2 has more cells"),
        ('file,text\na1,"Yes\nb1,No', "never closes"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    with pytest.raises(UnmaskError, match=cause):
        read(tmp_path, text)


def test_a_name_must_tell_recordings_apart(tmp_path):
    with pytest.raises(UnmaskError, match="talker's folder"):
        read(tmp_path, "a1,Some words", recordings=[ONE, Path("/data/test/bob/a1.wav")])


def test_a_row_about_another_talker_is_not_borrowed(tmp_path):
    assert read(tmp_path, "cy/a1,Other words\nbob/b1,Mine") == {TWO: "Mine"}
    assert read(tmp_path, "moved/a1,Some words\nmoved/b1,Mine") == {ONE: "Some words", TWO: "Mine"}


def test_other_formats_say_how_to_save(tmp_path):
    with pytest.raises(UnmaskError, match="save it as UTF-8"):
        read(tmp_path, "a1,Café", "cp1252")
    with pytest.raises(UnmaskError, match="CSV UTF-8"):
        read(tmp_path, "PK", name="table.xlsx")


@pytest.mark.parametrize("named", [True, False])
def test_timit_and_librispeech_text_files(tmp_path, named):
    texts = {
        "DR1/FAKS0/SA1.TXT": "0 63488 She had your dark suit.\n",
        "DR1/FAKS0/SA1.WRD": "9640 12783 she\n",
        "DR1/MDAB0/SA1.TXT": "0 51200 Another text.\n",
        "19/198/19-198.trans.txt": "19-198-0000 NORTHANGER ABBEY\n19-198-0001 THIS LITTLE WORK\n",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    names = "DR1/FAKS0/SA1.WAV", "DR1/MDAB0/SA1.WAV.wav", "19/198/19-198-0001.flac"
    paths = [tmp_path / name for name in names]
    found = find_transcripts(paths, tmp_path if named else None)
    assert [found[path] for path in paths] == [
        "She had your dark suit.",
        "Another text.",
        "THIS LITTLE WORK",
    ]


@pytest.mark.parametrize("text", ["3 5 8", "0 4 2", "10 2000 times", "0 1000 7"])
def test_spoken_numbers_are_not_taken_for_a_timit_span(tmp_path, text):
    (tmp_path / "a.txt").write_text(text + "\n")
    assert find_transcripts([tmp_path / "a.wav"]) == {tmp_path / "a.wav": text}


def test_a_manifest_with_many_columns(shared):
    paths = [utterance.path for utterance in find_speech(shared / "corpus/speech/test")]
    found = find_transcripts(paths, shared / "corpus/manifest.csv")
    assert len(found) == 90
    assert found[paths[2]] == "MAKE ONE KNIT ONE KNIT TWO TOGETHER"
