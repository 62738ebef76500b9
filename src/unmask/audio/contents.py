"""Everything that a media file holds, apart from its samples."""

from dataclasses import dataclass, field
from typing import Literal

from unmask.core.errors import UnmaskError

Kind = Literal[
    "audio", "video", "subtitle", "data", "attachment", "cover", "timecode", "slides", "undecodable"
]


class NoSoundError(UnmaskError):
    """A picture or a silent film, which is whole but has no audio track."""


@dataclass(frozen=True)
class Part:
    """One stream. `index` is its place in the file."""

    index: int
    kind: Kind
    codec: str
    tags: dict[str, str]


@dataclass(frozen=True)
class Contents:
    """`demuxer` is FFmpeg's name for the container, and `start_s` the time stamp of its start."""

    demuxer: str
    parts: tuple[Part, ...]
    tags: dict[str, str] = field(default_factory=dict)
    chapters: int = 0
    start_s: float = 0.0

    def of(self, *kinds: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]

    @property
    def is_plain(self) -> bool:
        """Whether it is one audio track, with at most covers, chapters and tags."""
        return len(self.parts) - len(self.of("cover", "slides")) <= 1
