"""Lists of recordings, as people type them or save them from a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from unmask.audio.reading import find_audio
from unmask.core.errors import UnmaskError
from unmask.core.files import read_text

LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv", ".tsv")
PATH_HEADINGS = ("path", "file", "filename", "filepath", "wav", "audio", "recording")
TALKER_HEADINGS = ("talker", "talkerid", "speaker", "speakerid", "spkid", "clientid")

Line = tuple[int, str]


def read_list(listing: Path) -> dict[Path, str | None]:
    """The listed recordings with their talkers, which are None where the list gives none.

    A line is a path, or a path and a talker. Under a heading, the columns are found by name.
    """
    lines, separator, heading = table_lines(listing, PATH_HEADINGS)
    paths, talkers = column(heading, PATH_HEADINGS), column(heading, TALKER_HEADINGS)
    found: dict[Path, str | None] = {}
    for number, line in lines:
        where = f"{listing}, line {number}"
        cells = cells_of(line, separator) if heading else _plain_cells(line, listing.parent)
        entry, talker = cell(cells, paths or 0), talker_in(cells, talkers if heading else 1)
        if not (path := _existing(entry, listing.parent)):
            raise UnmaskError(
                f"{where}: {entry[:200]!r} does not exist. Give one path a line, "
                "relative to the list's folder, and start any other line with #"
            )
        if not heading and (any(cells[2:]) or _existing_file(talker, listing.parent)):
            raise UnmaskError(
                f"{where} holds more than a path and a talker; "
                "name the columns in a first line, such as path,talker,text"
            )
        for file in find_audio(path):
            if talker and (found.get(file) or talker).casefold() != talker.casefold():
                raise UnmaskError(f"{where}: {file.name} has two talkers; keep one line for it")
            found[file] = talker or found.get(file)
    if not found:
        raise UnmaskError(f"{listing} lists no files; give one path a line")
    return found


def table_lines(listing: Path, headings: Sequence[str]) -> tuple[list[Line], str, list[str]]:
    """The lines that hold something, below any heading; its separator; and its cells."""
    numbered = enumerate(read_text(listing).splitlines(), 1)
    lines = [(number, line) for number, line in numbered if line.strip(" \t,;\"'\xa0")]
    lines = [(number, line) for number, line in lines if not line.lstrip(' "').startswith("#")]
    for index, (_, line) in enumerate(lines[:10]):  # A title may come first.
        separator, heading = max(_splits(line), key=lambda split: len(split[1]))
        if column(heading, headings) is not None and not _existing(line, listing.parent):
            return [one for one in lines[index + 1 :] if one[1] != line], separator, heading
    return lines, ",", []


def column(heading: Sequence[str], names: Sequence[str]) -> int | None:
    plain = [re.sub(r"[\W_]", "", cell).casefold() for cell in heading]
    return next((plain.index(name) for name in names if name in plain), None)


def cells_of(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [cell.strip().strip("'") for cell in cells]


def cell(cells: Sequence[str], index: int | None) -> str:
    return "" if index is None or index >= len(cells) else cells[index]


def talker_in(cells: Sequence[str], index: int | None) -> str:
    """Names that look alike are alike, so that one person never counts as two."""
    words = normalize("NFC", cell(cells, index)).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    return ((separator, cells_of(line, separator)) for separator in ",;\t|")


def _plain_cells(line: str, folder: Path) -> list[str]:
    """A file's name may hold a comma, so the reading that starts with a real path counts."""
    readings = [[line.strip().rstrip(",;").strip("\"'")], *(cells for _, cells in _splits(line))]
    real = (cells for cells in readings if _existing(cells[0], folder))
    return next(real, max(readings, key=len))


def _existing(entry: str, folder: Path) -> Path | None:
    path = os.path.normpath(folder / os.path.expanduser(entry.replace("\\", "/")))  # noqa: PTH111
    # macOS stores an accent apart from its letter. Path.exists raises on a very long line.
    spellings = path, normalize("NFC", path), normalize("NFD", path), path.replace("\xa0", " ")
    return next((Path(one) for one in spellings if entry and os.path.exists(one)), None)  # noqa: PTH110


def _existing_file(entry: str, folder: Path) -> bool:
    return bool((path := _existing(entry, folder)) and path.is_file())
