"""Writing audio files, whole or block by block, atomically. The suffix picks the format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from unmask.audio import libsndfile
from unmask.audio.arrays import MAX_CHANNELS, as_audio, check_rate
from unmask.audio.header import BITS, FLOATS, Header
from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.errors import UnmaskError
from unmask.files import PathLike, atomic_path
from unmask.stages import Array

FORMATS = {
    **dict.fromkeys((".wav", ".wave", ".bwf"), ("WAV", "FLOAT")),
    ".flac": ("FLAC", "PCM_24"),
    **dict.fromkeys((".aiff", ".aif", ".aifc"), ("AIFF", "PCM_24")),
    **dict.fromkeys((".ogg", ".oga"), ("OGG", "VORBIS")),
    ".opus": ("OGG", "OPUS"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
    ".m4a": ("M4A", "AAC"),
    ".rf64": ("RF64", "FLOAT"),
    ".w64": ("W64", "FLOAT"),
    ".caf": ("CAF", "FLOAT"),
    ".au": ("AU", "PCM_24"),
    **dict.fromkeys((".sph", ".nist"), ("NIST", "PCM_16")),
}
"""The format of each suffix, and its subtype when there is no input to follow."""
OPUS_RATES_HZ = (8_000, 12_000, 16_000, 24_000, 48_000)
# WAV and AIFF count their bytes in 32 bits. The rest is room for the header and tags.
MAX_DATA_BYTES = libsndfile.RIFF_LIMIT_BYTES - 2**20
SAMPLE_BYTES = {subtype: bits // 8 for subtype, bits in BITS.items()}
SAMPLE_BYTES |= {"ULAW": 1, "ALAW": 1, "FLOAT": 4, "DOUBLE": 8}


def write(path: PathLike, x: ArrayLike, rate_hz: int, like: AudioFile | None = None) -> int:
    """Write (samples,) or (channels, samples), as `write_blocks` does."""
    audio = np.atleast_2d(as_audio(x))
    return write_blocks(path, [audio], rate_hz, len(audio), like)


def write_blocks(
    path: PathLike,
    blocks: Iterable[Array],
    rate_hz: int,
    channels: int,
    like: AudioFile | None = None,
) -> int:
    """Write blocks shaped (channels, samples), and return how many samples had to be clipped.

    The file takes the bit depth and text tags of `like`, as far as its format can hold them.
    Otherwise WAV is float, which never clips, and FLAC has 24 bits. WAV past 4 GB becomes RF64.
    """
    header = _choose_header(Path(path), check_rate(rate_hz), channels, like)
    clipped = 0

    def prepared() -> Iterator[Array]:
        nonlocal clipped
        block = None
        for block in _cut(blocks, channels, f"the audio for {path}"):
            if header.subtype not in FLOATS and (over := np.count_nonzero(np.abs(block) > 1)):
                clipped += int(over)
                block = block.clip(-1, 1)
            yield block
        if block is None and header.format in ("MP3", "M4A", "OGG"):
            raise UnmaskError(f"the audio for {path} is empty; only WAV or FLAC can hold that")

    with atomic_path(path) as partial:
        if header.format in ("MP3", "M4A"):
            from unmask.audio import ffmpeg

            ffmpeg.encode(partial, prepared(), header)
        elif header.format in ("WAV", "WAVEX", "AIFF"):
            _encode_within_32_bits(partial, prepared(), header)
        else:
            libsndfile.encode(partial, prepared(), header)
    return clipped


def _cut(blocks: Iterable[Array], channels: int, name: str) -> Iterator[Array]:
    """Check blocks and cut up long ones, which overflow the Vorbis encoder's stack."""
    for block in blocks:
        audio = np.atleast_2d(as_audio(block, name))
        if len(audio) != channels:
            raise UnmaskError(f"{name} has a block of {len(audio)} channels, not {channels}")
        for start in range(0, audio.shape[-1], BLOCK_SAMPLES):
            yield audio[:, start : start + BLOCK_SAMPLES]


def _encode_within_32_bits(path: Path, blocks: Iterator[Array], header: Header) -> None:
    """Write the plain format that every program reads, and move to RF64 only when it is full."""
    overflow: list[Array] = []

    def fitting() -> Iterator[Array]:
        room = MAX_DATA_BYTES // SAMPLE_BYTES[header.subtype]
        for block in blocks:
            room -= block.size
            if room < 0:
                overflow.append(block)
                return
            yield block

    libsndfile.encode(path, fitting(), header)
    if not overflow:
        return
    if header.format == "AIFF":
        raise UnmaskError("an AIFF file cannot hold more than 4 GB; write WAV or FLAC")
    with atomic_path(path) as larger:
        everything = chain(libsndfile.decode(path, BLOCK_SAMPLES), overflow, blocks)
        libsndfile.encode(larger, everything, replace(header, format="RF64"))


def _choose_header(path: Path, rate_hz: int, channels: int, like: AudioFile | None) -> Header:
    if path.suffix.lower() not in FORMATS:
        raise UnmaskError(
            f"cannot tell which format to write from the name {path}; "
            "end it in .wav, .flac, .aiff, .ogg, .opus, .mp3 or .m4a"
        )
    format, subtype = FORMATS[path.suffix.lower()]
    if like and format == "WAV" and like.format in ("WAVEX", "RF64"):
        format = like.format
    if like and like.lossless:
        subtype = _nearest_subtype(format, like.subtype) or subtype
    header = Header(rate_hz, channels, 0.0, format, subtype, like.tags if like else {})
    _check_codec(path, header)
    return header


def _nearest_subtype(format: str, wanted: str) -> str | None:
    """The subtype itself, or else the smallest in this format that loses none of its bits."""
    if format == "M4A":
        return wanted if wanted.startswith("ALAC") else None
    deep_enough = [
        subtype
        for subtype, bits in BITS.items()
        if subtype.startswith("PCM") and bits >= BITS.get(wanted, 32)
    ]
    candidates = (wanted, *deep_enough, "PCM_24")
    return next((one for one in candidates if soundfile.check_format(format, one)), None)


def _check_codec(path: Path, header: Header) -> None:
    """Refuse what the format cannot hold, since the rate and channels never change unasked."""
    # Lossy codecs take more channels for surround sound, and keep only the bass of one of them.
    limit = MAX_CHANNELS if header.lossless else 2
    if not 1 <= header.channels <= limit:
        raise UnmaskError(
            f"{path} can hold 1 to {limit} channels, not {header.channels}; "
            f"WAV and FLAC hold up to {MAX_CHANNELS}"
        )
    rates_hz: Sequence[int] = ()
    if header.subtype == "OPUS":
        rates_hz = OPUS_RATES_HZ
    elif header.subtype in ("AAC", "MPEG_LAYER_III"):
        from unmask.audio import ffmpeg

        rates_hz = ffmpeg.rates_hz(header.subtype)
    if rates_hz and header.rate_hz not in rates_hz:
        raise UnmaskError(
            f"{path} cannot hold audio at {header.rate_hz} Hz, only at "
            f"{', '.join(map(str, rates_hz))} Hz; write .flac, .wav or .ogg instead"
        )
