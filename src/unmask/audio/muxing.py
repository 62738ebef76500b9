"""Writing a container through PyAV: new sound, among the other streams of the file it follows."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import av
import numpy as np

from unmask.audio import encoding, extras, ffmpeg, id3, mp4, vorbis
from unmask.audio.contents import Part
from unmask.audio.decoding import BROADCASTS, TIMED, timed_packets
from unmask.audio.header import Header
from unmask.audio.reading import AudioFile
from unmask.audio.sound import Sound, without_start
from unmask.audio.targets import Container
from unmask.core.files import partial_path
from unmask.core.types import Array

Streams = Literal["all", "first packets", "none"]
"""How much is copied of the video, subtitles and data."""
COPIED = ("video", "subtitle", "data", "attachment")
FIRST_PACKETS = 50
WITHOUT_STAMPS = ("avi", "mxf")
# These tell a player to skip an encoder's delay. MP4 does so only for a track that starts at once.
SKIPPING = ("mp3", "ogg", "matroska", "mov")
SILENCE = 1e-3
CODEC_TAGS = {"mp4": "mov", "mov": "mov", "3gp": "mov", "avi": "avi", "asf": "asf"}
"""The muxers that name a codec by a tag, and the demuxer whose tags they know."""


def write(
    path: Path,
    sounds: Sequence[Sound],
    headers: Sequence[Header],
    container: Container,
    streams: Streams,
) -> None:
    like = sounds[0].like
    frames = (
        id3.read_frames(like.path)
        if like and like.format == "MP3" == container.muxer.upper()
        else []
    )
    options = _options(path, container, headers[0], like)
    if frames:
        options |= {"metadata_header_padding": str(sum(map(len, frames)))}
    try:
        with ExitStack() as stack:
            output = stack.enter_context(
                av.open(f"file:{path}", "w", container.muxer, container_options=options)
            )
            assembly = _Assembly(path, output, container, stack)
            if like and like.contents.demuxer and not frames:
                assembly.follow(like, sounds, headers, streams)
            else:
                assembly.add_sounds(sounds, headers)
            assembly.write()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise ffmpeg.unwritable(like.path if like else path, container.muxer, error) from None
    if like and frames:
        id3.copy_tags(like.path, frames, path)


def holds_all(muxer: str, like: AudioFile) -> bool:
    """Whether a muxer takes every video and audio stream of a file as it is."""
    with ffmpeg.opened(like.path) as source:
        parts = like.contents.of("video", "audio")
        return all(_takes(muxer, source.streams[part.index]) for part in parts)


class _Assembly:
    def __init__(self, path: Path, output: Any, container: Container, stack: ExitStack) -> None:
        self._path, self._output, self._container, self._stack = path, output, container, stack
        self._covers: list[Any] = []
        self._sources: list[Iterator[Any]] = []
        self._shift_s: float | None = None  # From the input's time stamps, if they are kept.

    def add_sounds(self, sounds: Sequence[Sound], headers: Sequence[Header]) -> None:
        for sound, header in zip(sounds, headers, strict=True):
            self._add_sound(sound, header)

    def follow(
        self, like: AudioFile, sounds: Sequence[Sound], headers: Sequence[Header], streams: Streams
    ) -> None:
        """Give the output the streams of `like` in their order, its tags and its chapters."""
        source, demuxer = (
            self._stack.enter_context(ffmpeg.opened(like.path)),
            self._container.demuxer,
        )
        if streams != "none" and self._keeps_stamps(like):
            leaves_broadcast = like.contents.demuxer in BROADCASTS and demuxer not in BROADCASTS
            self._shift_s = -like.contents.start_s if leaves_broadcast else 0
        audio = like.contents.of("audio")
        tracks = {audio[like.track + place].index: place for place in range(len(sounds))}
        covers, copies = ffmpeg.covers(like.path) if like.contents.of("cover") else [], {}
        for part in like.contents.parts:
            original = source.streams[part.index]
            if (place := tracks.get(part.index)) is not None:
                stream = self._add_sound(sounds[place], headers[place])
            elif not self._copies(part, original, streams):
                continue
            elif part.kind == "cover":
                stream = _copy_of(self._output, original)
                self._covers += [_still(content, stream) for one, content in covers if one == part]
            else:
                stream = copies[part.index] = _copy_of(self._output, original)
            extras.copy_description(original, stream, demuxer)
        extras.copy_tags(source, like, self._output, demuxer)
        extras.copy_chapters(source, self._output, demuxer)
        if demuxer in ("matroska", "ogg"):
            extras.attach_covers(covers, self._output, demuxer)
        if copies:
            shift_s = -like.contents.start_s if self._shift_s is None else self._shift_s
            packets = _copied(source, copies, shift_s)
            self._sources.append(islice(packets, None if streams == "all" else FIRST_PACKETS))

    def write(self) -> None:
        self._output.start_encoding()
        for packet in chain(self._covers, heapq.merge(*self._sources, key=_time_s)):
            self._output.mux_one(packet)

    def _keeps_stamps(self, like: AudioFile) -> bool:
        ours, theirs = self._container.demuxer, like.contents.demuxer
        if ours not in TIMED or theirs not in TIMED or ours in WITHOUT_STAMPS:
            return False
        return self._container.holds_video if ours == "ogg" else ours == theirs or not like.is_plain

    def _copies(self, part: Part, original: Any, streams: Streams) -> bool:
        muxer, demuxer = self._container.muxer, self._container.demuxer
        if part.kind == "cover":
            return demuxer in ("mp3", "flac") or (
                muxer == "mp4" and part.codec in ("mjpeg", "png", "bmp")
            )
        # The muxer makes a time code's track from the video's tag. No sound is passed on uncleaned.
        if streams == "none" or demuxer not in TIMED or part.kind not in COPIED:
            return False
        return (part.kind != "video" or self._container.holds_video) and _takes(muxer, original)

    def _add_sound(self, sound: Sound, header: Header) -> Any:
        least, like = 0, sound.like
        if like and not like.lossless and not header.lossless and like.contents.demuxer:
            least = ffmpeg.bit_rate(like.path, like.contents.of("audio")[like.track].index)
        is_alone = not like or like.is_plain
        blocks = sound.prepared(header, self._container.muxer == "flac" or not is_alone)
        if header.codec != "vorbis":
            stream = encoding.add_track(self._output, header, least)
            self._sources.append(self._coded(sound, header, blocks, stream))
            return stream
        scratch = self._stack.enter_context(partial_path(self._path))
        vorbis.encode(scratch, self._placed(sound, blocks, 0), header, least)
        coded = self._stack.enter_context(ffmpeg.opened(scratch))
        stream = _copy_of(self._output, coded.streams[0])
        end = coded.streams[0].duration
        packets = (encoding.ending_at(one, end) for one in _copied(coded, {0: stream}, 0))
        self._sources.append(self._stamped(sound, header, packets, 0))
        return stream

    def _coded(
        self, sound: Sound, header: Header, blocks: Iterator[Array], stream: Any
    ) -> Iterator[Any]:
        delay = stream.codec_context.initial_padding
        packets = encoding.packets(stream, self._placed(sound, blocks, delay), header)
        yield from self._stamped(sound, header, packets, delay)

    def _placed(self, sound: Sound, blocks: Iterator[Array], delay: int) -> Iterator[Array]:
        """The samples to code. Sets `first_sample` to where they start, less any delay heard."""
        if (first := next(blocks, None)) is None:
            return
        blocks = chain([first], blocks)
        if sound.like and self._shift_s is not None:  # Only now is its start known.
            sound.first_sample = sound.like.timeline.lead_samples
            blocks = without_start(blocks, sound.first_sample)
        if self._plays_delay(sound):
            # The delay takes the place of the first samples, as a rule an earlier encoder's delay.
            # If those hold sound and time stamps allow it, the track starts earlier instead.
            head = np.hstack(list(islice(blocks, 2)))
            blocks = chain([head], blocks)
            if head.shape[1] > delay and (self._shift_s is None or _starts_silent(head, delay)):
                blocks = without_start(blocks, delay)
            else:
                sound.first_sample -= delay
        yield from blocks

    def _plays_delay(self, sound: Sound) -> bool:
        if self._container.demuxer == "mov" and sound.like and self._shift_s is not None:
            timeline = sound.like.timeline
            start_s = timeline.offset_s(0) + timeline.lead_samples / sound.like.rate_hz
            return start_s + self._shift_s > 0
        return self._container.demuxer not in SKIPPING

    def _stamped(
        self, sound: Sound, header: Header, packets: Iterable[Any], delay: int
    ) -> Iterator[Any]:
        """Give packets that count from 0 the time stamps that their samples had in the input."""
        offset_s: Callable[[int], float] = lambda _: 0  # noqa: E731
        if sound.like and self._shift_s is not None:
            offset_s = sound.like.timeline.offset_s
        start, last = None, None
        for packet in packets:
            if start is None:
                start = sound.first_sample + (delay if self._plays_delay(sound) else 0)
                if self._container.demuxer == "mov":  # It plays nothing from before its start.
                    lead_s = offset_s(sound.first_sample) + (self._shift_s or 0)
                    sound.first_sample = max(sound.first_sample, -round(lead_s * header.rate_hz))
            if packet.pts is not None:
                packet.rescale_ts(av.AVRational(1, header.rate_hz))
                sample = start + packet.pts
                stamp = sample + round((offset_s(sample) + (self._shift_s or 0)) * header.rate_hz)
                if last is not None:  # Far enough on to differ in milliseconds too.
                    stamp = max(stamp, last + min(packet.duration or 1, header.rate_hz // 900))
                packet.pts = packet.dts = last = stamp
            yield packet


def _options(
    path: Path, container: Container, header: Header, like: AudioFile | None
) -> dict[str, str]:
    options = {"fflags": "+bitexact"}  # No random numbers, so the same job gives the same bytes.
    if container.demuxer == "mov":
        # With the default time scale, a track's start and length are rounded to milliseconds.
        options["movie_timescale"] = str(header.rate_hz)
        options["strict"] = "unofficial"  # Or it leaves out the boxes of Dolby Vision and 360°.
        if path.suffix.lower() in (".m4a", ".m4b"):  # PyAV gives the "ipod" muxer no cover.
            options["brand"] = f"{path.suffix[1:].upper()} "
        if like and like.format == "M4A" and (flags := mp4.muxer_flags(like.path)):
            options["movflags"] = flags
    elif container.muxer == "mpegts":
        options["mpegts_copyts"] = "1"
        if like and like.contents.demuxer == "mpegts":
            # A camcorder's packets have a stamp before the "G", and only they can hold PCM.
            with like.path.open("rb") as raw:
                options["mpegts_m2ts_mode"] = str(int(raw.read(197)[4::192] == b"GG"))
    return options


def _takes(muxer: str, original: Any) -> bool:
    if original.type in ("data", "unknown") and not original.name:
        return False

    def add(trial: Any) -> None:
        _copy_of(trial, original)
        if original.type == "attachment":  # No file holds attachments alone.
            trial.add_stream("flac", 48000)

    return encoding.accepts(muxer, add)


def _copy_of(output: Any, original: Any) -> Any:
    stream = output.add_stream_from_template(original, opaque=True)
    if original.type != "video" or not original.codec_context:
        return stream
    if original.sample_aspect_ratio:  # The container's overrules the one in the packets.
        stream.codec_context.sample_aspect_ratio = original.sample_aspect_ratio
    if ffmpeg.demuxer_of(original.container) == CODEC_TAGS.get(output.format.name):
        # Apple's players refuse HEVC under FFmpeg's default tag.
        stream.codec_context.codec_tag = original.codec_context.codec_tag
    return stream


def _copied(source: Any, copies: dict[int, Any], shift_s: float) -> Iterator[Any]:
    last: dict[int, int] = {}
    for packet in timed_packets(source, [source.streams[index] for index in copies]):
        index, shift = packet.stream_index, round(shift_s / packet.time_base) if shift_s else 0
        if packet.pts is not None:
            packet.pts += shift
        if packet.dts is not None:
            # Players put up with stamps that step back, but muxers do not.
            packet.dts = last[index] = max(packet.dts + shift, last.get(index, -(2**62)) + 1)
            packet.pts = None if packet.pts is None else max(packet.pts, packet.dts)
        packet.stream = copies[index]
        yield packet


def _still(picture: bytes, stream: Any) -> Any:
    packet: Any = av.Packet(picture)
    packet.stream, packet.is_keyframe, packet.time_base = stream, True, av.AVRational(1, 90_000)
    packet.pts = packet.dts = 0
    return packet


def _time_s(packet: Any) -> float:
    return -np.inf if packet.dts is None else packet.dts * float(packet.time_base)


def _starts_silent(head: Array, samples: int) -> bool:
    if not samples:
        return True
    before, after = (np.abs(head[:, at : at + samples]).mean() for at in (0, samples))
    return bool(before < max(SILENCE, after / 10))
