"""A FLAC file's metadata blocks (RFC 9639, section 8): comments, pictures and cue sheets.

libsndfile knows only ten comments, and FFmpeg renames some and merges repeated ones.
"""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from unmask.audio.header import TECHNICAL_TAGS, tag_text
from unmask.audio.id3 import tag_bytes

Comments = list[tuple[str, str]]
PADDING, APPLICATION, COMMENTS, CUE_SHEET, PICTURE, LAST = 1, 2, 4, 5, 6, 0x80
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


def read_blocks(path: Path, room: int) -> list[bytes]:
    """Pictures, cue sheets and programs' data, each with its header, in at most `room` bytes."""
    blocks = []
    with path.open("rb") as raw:
        for kind, size in _walk(raw):
            if kind & ~LAST in (APPLICATION, CUE_SHEET, PICTURE) and size + 4 <= room:
                blocks.append(struct.pack(">I", (kind & ~LAST) << 24 | size) + raw.read(size))
                room -= size + 4
    return blocks


def replace_comments(path: Path, packed: bytes, blocks: bytes = b"") -> None:
    """Write over the file's comments, which must be longer, so that the audio need not move."""
    with path.open("r+b") as raw:
        kind, size = _find(raw)
        spare = size - len(packed) - len(blocks) - 4
        raw.seek(-4, io.SEEK_CUR)
        raw.write(
            struct.pack(">I", COMMENTS << 24 | len(packed))
            + packed
            + blocks
            + struct.pack(">I", (kind & LAST | PADDING) << 24 | spare)
            + bytes(spare)
        )


def pack_picture(picture: bytes, media_type: str, title: str, is_back: bool) -> bytes:
    """The content of a picture block, which Ogg files hold in a comment. Its size is left open."""

    def sized(content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + content

    texts = sized(media_type.encode()) + sized(title.encode())
    return struct.pack(">I", 4 if is_back else 3) + texts + bytes(16) + sized(picture)


def _find(raw: BinaryIO) -> tuple[int, int]:
    """Move to the comments, and give their block's first byte and size; zeros if there are none."""
    return next((block for block in _walk(raw) if block[0] & ~LAST == COMMENTS), (0, 0))


def _walk(raw: BinaryIO) -> Iterator[tuple[int, int]]:
    """Move to each block's content in turn, and give its first byte and its size."""
    raw.seek(tag_bytes(raw.read(10)))  # Some programs put an ID3 tag in front.
    if raw.read(4) == b"fLaC":
        for _ in range(MAX_BLOCKS):
            kind, size = divmod(int.from_bytes(raw.read(4), "big"), 1 << 24)
            end = raw.tell() + size
            yield kind, size
            if kind & LAST:
                break
            raw.seek(end)
