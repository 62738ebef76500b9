"""The descriptive chunks of WAV and AIFF files, which libsndfile keeps only in part.

They are copied as they are: tags, broadcast fields with their time stamp, and markers.
"""

import os
import struct
from pathlib import Path

KEPT = {
    "WAV": (
        *(b"LIST", b"id3 ", b"ID3 ", b"bext", b"iXML", b"axml", b"cart"),
        *(b"cue ", b"smpl", b"guan", b"_PMX"),
    ),
    "AIFF": (b"NAME", b"AUTH", b"(c) ", b"ANNO", b"COMT", b"MARK", b"ID3 ", b"APPL"),
}
FAMILIES = {"WAV": "WAV", "WAVEX": "WAV", "RF64": "WAV", "AIFF": "AIFF"}
CHUNK_HEADERS = {b"RIFF": "<4sI", b"RF64": "<4sI", b"FORM": ">4sI"}
MAX_BYTES = 2**24
MAX_CHUNKS = 256
# RF64 states the sizes of the file and of its samples here, in 64 bits.
RF64_FILE_SIZE, RF64_DATA_SIZE = 20, 28


def read_chunks(path: Path, format: str) -> list[bytes]:
    """Each descriptive chunk with its header and padding. Other formats have none."""
    chunks: list[bytes] = []
    with path.open("rb") as raw:
        start = raw.read(RF64_DATA_SIZE + 8)
        if format not in FAMILIES or start[:4] not in CHUNK_HEADERS:
            return chunks
        position, room = 12, MAX_BYTES
        for _ in range(MAX_CHUNKS):
            raw.seek(position)
            if len(header := raw.read(8)) < 8:
                break
            name, size = struct.unpack(CHUNK_HEADERS[start[:4]], header)
            if name == b"data" and start.startswith(b"RF64"):
                size = int.from_bytes(start[RF64_DATA_SIZE:], "little") % 2**62
            wanted = name in KEPT[FAMILIES[format]] and size <= room
            if wanted and len(content := raw.read(size)) == size:
                chunks.append(header + content + bytes(size % 2))
                room -= size
            position += 8 + size + size % 2
    return chunks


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
