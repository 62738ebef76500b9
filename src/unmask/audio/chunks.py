"""The descriptive chunks of WAV and AIFF files, which libsndfile keeps only in part.

They are copied as they are: tags, broadcast fields with their time stamp, markers, and the rest.
"""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

# These describe the samples, or are filler. The writer makes its own.
TECHNICAL = (
    *(b"fmt ", b"data", b"fact", b"ds64", b"PEAK", b"levl", b"MD5 ", b"minf", b"elm1", b"ovwf"),
    *(b"COMM", b"SSND", b"FVER", b"CHAN", b"wave", b"JUNK", b"junk", b"PAD ", b"FLLR", b"filr"),
)
FAMILIES = {"WAV": "WAV", "WAVEX": "WAV", "RF64": "WAV", "AIFF": "AIFF"}
CHUNK_HEADERS = {b"RIFF": "<4sI", b"RF64": "<4sI", b"FORM": ">4sI"}
MAX_BYTES = 2**24
MAX_CHUNKS = 256
SPEAKER_BYTES = 20
# RF64 states the sizes of the file and of its samples here, in 64 bits.
RF64_FILE_SIZE, RF64_DATA_SIZE = 20, 28


def read_chunks(path: Path, format: str) -> list[bytes]:
    """Each descriptive chunk with its header and padding. Other formats have none."""
    chunks, room = [], MAX_BYTES
    with path.open("rb") as raw:
        for header, size in _walk(raw) if format in FAMILIES else ():
            wanted = header[:4] not in TECHNICAL and size <= room
            if wanted and len(content := raw.read(size)) == size:
                chunks.append(header + content + bytes(size % 2))
                room -= size
    return chunks


def chunk_names(path: Path, format: str) -> list[str]:
    """Of every descriptive chunk, however large."""
    with path.open("rb") as raw:
        names = [header[:4] for header, _ in _walk(raw)] if format in FAMILIES else []
    return [name.decode().strip() for name in names if name not in TECHNICAL]


def read_speakers(path: Path) -> bytes:
    """An extensible WAV file's channel mask and subformat, which tells Ambisonics. Else nothing."""
    with path.open("rb") as raw:
        return raw.read(SPEAKER_BYTES) if _find_speakers(raw) else b""


def write_speakers(path: Path, speakers: bytes) -> None:
    """Write a channel mask, and any subformat after it, but keep the coding that is there."""
    with path.open("r+b") as raw:
        if _find_speakers(raw):
            raw.write(speakers[:4])
            raw.seek(2, os.SEEK_CUR)
            raw.write(speakers[6:])


def layout_chunk(mask: int) -> bytes:
    """AIFF's chunk for a channel mask."""
    return struct.pack(">4sIIII", b"CHAN", 12, 1 << 16, mask, 0)


def _find_speakers(raw: BinaryIO) -> bool:
    for header, size in _walk(raw):
        if header.startswith(b"fmt "):
            return size >= 40 and raw.read(20).startswith(b"\xfe\xff")
    return False


def _walk(raw: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Move to each chunk's content in turn, and give its header and its size."""
    start, position = raw.read(RF64_DATA_SIZE + 8), 12
    for _ in range(MAX_CHUNKS if start[:4] in CHUNK_HEADERS else 0):
        raw.seek(position)
        if len(header := raw.read(8)) < 8 or not re.fullmatch(rb"[ -~]{4}", header[:4]):
            return
        name, size = struct.unpack(CHUNK_HEADERS[start[:4]], header)
        if name == b"data" and start.startswith(b"RF64"):
            size = int.from_bytes(start[RF64_DATA_SIZE:], "little") % 2**62
        yield header, size
        if name == b"data" and not size:  # Never closed, so what follows may be samples.
            return
        position += 8 + size + size % 2


def append_chunks(path: Path, chunks: list[bytes]) -> None:
    with path.open("r+b") as raw:
        signature = raw.read(4)
        raw.write(bytes(raw.seek(0, os.SEEK_END) % 2) + b"".join(chunks))
        size = raw.tell() - 8
        if signature == b"RF64":
            raw.seek(RF64_FILE_SIZE)
            raw.write(struct.pack("<Q", size))
        else:
            raw.seek(0)
            raw.write(struct.pack(CHUNK_HEADERS[signature], signature, size))
