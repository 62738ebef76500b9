"""Listeners' answers on disk: a file each, of JSON lines that are only ever added to.

The first line is a header with the format version. Each later line is one event: a "sitting" began,
a "level" was set, a trial was "played", or it got a "draft" or its "answer". Trials count from 0,
the practice included.
"""

import json
import os
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.listening.stimulus_set import ANSWERS_FOLDER, StimulusSet

FORMAT_VERSION = 2  # It adds sittings, drafts and sound pressure to version 1.


class Answer(NamedTuple):
    """`interrupted`: the sentence was not played to its end."""

    text: str
    interrupted: bool = False


class Level(NamedTuple):
    """The page's gain and, after a calibration, the calibration noise's level at that gain."""

    level_db: float | None = None
    level_db_spl: float | None = None


class Playing(NamedTuple):
    """A trial's sound, and the sitting in which it was heard."""

    file: str
    level: Level = Level()
    sitting: str | None = None


@dataclass
class Listener:
    """One listener's record. `sitting` is the secret of the one page that may go on with it."""

    code: str
    list_number: int
    simulated: bool = False
    sitting: str | None = None
    level: Level = field(default_factory=Level)
    played: dict[int, Playing] = field(default_factory=dict)
    drafts: dict[int, Answer] = field(default_factory=dict)
    answers: dict[int, Answer] = field(default_factory=dict)
    damaged_lines: int = 0

    @property
    def next_trial(self) -> int:
        return max(self.answers, default=-1) + 1


class AnswerStore:
    """The answers to one set. Whatever it is told is on disk when the call returns."""

    def __init__(self, stimuli: StimulusSet) -> None:
        self._set = stimuli
        self.folder = stimuli.folder / ANSWERS_FOLDER

    def all(self) -> list[Listener]:
        listeners: dict[str, Listener] = {}
        for path in sorted(self.folder.glob("listener-*.jsonl")):
            listener = self._read(path)
            if path != self._path(listener.code):
                raise UnmaskError(
                    f"{path} is a copy or was renamed; remove it, or give it the listener code "
                    "that its first line has"
                )
            listeners[listener.code] = listener
        return list(listeners.values())

    def find(self, code: str) -> Listener | None:
        path = self._path(code)
        return self._read(path) if path.exists() else None

    def add(self, listener: Listener) -> None:
        header = {
            "format": "unmask-answers",
            "version": FORMAT_VERSION,
            "set": self._set.identity,
            "listener": listener.code,
            "list": listener.list_number,
            "simulated": listener.simulated,
            "sitting": listener.sitting,
        }
        with atomic_path(self._path(listener.code)) as partial:
            _append(partial, header)

    def record(self, code: str, event: str, **values: object) -> None:
        _append(self._path(code), {"event": event, **values})

    def last_change(self, code: str) -> datetime:
        return datetime.fromtimestamp(self._path(code).stat().st_mtime)

    def _path(self, code: str) -> Path:
        return self.folder / f"listener-{code}.jsonl"

    def _read(self, path: Path) -> Listener:
        first, _, rest = path.read_bytes().partition(b"\n")
        try:
            header = json.loads(first)
            is_newer = header["version"] > FORMAT_VERSION
            if not is_newer:
                listener = Listener(header["listener"], header["list"], header["simulated"])
                listener.sitting = header.get("sitting")
                belongs = header["set"] == self._set.identity and header["list"] in self._set.lists
        except (KeyError, TypeError, ValueError) as error:
            raise UnmaskError(f"the first line of {path} is damaged; move the file away") from error
        if is_newer:
            raise UnmaskError(f"{path} has format version {header['version']}; upgrade unmask")
        if not belongs:
            raise UnmaskError(f"{path} answers another set of stimuli; move it to that set")
        trials = range(len(self._set.trials(listener.list_number)))
        for line in filter(bytes.strip, rest.split(b"\n")):
            try:
                _apply(listener, json.loads(line), trials, self._set.by_file)
            except ValueError:
                listener.damaged_lines += 1
        return listener


def _apply(listener: Listener, event: Any, trials: range, files: Container[str]) -> None:
    match event:
        case {"event": "sitting", "sitting": str(sitting)}:
            listener.sitting = sitting
        case {"event": "level", "level_db": int() | float() as level_db}:
            listener.level = Level(level_db, event.get("level_db_spl"))
        case {"event": "played", "trial": int(trial), "file": str(file)} if (
            trial in trials and file in files
        ):
            listener.played[trial] = Playing(file, listener.level, listener.sitting)
        case {"event": "draft", "trial": int(trial), "text": str(text)} if trial in trials:
            listener.drafts[trial] = Answer(text, bool(event.get("interrupted")))
        case {"event": "answer", "trial": int(trial), "text": str(text)} if trial in trials:
            listener.answers.setdefault(trial, Answer(text, bool(event.get("interrupted"))))
        case _:
            raise ValueError("not an event")


def _append(path: Path, record: dict[str, object]) -> None:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = json.dumps(record | {"time": time}).encode() + b"\n"
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # A crash left half a line, which must not spoil this one.
                line = b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())
