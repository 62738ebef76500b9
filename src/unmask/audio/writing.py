"""Writing audio files, whole or block by block, atomically. The suffix picks the format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio import chunks, flac_blocks, libsndfile, sphere
from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.damage import refuse
from unmask.audio.header import BITS, Header
from unmask.audio.layouts import channel_mask
from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.audio.sound import Sound
from unmask.audio.targets import Target, choose_target
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path
from unmask.core.types import Array

if TYPE_CHECKING:
    from unmask.audio.muxing import Streams

# WAV and AIFF count their bytes in 32 bits. The rest is room for the header and tags.
MAX_DATA_BYTES = libsndfile.RIFF_LIMIT_BYTES - 2 * chunks.MAX_BYTES
SAMPLE_BYTES = {subtype: bits // 8 for subtype, bits in BITS.items()}
SAMPLE_BYTES |= {"ULAW": 1, "ALAW": 1, "FLOAT": 4, "DOUBLE": 8}


def write(path: PathLike, x: ArrayLike, rate_hz: int, like: AudioFile | None = None) -> int:
    """Write audio in the format that the suffix of `path` names.

    Args:
        path: The file to write. It appears only when it is whole.
        x: Samples shaped (samples,) or (channels, samples), where full scale is 1.
        rate_hz: Their rate.
        like: A file whose bit depth, bit rate, layout, tags, cover and chapters are taken over, as
            far as the format can hold them. Without it, WAV is float and FLAC has 24 bits.

    Returns:
        How many samples were clipped at full scale. Float files never clip.

    Example:
        >>> write("loud.flac", [0.5, 1.5, -2.0], 16000)
        2
    """
    audio = np.atleast_2d(as_audio(x))
    return write_blocks(path, [audio], rate_hz, len(audio), like)


def write_blocks(
    path: PathLike,
    blocks: Iterable[Array],
    rate_hz: int,
    channels: int,
    like: AudioFile | None = None,
) -> int:
    """As `write`, for any number of blocks shaped (channels, samples), in bounded memory.

    Example:
        >>> seconds = (np.zeros((2, 8000), np.float32) for _ in range(60))
        >>> write_blocks("minute.flac", seconds, 8000, channels=2)
        0
    """
    track = Header(check_rate(rate_hz), channels, 0.0, "", "")
    if like:
        layout = like.layout if like.channels == channels else ()
        track = replace(like.header, rate_hz=track.rate_hz, channels=channels, layout=layout)
    target = choose_target(Path(path), [track], like)
    sound = Sound(blocks, f"the audio for {path}", like)
    with atomic_path(path) as partial:
        encode(partial, [sound], target, "none")
    return sound.clipped_samples


def encode(path: Path, sounds: Sequence[Sound], target: Target, streams: "Streams") -> None:
    """Write a sound for each of the target's tracks, straight into `path`."""
    if target.container:
        from unmask.audio import muxing

        muxing.write(path, sounds, target.headers, target.container, streams)
        return
    (header,), like = target.headers, sounds[0].like
    blocks = sounds[0].prepared(header, may_be_empty=True)
    if header.format in chunks.FAMILIES:
        _encode_with_chunks(path, blocks, header, like)
    elif header.format == "FLAC" and like:
        _encode_with_comments(path, blocks, header, like)
    else:
        libsndfile.encode(path, blocks, _tagged(header, like))
        if like and like.format == header.format == "NIST":
            sphere.copy_tags(like.path, path)


def _tagged(header: Header, like: AudioFile | None) -> Header:
    return replace(header, tags=like.tags) if like else header


def _encode_with_chunks(
    path: Path, blocks: Iterator[Array], header: Header, like: AudioFile | None
) -> None:
    copied, family = [], chunks.FAMILIES[header.format]
    speakers = channel_mask(header.layout).to_bytes(4, "little") if header.channels > 2 else b""
    if like and chunks.FAMILIES.get(like.format) == family:
        # Markers and time stamps count samples, so they hold only at the same rate.
        if like.rate_hz == header.rate_hz:
            copied = chunks.read_chunks(like.path, like.format)
        if like.channels == header.channels:
            speakers = chunks.read_speakers(like.path) or speakers
    write_samples = libsndfile.encode if header.format == "RF64" else _encode_within_32_bits
    write_samples(path, blocks, header if copied else _tagged(header, like))
    if family == "AIFF" and header.layout:
        copied.append(chunks.layout_chunk(channel_mask(header.layout)))
    if copied:
        chunks.append_chunks(path, copied)
    if speakers:
        chunks.write_speakers(path, speakers)


def _encode_with_comments(
    path: Path, blocks: Iterator[Array], header: Header, like: AudioFile
) -> None:
    comments = flac_blocks.read_comments(like.path)
    if like.channels != header.channels:
        comments = [one for one in comments if not one[0].upper().startswith("WAVEFORMAT")]
    comments = comments or [(name.upper(), text) for name, text in like.tags.items()]
    packed = flac_blocks.pack_comments(comments)
    others = b"".join(flac_blocks.read_blocks(like.path, flac_blocks.MAX_BYTES - len(packed)))
    room = {"comment": "-" * (len(packed) + len(others))} if comments or others else {}
    libsndfile.encode(path, blocks, replace(header, tags=room))
    if room:
        flac_blocks.replace_comments(path, packed, others)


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
        everything = chain(libsndfile.decode(path, BLOCK_SAMPLES, refuse), overflow, blocks)
        libsndfile.encode(larger, everything, replace(header, format="RF64"))
