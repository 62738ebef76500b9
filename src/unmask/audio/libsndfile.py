"""Decoding through soundfile: WAV, FLAC, AIFF, Ogg, SPHERE and their kin."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from unmask.audio.header import Header
from unmask.errors import UnmaskError
from unmask.stages import Array

UNKNOWN_LENGTH = 2**63 - 1
LOSSLESS_SUBTYPES = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "ALAC")


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after every read of a seekable file, which restarts its decoder."""

    def seekable(self) -> bool:
        return False


def native_name(path: Path) -> str | bytes:
    """A name that soundfile can open even if it is not valid UTF-8, and never takes for stdin."""
    return str(path.absolute()) if os.name == "nt" else os.fsencode(path.absolute())


def probe(path: Path) -> Header | None:
    """Read the header, or give None if this is not a file for libsndfile."""
    try:
        with _Sequential(native_name(path)) as file:
            # libsndfile stops an MP3 at its stated length, which may be too short.
            if file.subtype.startswith("MPEG") or file.frames == UNKNOWN_LENGTH:
                return None
            return Header(
                rate_hz=file.samplerate,
                channels=file.channels,
                duration_s=file.frames / file.samplerate,
                format=file.format,
                subtype=file.subtype,
                lossless=file.subtype.startswith(LOSSLESS_SUBTYPES),
                tags=file.copy_metadata(),
            )
    except soundfile.LibsndfileError:
        return None


def decode(path: Path, block_samples: int) -> Iterator[Array]:
    """Yield float32 blocks shaped (channels, samples)."""
    try:
        with _Sequential(native_name(path)) as file:
            while len(frames := file.read(block_samples, "float32", always_2d=True)):
                yield np.ascontiguousarray(frames.T)
    except soundfile.LibsndfileError as error:
        raise UnmaskError(f"{path} is damaged ({error.error_string}); restore it") from None
