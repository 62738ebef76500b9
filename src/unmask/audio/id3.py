"""An MP3 file's ID3v2.3 or 2.4 tag, frame by frame. FFmpeg drops links and chapters' pictures."""

import os
from pathlib import Path

from unmask.audio.header import LEVEL_TAGS

HEADER_BYTES, OLD_TAG_BYTES = 10, 128
UNUSUAL_FLAGS = 0xC0  # Unsynchronisation, and an extended header.
# These hold the level, the encoder or places in the coded bytes.
STALE = (b"TSSE", b"RVA2", b"RVAD", b"RGAD", b"MLLT", b"ASPI", b"SEEK")
READ_BY_FFMPEG = (b"T", b"APIC", b"CHAP", b"CTOC", b"COMM", b"USLT", b"PRIV")


def read_frames(path: Path) -> list[bytes]:
    """Each frame that stays true of cleaned sound, with its header. An odd tag gives none."""
    with path.open("rb") as raw:
        header = raw.read(HEADER_BYTES).ljust(HEADER_BYTES)
        if header[:4] not in (b"ID3\3", b"ID3\4") or header[5] & UNUSUAL_FLAGS:
            return []
        tag = raw.read(_seven_bits(header[6:]))
    frames, start = [], 0
    while tag[start : start + 4].strip(b"\0"):
        size = tag[start + 4 : start + 8]
        end = start + HEADER_BYTES + (_seven_bits(size) if header[3] == 4 else int.from_bytes(size))
        if end > len(tag) or not tag[start : start + 4].isalnum():
            return []
        frames.append(tag[start:end])
        start = end
    return [frame for frame in frames if not _is_stale(frame)]


def copy_tags(source: Path, frames: list[bytes], path: Path) -> None:
    """Write over a file's tag, which must be longer, and add the source's ID3v1 tag."""
    with source.open("rb") as raw:
        start = raw.read(5)
        raw.seek(max(source.stat().st_size - OLD_TAG_BYTES, 0))
        old_tag = raw.read()
    with path.open("r+b") as raw:
        size = raw.read(HEADER_BYTES)[6:]
        raw.seek(0)
        raw.write(start + b"\0" + size + b"".join(frames).ljust(_seven_bits(size), b"\0"))
        raw.seek(0, os.SEEK_END)
        raw.write(old_tag if old_tag.startswith(b"TAG") else b"")


def only_in_mp3(path: Path) -> list[str]:
    """Names for what no other format is given."""
    frames = read_frames(path)
    names = [
        f"the ID3 frame {one[:4].decode()}" for one in frames if not one.startswith(READ_BY_FFMPEG)
    ]
    if any(one.startswith(b"CHAP") and (b"APIC" in one or b"WXXX" in one) for one in frames):
        names.append("the chapters' pictures and links")
    return list(dict.fromkeys(names))


def tag_bytes(header: bytes) -> int:
    """The size of the tag that starts with these ten bytes, if one does."""
    return HEADER_BYTES + _seven_bits(header[6:]) if header.startswith(b"ID3") else 0


def _is_stale(frame: bytes) -> bool:
    label = frame[HEADER_BYTES:80].replace(b"\0", b"").decode("latin-1").lower()
    is_named = frame.startswith((b"TXXX", b"COMM")) and any(tag in label for tag in LEVEL_TAGS)
    return is_named or frame.startswith(STALE)


def _seven_bits(raw: bytes) -> int:
    return sum(byte << 7 * place for place, byte in enumerate(reversed(raw)))
