"""The record that lets a run tell its own finished files from foreign and stale ones."""

import json
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

NAME = ".unmask-journal"
Figures = dict[str, Any]


class Journal:
    """One JSON line for each file written: its name, its origin, its digest and its figures.

    The origin is a digest of the input and the settings. A line is added before its file gets its
    name, so a kill leaves no finished file unrecorded.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        self._entries: dict[str, dict[tuple[str, str], Figures]] = {}
        with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # A full disk may have cut a line short.
                    name, origin, digest, figures = json.loads(line)
                    self._entries.setdefault(name, {})[origin, digest] = figures

    def __contains__(self, output: Path) -> bool:
        """Whether an earlier run wrote a file of this name."""
        return self._name(output) in self._entries

    def find(self, output: Path, origin: str, digest: str) -> Figures | None:
        return self._entries.get(self._name(output), {}).get((origin, digest))

    def add(self, output: Path, origin: str, digest: str, figures: Figures) -> None:
        line = json.dumps([self._name(output), origin, digest, figures])
        with self._lock, self.path.open("a") as file:
            file.write(f"\n{line}")

    def _name(self, output: Path) -> str:
        return output.relative_to(self.path.parent).as_posix()
