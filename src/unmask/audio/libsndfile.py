"""Decoding and encoding through soundfile: WAV, FLAC, AIFF, Ogg, SPHERE and their kin."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from unmask.audio import ogg, sphere
from unmask.audio.damage import cut_short
from unmask.audio.header import Header, quantise
from unmask.core.errors import Tell, UnmaskError
from unmask.core.types import Array

# Given anything else, libsndfile guesses from the suffix or prints its MP3 decoder's complaints.
SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"OggS", b"NIST", b"caff")
TAGGED_FORMATS = ("WAV", "WAVEX", "RF64", "AIFF", "CAF", "FLAC", "OGG")
TAGS = (
    *("title", "artist", "album", "date", "comment"),
    *("tracknumber", "genre", "copyright", "license", "software"),
)
UNKNOWN_LENGTH = 2**63 - 1
RIFF_LIMIT_BYTES = 2**32
# What recorders that write to a pipe put in place of a size that they do not know yet.
PLACEHOLDER_SIZES = frozenset({0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x7FFFF000, 0x7FFF0000})
HEADER_SLACK_BYTES = 1024
# Commands of sndfile.h that soundfile does not wrap.
SET_ADD_PEAK_CHUNK = 0x1050
UPDATE_HEADER_NOW = 0x1060


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after every block of a seekable file, which restarts its decoder."""

    def seekable(self) -> bool:
        return False

    def command(self, code: int) -> None:
        soundfile._snd.sf_command(self._file, code, soundfile._ffi.NULL, 0)


def probe(path: Path) -> Header | None:
    """Read the header, or give None if libsndfile would not decode all of this file."""
    with path.open("rb") as raw:
        start = raw.read(12)
    if len(start) < 12 or not start.startswith(SIGNATURES) or path.suffix.lower() == ".raw":
        return None
    if start.startswith(b"OggS") and not ogg.has_one_stream(path):
        return None
    if start.startswith(b"NIST"):
        sphere.check_coding(path)
    try:
        file = _Sequential(_native_name(path))
    except soundfile.LibsndfileError:
        return None
    with file:
        size_bytes = path.stat().st_size
        if file.format in ("WAV", "WAVEX") and size_bytes > RIFF_LIMIT_BYTES + HEADER_SLACK_BYTES:
            raise UnmaskError(
                f"{path} is over 4 GB, which its plain WAV header cannot describe; save it as RF64 "
                "or FLAC, for example with: ffmpeg -ignore_length 1 -i IN.wav OUT.flac"
            )
        if _understates_length(file, size_bytes):
            return None
        if file.format in ("OGG", "CAF") and file.channels > 2 and "PCM" not in file.subtype:
            return None  # It would give the channels in the codec's own order, and not say so.
        _check_complete(file, path)
        return Header(
            rate_hz=file.samplerate,
            channels=file.channels,
            duration_s=file.frames / file.samplerate,
            format=file.format,
            subtype=file.subtype,
            tags=file.copy_metadata(),
        )


def decode(path: Path, block_samples: int, on_damage: Tell) -> Iterator[Array]:
    """Yield float32 blocks shaped (channels, samples)."""
    try:
        with _Sequential(_native_name(path)) as file:
            left = file.frames
            while left:
                frames = file.read(min(left, block_samples), "float32", always_2d=True)
                if not len(frames):
                    raise UnmaskError(f"{path} ends before its header says; copy or save it again")
                left -= len(frames)
                yield np.ascontiguousarray(frames.T)
            is_cut = file.format == "OGG" and not ogg.has_end(path)
            if is_cut or re.search(r"Data Size *: \d+ \(should be", file.extra_info):
                on_damage(cut_short(path, file.frames / file.samplerate))
    except soundfile.LibsndfileError as error:
        raise UnmaskError(
            f"{path} is damaged ({error.error_string.rstrip('.')}); copy or save it again"
        ) from None


def encode(
    path: Path, blocks: Iterable[Array], header: Header, compression: float | None = None
) -> None:
    """Write blocks shaped (channels, samples), which must already be within full scale."""
    name, written = _native_name(path), 0
    # Python says why a file cannot be made; libsndfile only says "System error".
    path.touch()
    try:
        with _Sequential(
            *(name, "w", header.rate_hz, header.channels, header.subtype),
            format=header.format,
            compression_level=compression,
        ) as file:
            # That chunk holds the time, so the same audio would give different bytes.
            if header.format != "RF64":  # It has none, and there the command would add one.
                file.command(SET_ADD_PEAK_CHUNK)
            if header.format in TAGGED_FORMATS:
                for tag in filter(header.tags.get, TAGS):
                    setattr(file, tag, header.tags[tag])
            for block in blocks:
                file.write(quantise(block, header.subtype).T)
                written += block.shape[-1]
            if not written:
                file.command(UPDATE_HEADER_NOW)
        complete = not written or _ends_at(name, written)
    except soundfile.LibsndfileError:
        complete = False
    if not complete:
        raise _write_error(path)


def _write_error(path: Path) -> OSError:
    """Learn the cause, which libsndfile does not pass on, by trying to write some more."""
    try:
        with path.open("ab") as raw:
            raw.write(bytes(1 << 16))
    except OSError as error:
        return OSError(error.errno, error.strerror, str(path))
    return OSError(errno.EIO, "Could not write all of the audio (is the disk full?)", str(path))


def _native_name(path: Path) -> str | bytes:
    """A name that opens even if it is not valid UTF-8, and is never taken for standard input."""
    return str(path.absolute()) if os.name == "nt" else os.fsencode(path.absolute())


def _understates_length(file: soundfile.SoundFile, size_bytes: int) -> bool:
    """libsndfile stops at the stated length, which these files lack or may get wrong."""
    if file.subtype.startswith("MPEG") or file.frames == UNKNOWN_LENGTH:
        return True
    never_closed = not file.frames and size_bytes > HEADER_SLACK_BYTES
    return file.format in ("WAV", "WAVEX") and never_closed


def _check_complete(file: soundfile.SoundFile, path: Path) -> None:
    """libsndfile shortens a file whose header claims too much, and says so only in its log."""
    sizes = re.findall(
        r"^ *(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)", file.extra_info, re.M
    )
    if file.format == "NIST":  # There it ignores the stated length altogether.
        stated = re.findall(r"^\d{1,30}$", sphere.read_fields(path).get("sample_count", ""))
        frame_bytes = path.stat().st_size // max(file.frames, 1)
        # A few corpora count the samples of all channels together.
        sizes = [
            (int(count) * frame_bytes, file.frames * frame_bytes)
            for count in stated
            if int(count) != file.frames * file.channels
        ]
    for claimed, present in (map(int, pair) for pair in sizes):
        # Some recorders round the placeholder down to a whole frame.
        streamed = any(0 <= size - claimed < 64 for size in PLACEHOLDER_SIZES)
        if claimed > present + HEADER_SLACK_BYTES and not streamed:
            raise UnmaskError(
                f"{path} is cut short: its header claims {claimed:,} bytes, but it holds "
                f"{present:,}; copy it again, or save what is left from an audio editor"
            )


def _ends_at(name: str | bytes, samples: int) -> bool:
    """Whether the last sample reached the disk. libsndfile ignores errors while closing."""
    with soundfile.SoundFile(name) as file:
        if file.frames < samples or file.frames == UNKNOWN_LENGTH:
            return False
        if file.format == "FLAC":
            file.seek(samples - 1)
        return True
