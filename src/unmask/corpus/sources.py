"""The ways to give speech or noise: a path, an (x, rate_hz) pair, or a list of either."""

import os
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.reading import find_audio
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.types import Array
from unmask.corpus.lists import LIST_SUFFIXES, read_list
from unmask.corpus.talkers import name_talkers
from unmask.corpus.utterance import Utterance

Pair: TypeAlias = tuple[ArrayLike, int]
Source: TypeAlias = PathLike | Pair | Utterance | Iterable["Source"]
"""A file, a folder, a text file that lists them, an (x, rate_hz) pair, or a list of these."""


def find_speech(source: Source) -> list[Utterance]:
    """The recordings of a source, in its order, each with its talker.

    `corpus.talkers` says how talkers are told apart. Arrays are named array-1, array-2 and so on.
    """
    given: dict[Path, Utterance] = {}
    listed: dict[Path, str | None] = {}
    tops: set[Path] = set()
    for number, part in enumerate(_parts(source), 1):
        if isinstance(part, Utterance):
            given[part.path] = part
        elif isinstance(part, tuple):
            name = f"array-{number}"
            given[Path(name)] = Utterance(Path(name), name, audio=_checked(part, name))
        else:
            path = _absolute(part)
            is_list = path.is_file() and path.suffix.lower() in LIST_SUFFIXES
            listed |= read_list(path) if is_list else dict.fromkeys(find_audio(path))
            tops.add(path if path.is_dir() else path.parent)
    # Some copies of TIMIT hold each SA1.WAV a second time, as SA1.WAV.wav.
    listed = {path: one for path, one in listed.items() if path.with_suffix("") not in listed}
    if not (given or listed):
        raise UnmaskError("the list of recordings is empty; give at least one")
    return [*name_talkers(listed, tops), *given.values()]


def separate(source: Source) -> list[Source]:
    """The items of a list, or else the source alone."""
    if isinstance(source, str | os.PathLike | Utterance) or _is_pair(source):
        return [source]
    if isinstance(source, np.ndarray | bytes | dict) or not isinstance(source, Iterable):
        raise UnmaskError(
            "speech and noise are each a path, an (x, rate_hz) pair, or a list of those, "
            f"not a bare {type(source).__name__}"
        )
    items: list[Any] = list(source)
    return items


def name_of(source: Source) -> str:
    """What results call a source: its folder's name, or its file's without the suffix."""
    names = [
        _absolute(part).name if Path(part).is_dir() else Path(part).stem
        for part in _parts(source)
        if isinstance(part, str | os.PathLike)
    ] or ["array"]
    return "+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}-more"


def files_of(source: Source) -> list[Path]:
    """Every path that a source names or holds, which a command must not write over."""
    named = [Path(part) for part in _parts(source) if isinstance(part, str | os.PathLike)]
    return [*named, *(one.path for one in find_speech(source) if one.audio is None)]


def _parts(source: Source) -> Iterator[Any]:
    for item in separate(source):
        if item is not source:
            yield from _parts(item)
        else:
            yield tuple(item) if isinstance(item, list) else item


def _is_pair(source: object) -> bool:
    return isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name and folder)


def _checked(pair: Pair, name: str) -> tuple[Array, int]:
    """A wrong shape or type is the caller's mistake. NaN waits for the reading, as in a file."""
    x = np.asarray(pair[0])
    if x.dtype.kind == "f":
        as_audio(np.broadcast_to(np.float32(0), x.shape), name)
    else:
        x = as_audio(x, name)
    return np.atleast_2d(x), check_rate(pair[1])
