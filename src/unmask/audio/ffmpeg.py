"""Opening and describing files through PyAV: video, MP3, M4A, and what libsndfile does not read."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.stream import Discard, Disposition

from unmask.audio.contents import Contents, Kind, NoSoundError, Part
from unmask.audio.header import TECHNICAL_TAGS, Header, tag_text
from unmask.audio.layouts import Layout, in_order
from unmask.core.errors import UnmaskError

# Playlists are left out: they make FFmpeg open other files, or the network.
DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,tta,w64,wav,wv"
)
# These are bare frames, so files of different kinds can be joined end to end.
JOINABLE = ("mp3", "aac")
TAIL_BYTES = 16_384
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


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path}", container_options=options)
    except av.FFmpegError:
        raise unreadable(path) from None
    with container:
        yield container


def unreadable(path: Path) -> UnmaskError:
    return UnmaskError(
        f"{path} is damaged, or is not audio in a known format; "
        "copy it again, or convert it to WAV or FLAC"
    )


def unwritable(source: Path, muxer: str, error: av.FFmpegError) -> UnmaskError:
    return UnmaskError(
        f"the streams of {source} cannot be written as {muxer} ({error.strerror}); "
        "name an output that ends in .mkv, or in .flac for the sound alone"
    )


def demuxer_of(container: Any) -> str:
    return container.format.name.split(",")[0]


def packets_of(container: Any, streams: Sequence[Any]) -> Iterator[Any]:
    """The packets of some streams, as far as the file can be read. The others are not read."""
    wanted = {stream.index for stream in streams}
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in wanted else Discard.all
    is_ogg = demuxer_of(container) == "ogg"  # There an empty packet repeats the picture.
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in container.demux(streams):
            if packet.size or (is_ogg and packet.stream.type == "video" and packet.pts is not None):
                yield packet


def probe(path: Path, track: int = 0) -> tuple[Header, Contents]:
    """Describe one audio track, counted from 0, and the file around it."""
    with opened(path) as container:
        contents = _contents(container)
        if not (tracks := contents.of("audio")):
            if contents.of("undecodable"):
                raise UnmaskError(
                    f"{path} has sound in an unknown coding; convert it to MKV or WAV"
                )
            if not any(
                one.codec_context and one.codec_context.width for one in container.streams.video
            ):
                raise unreadable(path)
            raise NoSoundError(f"{path} has no sound in it")
        if not 0 <= track < len(tracks):
            raise UnmaskError(f"{path} has {len(tracks)} audio tracks, so track={track} is none")
        stream = container.streams[tracks[track].index]
        codec = stream.codec_context
        if not codec or not codec.format:
            raise unreadable(path)
        rate_hz, channels = codec.sample_rate, codec.channels
        if contents.demuxer in JOINABLE:
            last_rate_hz, last_channels = _last_shape(path, contents.demuxer)
            rate_hz, channels = max(rate_hz, last_rate_hz), max(channels, last_channels)
        return Header(
            rate_hz=rate_hz,
            channels=channels,
            duration_s=max(container.duration or 0, 0) / av.time_base,
            format=FORMATS.get(contents.demuxer, contents.demuxer.upper()),
            subtype=_subtype(codec),
            tags=contents.tags,
            layout=layout_of(codec.layout)[0] if channels == codec.channels else (),
            codec=codec.codec.canonical_name,
        ), contents


def layout_of(layout: Any) -> tuple[Layout, list[int]]:
    return in_order([channel.name for channel in layout.channels])


def channel_order(path: Path) -> tuple[Layout, list[int]]:
    """The layout of a file that libsndfile decodes, and the indices that give its order."""
    with opened(path) as container:
        return layout_of(container.streams.audio[0].codec_context.layout)


def covers(path: Path) -> list[tuple[Part, bytes]]:
    with opened(path) as container:
        parts = {part.index: part for part in _contents(container).of("cover")}
        streams = [container.streams[index] for index in parts]
        # Attached pictures come before all other packets.
        pictures = islice(packets_of(container, streams), len(parts))
        return [(parts[packet.stream_index], bytes(packet)) for packet in pictures]


def bit_rate(path: Path, index: int) -> int:
    """Of one stream, in bits a second: what it states, or its mean if that is more."""
    with opened(path) as container:
        stream = container.streams[index]
        stated, size, duration = stream.codec_context.bit_rate or 0, 0, 0
        if stated and demuxer_of(container) == "mov":  # There it is the mean.
            return stated
        for packet in packets_of(container, [stream]):
            size, duration = size + packet.size, duration + (packet.duration or 0)
        return max(stated, round(8 * size / (duration * stream.time_base)) if duration else 0)


def legible(metadata: Mapping[str, str], only: str = "") -> dict[str, str]:
    """Tags under their own names, without those that describe the coding or the level.

    `only` picks one tag instead. PyAV gives bytes that are not UTF-8 as surrogates, which no
    writer can encode.
    """

    def mended(text: str) -> str:
        return tag_text(text.encode(errors="surrogateescape"))

    return {
        mended(tag): mended(text)
        for tag, text in metadata.items()
        if text and (tag == only if only else not tag.lower().startswith(TECHNICAL_TAGS))
    }


def _tags(metadata: Mapping[str, str]) -> dict[str, str]:
    lowered = {tag.lower(): text for tag, text in legible(metadata).items()}
    return {TAG_NAMES.get(tag, tag): text for tag, text in lowered.items()}


def _contents(container: Any) -> Contents:
    demuxer, chapters = demuxer_of(container), len(container.chapters())
    parts = [
        Part(stream.index, _kind(stream), _codec(stream), _tags(stream.metadata))
        for stream in container.streams
        # MP4 lists its chapters' titles as a stream too.
        if not (demuxer == "mov" and chapters and _is_chapter_list(stream))
    ]
    tags = _tags(container.metadata)
    if demuxer == "ogg":  # It has no tags but those of its streams.
        tags |= next((part.tags for part in parts if part.kind == "audio"), {})
    start_s = (container.start_time or 0) / av.time_base
    return Contents(demuxer, tuple(parts), tags, chapters, start_s)


def _is_chapter_list(stream: Any) -> bool:
    return stream.type == "data" and stream.name == "bin_data" and stream.discard == Discard.all


def _kind(stream: Any) -> Kind:
    if stream.type == "audio" and not stream.codec_context:  # Such as an iPhone's spatial sound.
        return "undecodable"
    if stream.disposition & Disposition.timed_thumbnails:
        return "slides"
    if stream.type == "video" and stream.disposition & Disposition.attached_pic:
        return "cover"
    if stream.type == "data" and "timecode" in stream.metadata:
        return "timecode"
    # Broadcasts list audio tracks that never send a packet.
    is_empty = stream.type == "audio" and not stream.codec_context.channels
    return "data" if stream.type == "unknown" or is_empty else stream.type


def _codec(stream: Any) -> str:
    context = stream.codec_context
    return context.codec.canonical_name if context else stream.name or "unknown"


def _last_shape(path: Path, demuxer: str) -> tuple[int, int]:
    """The rate and channels at the end of a file of bare frames; zeros if they cannot be told."""
    with path.open("rb") as raw:
        raw.seek(max(path.stat().st_size - TAIL_BYTES, 0))
        tail = io.BytesIO(raw.read())
    shapes = []
    with suppress(av.FFmpegError), av.open(tail, "r", demuxer) as container:
        for packet in container.demux(container.streams.audio[0]):
            with suppress(av.FFmpegError):
                shapes += [(one.sample_rate, one.layout.nb_channels) for one in packet.decode()]
    # A picture in a trailing tag can pass for one frame, but not for several alike.
    return shapes[-1] if len(shapes) > 3 and len(set(shapes[-4:])) == 1 else (0, 0)


def _subtype(codec: Any) -> str:
    name = codec.codec.canonical_name
    if name in SUBTYPES:
        return SUBTYPES[name]
    if name.startswith("pcm_s32"):
        return "PCM_32"
    if not codec.codec.lossless or (name == "dts" and "MA" not in (codec.profile or "")):
        return name.upper()
    subtype = SAMPLE_FORMATS.get(codec.format.packed.name, "PCM_32")
    return subtype.replace("PCM", "ALAC") if name == "alac" else subtype
