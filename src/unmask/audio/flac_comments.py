"""A FLAC file's Vorbis comments (RFC 9639, section 8.6).

libsndfile knows only ten names, and FFmpeg renames some comments and merges repeated ones.
"""

import io
import re
import struct
from pathlib import Path
from typing import BinaryIO

from unmask.audio.header import TECHNICAL_TAGS, tag_text

Comments = list[tuple[str, str]]
PADDING, COMMENTS, LAST = 1, 4, 0x80
MAX_BYTES = 2**24 - 1024
MAX_BLOCKS = 256


def read_comments(path: Path) -> Comments:
    """Names and texts in their order, without those that describe the coding or the level."""
    with path.open("rb") as raw:
        block = io.BytesIO(raw.read(_find(raw)[1]))

    def number() -> int:
        return int.from_bytes(block.read(4), "little")

    block.read(number())  # The encoder's name.
    comments = []
    for _ in range(min(number(), len(block.getbuffer()) // 4)):
        name, _, text = tag_text(block.read(number())).partition("=")
        if text and not name.lower().startswith(TECHNICAL_TAGS):
            comments.append((name, text))
    return comments


def pack_comments(comments: Comments) -> bytes:
    """The content of a block that holds as many of them as the format allows."""
    fields, room = [], MAX_BYTES
    for name, text in comments:
        field = f"{re.sub('[^ -<>-}]', '_', name)}={text}".encode(errors="replace")
        if 4 + len(field) <= room:
            fields.append(struct.pack("<I", len(field)) + field)
            room -= len(fields[-1])
    return struct.pack("<I6sI", 6, b"unmask", len(fields)) + b"".join(fields)


def replace_comments(path: Path, packed: bytes) -> None:
    """Write over the file's comments, which must be longer, so that the audio need not move."""
    with path.open("r+b") as raw:
        kind, size = _find(raw)
        spare = size - len(packed) - 4
        raw.seek(-4, io.SEEK_CUR)
        raw.write(
            struct.pack(">I", COMMENTS << 24 | len(packed))
            + packed
            + struct.pack(">I", (kind & LAST | PADDING) << 24 | spare)
            + bytes(spare)
        )


def _find(raw: BinaryIO) -> tuple[int, int]:
    """Move to the comments, and give their block's first byte and size; zeros if there are none."""
    if raw.read(4) == b"fLaC":
        for _ in range(MAX_BLOCKS):
            kind, size = divmod(int.from_bytes(raw.read(4), "big"), 1 << 24)
            if kind & ~LAST == COMMENTS:
                return kind, size
            if kind & LAST:
                break
            raw.seek(size, io.SEEK_CUR)
    return 0, 0
