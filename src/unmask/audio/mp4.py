"""How an MP4 or QuickTime file is laid out, which FFmpeg can repeat but does not report."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MAX_BOXES = 256


def muxer_flags(path: Path) -> str:
    """The `movflags` that keep the index in front, and tags under free names, if they are so."""
    flags = ""
    with path.open("rb") as raw:
        boxes = dict(_boxes(raw, 0, path.stat().st_size))
        if b"moov" not in boxes:
            return flags
        if boxes[b"moov"] < boxes.get(b"mdat", (0, 0)):
            flags += "+faststart"
        inside = dict(_boxes(raw, *boxes[b"moov"]))
        if b"udta" in inside:
            inside = dict(_boxes(raw, *inside[b"udta"])) | inside
        if b"meta" in inside:
            raw.seek(inside[b"meta"][0])
            if b"mdta" in raw.read(32):
                flags += "+use_metadata_tags"
    return flags


def _boxes(raw: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """Each box's name, and where its content starts and ends."""
    for _ in range(MAX_BOXES):
        raw.seek(start)
        if start + 8 > end or len(head := raw.read(16)) < 16:
            return
        size, name, long_size = struct.unpack(">I4sQ", head)
        content, size = (start + 16, long_size) if size == 1 else (start + 8, size or end - start)
        yield name, (content, start + size)
        start += size
