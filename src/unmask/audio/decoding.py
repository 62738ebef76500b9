"""Decoding one track through PyAV, so that every sample stands at its time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np

from unmask.audio import ffmpeg, ogg
from unmask.audio.contents import Contents
from unmask.audio.damage import cut_short
from unmask.audio.header import Header
from unmask.audio.timeline import MIN_GAP_S, Timeline, with_gaps, without_restarts
from unmask.core.errors import Tell
from unmask.core.types import Array

BROADCASTS = ("mpegts", "mpeg")
TIMED = ("mov", "matroska", "flv", "asf", "avi", "mxf", "ogg", *BROADCASTS)
MAX_PADDING_SAMPLES = 4096
LENGTH_SLACK_S = 0.25


class Decoding:
    """One pass over a track. It gives float32 blocks shaped (channels, samples)."""

    def __init__(
        self, path: Path, track: int, header: Header, contents: Contents, on_damage: Tell
    ) -> None:
        self._path, self._header, self._contents = path, header, contents
        self._index, self._on_damage = contents.of("audio")[track].index, on_damage
        self._bad_packets, self._ends_badly, self._is_reduced = 0, False, False

    def blocks(self, block_samples: int, timeline: Timeline) -> Iterator[Array]:
        rate_hz, demuxer, samples = self._header.rate_hz, self._contents.demuxer, 0
        with ffmpeg.opened(self._path) as container:
            stream = container.streams[self._index]
            frames = self._frames(container, stream)
            if demuxer in TIMED:
                start_s = None if self._contents.is_plain else self._contents.start_s
                frames = with_gaps(frames, rate_hz, start_s, timeline)
            blocks = self._gathered(frames, block_samples)
            if demuxer == "mov" and stream.duration:
                stated = round(stream.duration * stream.time_base * rate_hz)
                blocks = _without_padding(blocks, stated, timeline)
            for block in blocks:
                samples += block.shape[1]
                yield block
            is_estimate = container.duration_estimation_method == "bitrate"
        if self._bad_packets and not samples:
            raise ffmpeg.unreadable(self._path)
        self._report(samples / rate_hz, 0 if is_estimate else self._header.duration_s)

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        # Real MP3 files hold tags and padding between frames, which players skip.
        may_hold_junk = self._contents.demuxer == "mp3"
        for packet in timed_packets(container, [stream]):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames = []
                self._bad_packets += not may_hold_junk
                self._ends_badly = not may_hold_junk
            else:
                self._ends_badly = packet.is_corrupt and self._contents.demuxer in ("aac", "mov")
            yield from frames
        with suppress(av.FFmpegError):
            yield from stream.decode(None)

    def _gathered(self, frames: Iterable[Any], block_samples: int) -> Iterator[Array]:
        """Join frames into blocks. Where the rate or channels change, convert to the header's."""
        channels = self._header.channels
        for shape, run in groupby(frames, _shape):
            if shape:
                yield from self._converted(run, block_samples)
                continue
            silence = sum(run)
            for start in range(0, silence, block_samples):
                yield np.zeros((channels, min(block_samples, silence - start)), np.float32)

    def _converted(self, frames: Iterator[Any], block_samples: int) -> Iterator[Array]:
        header, first = self._header, next(frames)
        found = first.layout.nb_channels
        is_faster = first.sample_rate > header.rate_hz and header.subtype != "OPUS"
        self._is_reduced |= is_faster or found > header.channels
        layout = first.layout
        if found not in (1, header.channels):
            layout = av.AudioLayout("+".join(header.layout) or f"{header.channels}c")
        # One channel is repeated at its own level; FFmpeg would turn it down.
        order = ffmpeg.layout_of(layout)[1] if found > 1 else [0] * header.channels
        gather = av.AudioResampler("flt", layout, header.rate_hz, block_samples)
        for frame in chain([first], frames, [None]):
            if frame:
                frame.pts = None
            for gathered in gather.resample(frame):
                samples = gathered.to_ndarray().reshape(-1, layout.nb_channels)
                yield np.ascontiguousarray(samples.T[order])

    def _report(self, read_s: float, stated_s: float) -> None:
        path, header = self._path, self._header
        is_short = read_s < stated_s - LENGTH_SLACK_S and self._ends_before(read_s, stated_s)
        is_open = self._contents.demuxer == "ogg" and not ogg.has_end(path)
        if is_short or is_open or self._ends_badly:
            self._on_damage(cut_short(path, read_s))
        if self._bad_packets > self._ends_badly:
            self._on_damage(f"{path} is damaged: {self._bad_packets} of its frames do not play")
        if self._is_reduced:
            self._on_damage(
                f"{path} has a part with a higher rate or more channels, which was reduced to "
                f"{header.rate_hz} Hz and {header.channels} channels like the rest"
            )

    def _ends_before(self, read_s: float, stated_s: float) -> bool:
        """Whether no stream reaches the stated end, since a picture may outlast its sound."""
        if self._contents.demuxer not in TIMED:
            return True
        with ffmpeg.opened(self._path) as container:
            packets = timed_packets(container, list(container.streams))
            ends_s = (
                float((packet.pts + (packet.duration or 0)) * packet.time_base)
                for packet in packets
                if packet.pts is not None
            )
            return all(end_s < stated_s - LENGTH_SLACK_S for end_s in ends_s)


def timed_packets(container: Any, streams: Sequence[Any]) -> Iterator[Any]:
    """The packets of some streams, with time stamps that never start anew."""
    if ffmpeg.demuxer_of(container) not in BROADCASTS:
        return ffmpeg.packets_of(container, streams)
    wanted = {stream.index for stream in streams}
    everything = without_restarts(ffmpeg.packets_of(container, list(container.streams)))
    return (packet for packet in everything if packet.stream_index in wanted)


def has_gaps(path: Path) -> bool:
    """Whether the packets of a file's only track fall short of the time that they span."""
    with ffmpeg.opened(path) as container:
        stream, start, end, played = container.streams.audio[0], None, 0, 0
        for packet in ffmpeg.packets_of(container, [stream]):
            if packet.pts is not None:
                start = packet.pts if start is None else start
                end, played = packet.pts + packet.duration, played + packet.duration
        return (end - (start or 0) - played) * stream.time_base > MIN_GAP_S


def _shape(frame: Any) -> tuple[int, str, str] | None:
    if isinstance(frame, int):
        return None
    return frame.sample_rate, frame.layout.name, frame.format.name


def _without_padding(blocks: Iterator[Array], stated: int, timeline: Timeline) -> Iterator[Array]:
    """AAC is padded to whole frames, and only the MP4 header says where the sound ends."""
    beyond: list[Array] = []
    for block in blocks:
        inside, outside = np.split(block, [stated + timeline.lead_samples], axis=1)
        stated -= inside.shape[1]
        if inside.size:
            yield inside
        if outside.size:
            beyond.append(outside)
        if sum(part.shape[1] for part in beyond) > MAX_PADDING_SAMPLES:
            # That is no padding: the header is wrong.
            yield from chain(beyond, blocks)
            return
