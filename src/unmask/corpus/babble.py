"""Which talkers speak in a noise: kept in a table beside its file, as NAME.talkers.csv."""

from pathlib import Path

from unmask.core.tables import write_csv
from unmask.corpus.lists import TALKER_HEADINGS, cell, cells_of, column, table_lines, talker_in
from unmask.corpus.talkers import Record
from unmask.corpus.utterance import Utterance


def talkers_path(recording: Path) -> Path:
    return recording.with_suffix(".talkers.csv")


def write_talkers(recording: Path, speech: Record) -> None:
    rows = ({"talker": talker, "fingerprint": mark} for mark, talker in speech.items())
    write_csv(talkers_path(recording), rows)


def is_written_table(path: Path) -> bool:
    """Whether a table comes from `write_talkers`, and was not typed."""
    return path.read_bytes().partition(b"\n")[0].strip().endswith(b"talker,fingerprint")


def read_talkers(recording: Utterance) -> dict[str, str]:
    """The record of a noise recording's talkers. One typed by hand is a name on each line."""
    if recording.audio or not (path := talkers_path(recording.path)).is_file():
        return {}
    lines, separator, heading = table_lines(path, TALKER_HEADINGS)
    talkers, marks = column(heading, TALKER_HEADINGS) or 0, column(heading, ["fingerprint"])
    rows = (cells_of(line, separator) for _, line in lines)
    return {cell(row, marks) or cell(row, talkers): talker_in(row, talkers) for row in rows}
