"""Keys that change whenever a setting, a sample of the data or a line of the code does."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parents[1]


def code_key() -> str:
    """A hash of all unmask's source, since the version number stays the same while it is edited."""
    files = sorted(file.relative_to(PACKAGE).as_posix() for file in PACKAGE.rglob("[!.]*.py"))
    source = [(name, (PACKAGE / name).read_text("utf-8")) for name in files]
    return hashlib.sha256(ascii(source).encode()).hexdigest()[:16]


IMPORTED_CODE = code_key()
"""A process that has seen an edit may run either code, so its keys hold both."""


class ContentKeys:
    """Hashes nested dataclasses, mappings, sequences, arrays, text and numbers by content.

    An array that several values share is read once, so it must not change meanwhile. Paths are
    refused: a name says nothing of what the file holds.
    """

    def __init__(self) -> None:
        self._arrays: dict[int, tuple[object, str]] = {}

    def __call__(self, value: Any) -> str:
        return hashlib.sha256(self._describe(value).encode()).hexdigest()[:32]

    def _describe(self, value: Any) -> str:
        match value:
            case np.generic():
                return self._describe(value.item())
            case None | str() | bytes() | int() | float():
                return ascii(value)
            case np.ndarray():
                if id(value) not in self._arrays:
                    digest = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
                    # Holding the array keeps its id from being given to another.
                    self._arrays[id(value)] = value, f"{value.dtype}{value.shape}{digest}"
                return self._arrays[id(value)][1]
            case tuple() | list() | range():
                return f"[{','.join(map(self._describe, value))}]"
            case Mapping():
                return f"map{self._describe(list(value.items()))}"
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return type(value).__name__ + self._describe(fields)
        raise TypeError(f"a {type(value).__name__} cannot be keyed by its content")
