"""Coding one track for a container, through PyAV."""

import io
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import av
import numpy as np

from unmask.audio import vorbis
from unmask.audio.header import BITS, FLOATS, Header, quantise
from unmask.audio.layouts import surround_variants
from unmask.core.errors import UnmaskError
from unmask.core.types import Array

ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
PCM = {"FLOAT": "pcm_f32le", "DOUBLE": "pcm_f64le", "PCM_32": "pcm_s32le", "PCM_24": "pcm_s24le"}
PCM_PACKET_SAMPLES = 2048
STEPPED = ("mp3", "mp2", "ac3")
STEPS_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640)
# FFmpeg's AAC encoder spends less than it is given on the pauses of cleaned speech.
AAC_MARGIN = 1.15
MAX_OPUS_BITS_PER_CHANNEL = 256_000


def choose_coding(path: Path, muxer: str, codecs: Sequence[str], track: Header) -> Header:
    """The first codec that holds the track in this container, with its rate and channels."""
    for codec in codecs:
        for layout in surround_variants(track.layout):
            with suppress(av.FFmpegError, ValueError):
                header = replace(_coded(track, codec), layout=layout)
                # A lossy codec takes unnamed channels for surround, and keeps only one's bass.
                is_safe = header.lossless or header.layout or header.channels <= 2
                if is_safe and _holds(muxer, header):
                    return header
    rates_hz = sorted(av.Codec(_encoder(_coded(track, codecs[-1])), "w").audio_rates or ())
    if rates_hz and track.rate_hz not in rates_hz:
        raise UnmaskError(
            f"{path} cannot hold audio at {track.rate_hz} Hz, only at "
            f"{', '.join(map(str, rates_hz))} Hz; write .flac, .wav or .mkv instead"
        )
    raise UnmaskError(
        f"{path} can hold 1 or 2 channels at a usual rate, or some surround layouts, not "
        f"{track.channels} like these at {track.rate_hz} Hz; write .flac, .wav or .mkv instead"
    )


def accepts(muxer: str, add_stream: Callable[[Any], object]) -> bool:
    """Try it in memory, since the muxers' own lists of codecs are incomplete."""
    try:
        with av.open(io.BytesIO(), "w", muxer) as trial:
            try:
                add_stream(trial)
                trial.start_encoding()
            except (av.FFmpegError, ValueError):
                return False
    except av.FFmpegError:  # A file without packets may not be finished.
        pass
    return True


def add_track(output: Any, header: Header, least_bit_rate: int = 0) -> Any:
    plain = f"{header.channels}c" if header.channels <= 2 else f"{header.channels} channels"
    stream = output.add_stream(
        _encoder(header), header.rate_hz, layout="+".join(header.layout) or plain
    )
    context = stream.codec_context
    if header.lossless:
        wanted = (
            "flt" if header.subtype in FLOATS else "s16" if BITS[header.subtype] <= 16 else "s32"
        )
        formats = context.codec.audio_formats
        context.format = next((one for one in formats if one.packed.name == wanted), formats[-1])
    else:
        context.bit_rate = _bit_rate(header, least_bit_rate)
    if header.codec == "opus":
        context.format = "flt"
        context.options = {"vbr": "off" if least_bit_rate else "on"}
    return stream


def packets(stream: Any, blocks: Iterable[Array], header: Header) -> Iterator[Any]:
    """Code blocks shaped (channels, samples). The first sample has the time stamp 0."""
    if header.codec == "mp3":
        yield from _mp3_packets(stream, blocks, header)
        return
    if header.codec.startswith("pcm"):  # It makes a packet of each frame, however long.
        blocks = (
            block[:, start : start + PCM_PACKET_SAMPLES]
            for block in blocks
            for start in range(0, block.shape[1], PCM_PACKET_SAMPLES)
        )
    yield from _unflushed(stream, blocks, header)
    yield from stream.encode(None)


def _unflushed(stream: Any, blocks: Iterable[Array], header: Header) -> Iterator[Any]:
    written, layout = 0, stream.codec_context.layout
    for block in blocks:
        interleaved = np.ascontiguousarray(quantise(block, header.subtype).T).reshape(1, -1)
        format = {"float32": "flt", "int16": "s16", "int32": "s32"}[interleaved.dtype.name]
        frame = av.AudioFrame.from_ndarray(interleaved, format, layout)
        frame.sample_rate, frame.pts = header.rate_hz, written
        yield from stream.encode(frame)
        written += block.shape[-1]


def _mp3_packets(stream: Any, blocks: Iterable[Array], header: Header) -> Iterator[Any]:
    """Silence pushes the last samples through, and the packets say what a player should skip.

    PyAV's encoder holds back some 50 frames, and fails to flush so many from about 128 kb/s.
    """
    context, samples, skip = stream.codec_context, 0, None

    def padded() -> Iterator[Array]:
        nonlocal samples
        for block in blocks:
            samples += block.shape[1]
            yield block
        if samples + context.initial_padding > context.frame_size:
            yield from repeat(np.zeros((header.channels, context.frame_size), np.float32))

    for packet in _unflushed(stream, padded(), header):
        # Below 32 kHz the delay spans two packets, but the MP3 muxer reads only the first.
        delay = context.initial_padding if skip is None else 0
        skip = packet.get_sidedata("skip_samples") if skip is None else skip
        beyond = packet.pts + packet.duration - samples
        if delay or beyond >= 0:
            skip.update(struct.pack("<IIxx", delay, max(beyond, 0)))
            packet.set_sidedata(skip)
        yield packet
        if beyond >= 0:
            return
    yield from stream.encode(None)  # Sound that ends within the first frame has no other way.


def ending_at(packet: Any, end: int) -> Any:
    """The Ogg muxer ends a stream where its last packet's duration says."""
    if packet.has_sidedata("skip_samples"):
        packet.duration = max(end - packet.pts, 1)
    return packet


def _coded(track: Header, codec: str) -> Header:
    subtype = track.subtype if track.lossless else "PCM_24"
    if codec == "pcm":
        codec = PCM.get(subtype, "pcm_s16le" if BITS.get(subtype, 0) <= 16 else "pcm_s24le")
    if codec == "vorbis" or not av.Codec(ENCODERS.get(codec, codec), "w").lossless:
        subtype = codec.upper()
    elif codec in ("flac", "alac") and BITS.get(subtype, 32) > 24:
        subtype = "PCM_24"
    return replace(track, subtype=subtype, codec=codec, tags={})


def _encoder(header: Header) -> str:
    return ENCODERS.get(header.codec, header.codec)


def _holds(muxer: str, header: Header) -> bool:
    if header.codec.startswith("wma"):  # FFmpeg's releases disagree on its delay, by 43 ms.
        return False
    if header.codec == "vorbis":
        return vorbis.holds(muxer, header)
    if muxer == "mxf":  # A trial would need a picture.
        return header.codec in ("pcm_s16le", "pcm_s24le") and header.rate_hz == 48_000
    return accepts(muxer, lambda trial: add_track(trial, header))


def _bit_rate(header: Header, least: int) -> int:
    usual = min(96_000, 4 * header.rate_hz) * header.channels
    if header.codec == "opus":
        return min(max(usual * 2 // 3, least + 400), MAX_OPUS_BITS_PER_CHANNEL * header.channels)
    if header.codec not in STEPPED:
        return max(usual, round(least * (AAC_MARGIN if header.codec == "aac" else 1)))
    most = 640 if header.codec == "ac3" else 160 if header.rate_hz < 32_000 else 384
    # The padding of frames puts the mean of a constant rate a little above its step.
    enough = (kbps for kbps in STEPS_KBPS if 1002 * kbps >= max(usual, least))
    return 1000 * min(next(enough, most), most)
