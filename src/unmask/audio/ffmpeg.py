"""Decoding and encoding through PyAV: MP3, M4A, and whatever libsndfile does not read."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from unmask.audio.header import BITS, TECHNICAL_TAGS, Header, tag_text
from unmask.core.errors import UnmaskError
from unmask.core.types import Array

# Playlists are left out: they make FFmpeg open other files, or the network.
DEMUXERS = "aac,ac3,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"
MAX_PADDING_SAMPLES = 4096
FORMATS = {"mov": "M4A", "nistsphere": "NIST"}
SUBTYPES = {
    "mp3": "MPEG_LAYER_III",
    "pcm_mulaw": "ULAW",
    "pcm_alaw": "ALAW",
    "pcm_s8": "PCM_S8",
}
SAMPLE_FORMATS = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_24", "flt": "FLOAT", "dbl": "DOUBLE"}
# FFmpeg's own names for tags, and the Vorbis comments' names that are used here.
TAG_NAMES = {"track": "tracknumber", "disc": "discnumber", "album_artist": "albumartist"}


def probe(path: Path) -> Header:
    """Read the header of the first audio stream."""
    with _open(path) as (container, stream):
        codec = stream.codec_context
        demuxer = container.format.name.split(",")[0]
        metadata = _tags(container.metadata)
        if demuxer == "ogg":
            metadata |= _tags(stream.metadata)
        return Header(
            rate_hz=codec.sample_rate,
            channels=codec.channels,
            duration_s=max(container.duration or 0, 0) / av.time_base,
            format=FORMATS.get(demuxer, demuxer.upper()),
            subtype=_subtype(codec),
            tags={
                TAG_NAMES.get(tag, tag): text
                for tag, text in metadata.items()
                if text and not tag.startswith(TECHNICAL_TAGS)
            },
        )


def _tags(metadata: dict[str, str]) -> dict[str, str]:
    """PyAV gives bytes that are not UTF-8 as surrogates, which no writer can encode."""

    def legible(text: str) -> str:
        return tag_text(text.encode(errors="surrogateescape"))

    return {legible(tag).lower(): legible(text) for tag, text in metadata.items()}


def decode(path: Path, block_samples: int) -> Iterator[Array]:
    """Yield float32 blocks shaped (channels, samples), without the encoder's delay and padding."""
    with _open(path) as (container, stream):
        blocks = _blocks(container, stream, block_samples, path)
        if container.format.name.startswith("mov") and stream.duration:
            stated = round(stream.duration * stream.time_base * stream.codec_context.sample_rate)
            blocks = _without_padding(blocks, stated)
        yield from blocks


def _blocks(container: Any, stream: Any, block_samples: int, path: Path) -> Iterator[Array]:
    rate_hz, channels = stream.codec_context.sample_rate, stream.codec_context.channels
    gather = av.AudioResampler("flt", frame_size=block_samples)
    for frame in _frames(container, stream):
        if frame and (frame.sample_rate, frame.layout.nb_channels) != (rate_hz, channels):
            raise UnmaskError(
                f"{path} changes its rate or channel count part-way; convert it to WAV or FLAC"
            )
        for gathered in gather.resample(frame):
            yield np.ascontiguousarray(gathered.to_ndarray().reshape(-1, channels).T)


def _without_padding(blocks: Iterator[Array], stated: int) -> Iterator[Array]:
    """AAC is padded to whole frames, and only the MP4 header says where the sound ends."""
    beyond: list[Array] = []
    for block in blocks:
        inside, outside = np.split(block, [stated], axis=1)
        stated -= inside.shape[1]
        if inside.size:
            yield inside
        if outside.size:
            beyond.append(outside)
        if sum(part.shape[1] for part in beyond) > MAX_PADDING_SAMPLES:
            # That is no padding: the header is wrong.
            yield from chain(beyond, blocks)
            return


def encode(path: Path, blocks: Iterable[Array], header: Header) -> None:
    """Write blocks shaped (channels, samples) as MP3, AAC or Apple Lossless."""
    muxer, codec = ("mp3", "libmp3lame") if header.format == "MP3" else ("ipod", "aac")
    # With the default time scale, an MP4 file's length is rounded to milliseconds.
    options = {"movie_timescale": str(header.rate_hz)} if muxer == "ipod" else {}
    layout = f"{header.channels}c"
    with av.open(f"file:{path}", "w", muxer, container_options=options) as container:
        native = {ours: theirs for theirs, ours in TAG_NAMES.items()}
        for tag, text in header.tags.items():
            container.metadata[native.get(tag, tag)] = text
        stream: Any = container.add_stream(
            "alac" if header.lossless else codec, header.rate_hz, layout=layout
        )
        if header.lossless:
            stream.codec_context.format = "s16p" if BITS[header.subtype] == 16 else "s32p"
        else:
            stream.codec_context.bit_rate = min(96_000, 4 * header.rate_hz) * header.channels
        container.start_encoding()
        for index, packet in enumerate(_packets(stream, blocks, layout)):
            if muxer == "mp3" and index == 0:
                _state_whole_delay(packet, stream.codec_context.initial_padding)
            container.mux(packet)


def _packets(stream: Any, blocks: Iterable[Array], layout: str) -> Iterator[Any]:
    written = 0
    for block in blocks:
        interleaved = np.ascontiguousarray(block.T).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
        frame.sample_rate, frame.pts = stream.codec_context.sample_rate, written
        yield from stream.encode(frame)
        written += block.shape[-1]
    yield from stream.encode(None)


def _state_whole_delay(first_packet: Any, delay_samples: int) -> None:
    """Below 32 kHz the encoder's delay spans two packets, but the MP3 muxer reads only one."""
    skip = first_packet.get_sidedata("skip_samples")
    skip.update(struct.pack("<I", delay_samples) + bytes(skip)[4:])
    first_packet.set_sidedata(skip)


def rates_hz(subtype: str) -> list[int]:
    """The rates at which MP3 or AAC can be written."""
    return sorted(av.Codec("aac" if subtype == "AAC" else "libmp3lame", "w").audio_rates or ())


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
    unreadable = f"{path} is damaged, or is not audio in a known format"
    try:
        with av.open(f"file:{path}", container_options=options) as container:
            streams = container.streams.audio
            if not streams or not streams[0].codec_context or not streams[0].codec_context.format:
                raise UnmaskError(f"{unreadable}; name a file with sound in it")
            yield container, streams[0]
    except av.FFmpegError:
        raise UnmaskError(f"{unreadable}; copy it again, or convert it to WAV or FLAC") from None


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    """Decode every frame, and end with None."""
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # Real MP3 files hold tags and padding between frames, which players skip.
            if container.format.name != "mp3":
                raise
    yield None


def _subtype(codec: Any) -> str:
    name = codec.codec.canonical_name
    if name in SUBTYPES:
        return SUBTYPES[name]
    if name.startswith("pcm_s32"):
        return "PCM_32"
    if not codec.codec.lossless:
        return name.upper()
    subtype = SAMPLE_FORMATS.get(codec.format.packed.name, "PCM_32")
    return subtype.replace("PCM", "ALAC") if name == "alac" else subtype
