"""Finding the text of each recording, in a table or in a corpus's own text files."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from unmask.audio.reading import AUDIO_SUFFIXES
from unmask.core.errors import UnmaskError
from unmask.core.files import read_text
from unmask.listening.words import words

FILE_HEADINGS = "file", "path", "filename", "audio", "wav", "recording", "utterance", "id"
TEXT_HEADINGS = "transcript", "transcription", "text", "sentence", "prompt", "words"
MAX_BYTES = 256 << 20
_SEPARATORS = "\t,;|"
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods", ".numbers"
# TIMIT's first and last sample. Other numbers that open a text are spoken.
_TIMIT_SPAN = re.compile(r"^\s*0\s+[1-9]\d{3,}\s+(?=\D)")

Key = tuple[str, ...]
Row = tuple[int, list[str]]


class _Entry(NamedTuple):
    name: str
    text: str
    where: str


class _Recordings:
    """Looks recordings up by the end of their path, whatever its case, slashes and suffix."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_ending: dict[Key, list[Path]] = defaultdict(list)
        for path in paths:
            key = _key(str(path))
            for start in range(len(key)):
                self._by_ending[key[start:]].append(path)

    def find(self, name: str) -> tuple[list[Path], int]:
        """The recordings that share the longest ending with a name, and that ending's length."""
        key = _key(name)
        for start in range(len(key)):
            if found := self._by_ending.get(key[start:]):
                return found, len(key) - start
        return [], 0

    def __contains__(self, name: str) -> bool:
        return bool(self.find(name)[0])


def _key(name: str) -> Key:
    """Every cell of a table comes through here, which `pathlib` is too slow for."""
    path = unicodedata.normalize("NFC", name).strip().casefold().replace("\\", "/")
    while (split := os.path.splitext(path))[1] in AUDIO_SUFFIXES:  # noqa: PTH122
        path = split[0]
    return tuple(part for part in path.split("/") if part not in ("", ".", ".."))


def find_transcripts(recordings: Sequence[Path], source: Path | None = None) -> dict[Path, str]:
    """The text of each recording that has one.

    `source` is a table, a TIMIT or LibriSpeech text file, or a folder of such text files. Without
    it, text files are looked for beside the recordings.
    """
    index = _Recordings(recordings)
    if source is None:
        folders = sorted({path.parent for path in recordings})
        return _assign(_corpus_entries((p for f in folders for p in f.iterdir()), index), index)
    if not source.exists():
        raise UnmaskError(f"{source} does not exist; check the path of the transcripts")
    files = source.rglob("*") if source.is_dir() else [source]
    entries = list(_corpus_entries(files, index))
    if not entries and not source.is_dir():
        entries = list(_table_entries(source, index))
    if not entries:
        raise UnmaskError(
            f"{source} names none of the recordings, such as {recordings[0].name}; give a table "
            "with the columns file and transcript, or TIMIT or LibriSpeech text files"
        )
    return _assign(entries, index)


def _assign(entries: Iterable[_Entry], index: _Recordings) -> dict[Path, str]:
    """Give each recording the entry that names it most fully.

    An entry's folder is ignored only if no entry's folder fits, as when the files were moved.
    """
    named: dict[tuple[int, Path], list[tuple[_Entry, list[Path]]]] = defaultdict(list)
    matches = [(entry, *index.find(entry.name)) for entry in entries]
    folders_match = any(length > 1 for _, _, length in matches)
    for entry, found, length in matches:
        is_namesake = folders_match and length == 1 and len(_key(entry.name)) > 1
        if found and words(entry.text) and not is_namesake:
            named[length, found[0]].append((entry, found))
    texts: dict[Path, str] = {}
    for place in sorted(named, reverse=True):
        (entry, found), *others = named[place]
        if all(path in texts for path in found):
            continue
        if len(found) > 1:
            raise UnmaskError(
                f"{entry.where}: {entry.name!r} could be {found[0]} or {found[1]}; "
                "put the talker's folder before the name"
            )
        for other, _ in others:
            if words(other.text) != words(entry.text):
                raise UnmaskError(
                    f"{found[0]} has two different transcripts ({entry.where}; {other.where}); "
                    "remove one"
                )
        texts[found[0]] = " ".join(entry.text.split())
    return texts


def _corpus_entries(files: Iterable[Path], index: _Recordings) -> Iterator[_Entry]:
    """LibriSpeech has a file for each chapter, and TIMIT one for each recording."""
    for file in sorted(files):
        if file.name.startswith("."):
            continue
        if file.name.lower().endswith(".trans.txt"):
            for number, (name, text) in _spaced_rows(read_text(file)):
                if name in index:
                    yield _Entry(name, text, f"{file}, line {number}")
        elif file.suffix.lower() == ".txt" and (name := str(file.with_suffix(""))) in index:
            yield _Entry(name, _TIMIT_SPAN.sub("", read_text(file)), str(file))


def _table_entries(table: Path, index: _Recordings) -> Iterator[_Entry]:
    if table.suffix.lower() in _WORKBOOKS:
        raise UnmaskError(f"{table} is a workbook; save its sheet as 'CSV UTF-8' and give that")
    if table.stat().st_size > MAX_BYTES:
        raise UnmaskError(f"{table} is over {MAX_BYTES >> 20} MB; keep only the rows you need")
    separator, rows = _rows(table, index)
    matches = Counter(c for _, cells in rows for c, cell in enumerate(cells) if cell in index)
    if not matches:
        return
    first = next(i for i, (_, cells) in enumerate(rows) if any(cell in index for cell in cells))
    header = next((cells for _, cells in rows[:first][::-1] if _is_header(cells)), [])
    headed = [column for column in _columns(header, FILE_HEADINGS) if column in matches]
    file_column = max(headed or matches, key=matches.__getitem__)
    listed = [row for row in rows if file_column < len(row[1]) and row[1][file_column] in index]
    text_column = _text_column(table, header, listed, file_column)
    for number, cells in listed:
        where = f"{table}, line {number}"
        text = cells[text_column] if text_column < len(cells) else ""
        if header and any(cell.strip() for cell in cells[len(header) :]):
            if text_column != len(header) - 1:
                raise UnmaskError(
                    f"{where} has more cells than the header; "
                    f"put double quotes around text that holds {separator!r}"
                )
            text = f"{separator} ".join(filter(None, cells[text_column:]))
        later_lines = text.splitlines()[1:]
        if any(cell in index for line in later_lines for cell in line.split(separator)):
            raise UnmaskError(f"{where} opens a double quote and never closes it; close it")
        yield _Entry(cells[file_column], text, where)


def _rows(table: Path, index: _Recordings) -> tuple[str, list[Row]]:
    """The table under the separator that lets most rows name a recording."""
    text = read_text(table)

    def split(separator: str) -> list[Row]:
        if separator == " ":
            return list(_spaced_rows(text))
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            return [(reader.line_num, cells) for cells in reader]
        except csv.Error:  # An overlong cell, which the right separator would not give.
            return []

    def named(reading: tuple[str, list[Row]]) -> int:
        return sum(len(row) > 1 and any(cell in index for cell in row) for _, row in reading[1])

    readings = ((s, split(s)) for s in _SEPARATORS if s in text)
    best = max(readings, key=named, default=(" ", []))
    return best if named(best) else (" ", split(" "))


def _spaced_rows(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.splitlines(), 1):
        if len(cells := line.split(maxsplit=1)) == 2:
            yield number, cells


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(_columns(cells, TEXT_HEADINGS))


def _columns(header: list[str], headings: Sequence[str]) -> list[int]:
    """The columns with one of these headings, the likeliest heading first."""
    names = ["".join(words(cell)) for cell in header]
    return [
        column
        for heading in headings
        for column, name in enumerate(names)
        if name in (heading, f"{heading}s")
    ]


def _text_column(table: Path, header: list[str], rows: list[Row], file_column: int) -> int:
    """The column headed as text, or else the only other column with words in it."""
    worded = {
        column
        for _, cells in rows
        for column, cell in enumerate(cells)
        if column != file_column and any(map(str.isalpha, cell))
    }
    headed = [column for column in _columns(header, TEXT_HEADINGS) if column != file_column]
    filled = [column for column in headed if column in worded]
    if headed:
        column = (filled or headed)[0]
        if sum(words(cell) == words(header[column]) for cell in header) > 1:
            raise UnmaskError(f"{table} has two columns headed {header[column]!r}; rename one")
        return column
    # A column of single words is more likely to hold talkers than sentences.
    if len(worded) != 1 or all(
        len(cell.split()) < 2 for _, row in rows for cell in row[min(worded) :][:1]
    ):
        raise UnmaskError(
            f"{table}: cannot tell which column holds the sentences; "
            "start the table with a header row, and head that column 'transcript'"
        )
    return worded.pop()
