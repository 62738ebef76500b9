"""Names in a mirrored tree, which stay distinct on a disk that ignores letter case."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path


def residual_suffix(track: int) -> str:
    return f".track{track + 1}.residual.wav" if track else ".residual.wav"


class Names:
    """Hands out each name once, and never the name of a folder that the tree needs."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._taken = {
            _key(folder)
            for parent in {file.parent for file in files}
            for folder in (parent, *parent.parents)
        }

    def claim_all(self, names: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
        """Give each name its new suffix. Names that need no change have the first choice."""
        wanted = [name.with_suffix(suffix) for name, suffix in zip(names, suffixes, strict=True)]
        claimed: dict[int, Path] = {}
        for index in sorted(range(len(names)), key=lambda index: wanted[index] != names[index]):
            if self._claim(wanted[index]):
                claimed[index] = wanted[index]
        return [
            claimed.get(index) or self._substitute(name, suffixes[index])
            for index, name in enumerate(names)
        ]

    def _substitute(self, name: Path, suffix: str) -> Path:
        """Keep the old suffix too, or else add a number."""
        both = [name.name + suffix] if name.suffix != suffix else []
        numbered = (f"{name.stem}-{number}{suffix}" for number in count(2))
        return next(filter(self._claim, map(name.with_name, chain(both, numbered))))

    def _claim(self, name: Path) -> bool:
        free = _key(name) not in self._taken
        self._taken.add(_key(name))
        return free


def _key(name: Path) -> str:
    return unicodedata.normalize("NFD", str(name)).casefold()
