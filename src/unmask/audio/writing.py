"""Writing audio files, whole or block by block, atomically. The suffix picks the format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from unmask.audio import chunks, flac_comments, libsndfile
from unmask.audio.arrays import MAX_CHANNELS, as_audio, check_rate
from unmask.audio.header import BITS, FLOATS, Header
from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path
from unmask.core.types import Array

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
MAX_DATA_BYTES = libsndfile.RIFF_LIMIT_BYTES - 2 * chunks.MAX_BYTES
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
    header = choose_header(Path(path), rate_hz, channels, like)
    with atomic_path(path) as partial:
        return encode(partial, blocks, header, like, f"the audio for {path}")


def encode(
    path: Path, blocks: Iterable[Array], header: Header, like: AudioFile | None, name: str
) -> int:
    """As `write_blocks`, but straight into `path`. Errors call the audio `name`."""
    clipped = 0

    def prepared() -> Iterator[Array]:
        nonlocal clipped
        block = None
        for block in _cut(blocks, header.channels, name):
            if header.subtype not in FLOATS and (over := np.count_nonzero(np.abs(block) > 1)):
                clipped += int(over)
                block = block.clip(-1, 1)
            yield block
        if block is None and header.format in ("MP3", "M4A", "OGG"):
            raise UnmaskError(f"{name} is empty; only WAV or FLAC can hold that")

    if header.format in ("MP3", "M4A"):
        from unmask.audio import ffmpeg

        ffmpeg.encode(path, prepared(), _tagged(header, like))
    elif header.format in chunks.FAMILIES:
        _encode_with_chunks(path, prepared(), header, like)
    elif header.format == "FLAC" and like and like.tags:
        _encode_with_comments(path, prepared(), header, like)
    else:
        libsndfile.encode(path, prepared(), _tagged(header, like))
    return clipped


def _tagged(header: Header, like: AudioFile | None) -> Header:
    return replace(header, tags=like.tags) if like else header


def _encode_with_chunks(
    path: Path, blocks: Iterator[Array], header: Header, like: AudioFile | None
) -> None:
    copied = []
    # Markers and time stamps count samples, so they hold only at the same rate.
    if (
        like
        and like.rate_hz == header.rate_hz
        and chunks.FAMILIES.get(like.format) == chunks.FAMILIES[header.format]
    ):
        copied = chunks.read_chunks(like.path, like.format)
    write_samples = libsndfile.encode if header.format == "RF64" else _encode_within_32_bits
    write_samples(path, blocks, header if copied else _tagged(header, like))
    if copied:
        chunks.append_chunks(path, copied)


def _encode_with_comments(
    path: Path, blocks: Iterator[Array], header: Header, like: AudioFile
) -> None:
    comments = flac_comments.read_comments(like.path)
    packed = flac_comments.pack_comments(
        comments or [(name.upper(), text) for name, text in like.tags.items()]
    )
    libsndfile.encode(path, blocks, replace(header, tags={"comment": "-" * len(packed)}))
    flac_comments.replace_comments(path, packed)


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


def can_keep_format(file: AudioFile) -> bool:
    """Whether a file is lossless, in a format and depth that can be written."""
    if file.format == "M4A":
        return file.subtype.startswith("ALAC")
    writable = file.format in {format for format, _ in FORMATS.values()} | {"WAVEX"}
    return file.lossless and writable and soundfile.check_format(file.format, file.subtype)


def choose_header(path: Path, rate_hz: int, channels: int, like: AudioFile | None) -> Header:
    """The format that the suffix of `path` asks for, at the depth of `like`, without tags."""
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
    header = Header(check_rate(rate_hz), channels, 0.0, format, subtype, {})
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
