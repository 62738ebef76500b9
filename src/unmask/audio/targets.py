"""Which format, and which coding for each track, a file's name and its input ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import soundfile

from unmask.audio.arrays import MAX_CHANNELS, check_rate
from unmask.audio.header import BITS, Header
from unmask.audio.reading import AudioFile
from unmask.core.errors import UnmaskError

FORMATS = {
    **dict.fromkeys((".wav", ".wave", ".bwf"), ("WAV", "FLOAT")),
    ".flac": ("FLAC", "PCM_24"),
    **dict.fromkeys((".aiff", ".aif", ".aifc"), ("AIFF", "PCM_24")),
    ".rf64": ("RF64", "FLOAT"),
    ".w64": ("W64", "FLOAT"),
    ".caf": ("CAF", "FLOAT"),
    ".au": ("AU", "PCM_24"),
    **dict.fromkeys((".sph", ".nist"), ("NIST", "PCM_16")),
}
"""What libsndfile writes: each suffix's format, and its subtype if there is no input to follow."""


class Container(NamedTuple):
    """FFmpeg's names. `codecs` are tried in turn on a track that cannot keep its own."""

    muxer: str
    demuxer: str
    codecs: tuple[str, ...]
    holds_video: bool = True


CONTAINERS = {
    ".mp3": Container("mp3", "mp3", ("mp3",), False),
    **dict.fromkeys((".m4a", ".m4b"), Container("mp4", "mov", ("aac",), False)),
    **dict.fromkeys((".ogg", ".oga"), Container("ogg", "ogg", ("vorbis",), False)),
    ".opus": Container("ogg", "ogg", ("opus",), False),
    ".ogv": Container("ogg", "ogg", ("vorbis",)),
    **dict.fromkeys((".mp4", ".m4v"), Container("mp4", "mov", ("aac", "alac"))),
    ".mov": Container("mov", "mov", ("aac", "pcm")),
    ".3gp": Container("3gp", "mov", ("aac",)),
    ".mkv": Container("matroska", "matroska", ("flac",)),
    ".mka": Container("matroska", "matroska", ("flac",), False),
    ".webm": Container("webm", "matroska", ("opus", "vorbis")),
    **dict.fromkeys((".ts", ".mts", ".m2ts"), Container("mpegts", "mpegts", ("aac",))),
    **dict.fromkeys((".mpg", ".mpeg", ".vob"), Container("vob", "mpeg", ("mp2", "ac3"))),
    ".avi": Container("avi", "avi", ("pcm",)),
    ".flv": Container("flv", "flv", ("aac",)),
    ".wmv": Container("asf", "asf", ("mp3", "pcm")),
    ".mxf": Container("mxf", "mxf", ("pcm",)),
}
"""What FFmpeg writes."""
# For a file that holds more than its name promises, as a browser's WebM with H.264 does.
LENIENT = {"mov": ".mov", "matroska": ".mkv", "ogg": ".ogv", "mpegts": ".ts", "mpeg": ".mpg"}
LENIENT |= {"avi": ".avi", "flv": ".flv", "asf": ".wmv", "mxf": ".mxf"}


@dataclass(frozen=True)
class Target:
    """A header for each track that the file holds. Without a container, libsndfile writes it."""

    headers: tuple[Header, ...]
    container: Container | None = None


def choose_target(path: Path, tracks: Sequence[Header], like: AudioFile | None) -> Target:
    """The format that the suffix of `path` asks for, as close to the tracks' own as it allows."""
    suffix = path.suffix.lower()
    for track in tracks:
        check_rate(track.rate_hz)
        if not 1 <= track.channels <= MAX_CHANNELS:
            raise UnmaskError(f"{path} can hold 1 to {MAX_CHANNELS} channels, not {track.channels}")
    if suffix in FORMATS:
        format, subtype = FORMATS[suffix]
        if format == "WAV" and tracks[0].format in ("WAVEX", "RF64"):
            format = tracks[0].format
        elif format == "WAV" and tracks[0].layout:
            format = "WAVEX"
        if tracks[0].lossless:
            subtype = _nearest_subtype(format, tracks[0].subtype)
        return _lossless(replace(tracks[0], format=format, subtype=subtype, tags={}), like)
    if suffix not in CONTAINERS:
        raise UnmaskError(
            f"cannot tell which format to write from the name {path}; end it in .wav, .flac, "
            ".aiff, .ogg, .opus, .mp3 or .m4a, or for video in .mp4, .mov, .mkv or .webm"
        )
    return _in_container(path, CONTAINERS[suffix], tracks, like)


def folder_suffix(file: AudioFile) -> str:
    """In a folder, plain sound that is lossy or cannot be written as it is becomes lossless."""
    if _keeps_format(file):
        return file.path.suffix
    return ".wav" if file.lossless and BITS.get(file.subtype, 32) > 24 else ".flac"


def folder_target(path: Path, tracks: Sequence[AudioFile]) -> Target:
    """A file keeps its format even under a misleading name, as TIMIT's `.WAV` has."""
    file, headers = tracks[0], [track.header for track in tracks]
    if not _keeps_format(file):
        return choose_target(path, headers, file)
    if file.is_plain and file.format != "M4A":
        return _lossless(replace(file.header, tags={}), file)
    container = CONTAINERS.get(path.suffix.lower())
    if not container or container.demuxer != file.contents.demuxer:
        container = CONTAINERS[LENIENT[file.contents.demuxer]]
    return _in_container(path, container, headers, file)


def _keeps_format(file: AudioFile) -> bool:
    if not file.is_plain:
        return file.contents.demuxer in LENIENT
    if file.format == "M4A":
        return file.subtype.startswith("ALAC")
    writable = file.format in {format for format, _ in FORMATS.values()} | {"WAVEX"}
    return file.lossless and writable and soundfile.check_format(file.format, file.subtype)


def _lossless(header: Header, like: AudioFile | None) -> Target:
    """libsndfile writes it, unless only FFmpeg can store its layout, cover or chapters."""
    muxer = header.format.lower()
    if header.format == "FLAC" and like and like.format != "FLAC":
        if header.layout or like.contents.of("cover") or like.contents.chapters:
            subtype = "PCM_24" if header.subtype == "PCM_24" else "PCM_16"
            coded = replace(header, subtype=subtype, codec="flac")
            return Target((coded,), Container(muxer, muxer, (), False))
    elif header.format in ("CAF", "W64") and header.layout and "ALAC" not in header.subtype:
        return _in_container(Path(), Container(muxer, muxer, ("pcm",), False), [header], None)
    return Target((header,))


def _in_container(
    path: Path, container: Container, tracks: Sequence[Header], like: AudioFile | None
) -> Target:
    from unmask.audio import encoding, muxing

    is_same = bool(like and like.contents.demuxer == container.demuxer)
    if like and is_same and not like.is_plain and like.path.suffix.lower() == path.suffix.lower():
        lenient = CONTAINERS[LENIENT.get(container.demuxer, path.suffix.lower())]
        container = container._replace(holds_video=True)
        if not muxing.holds_all(container.muxer, like):
            container = lenient
    headers = []
    for track in tracks if container.demuxer in LENIENT else tracks[:1]:
        own = track.codec or track.subtype.partition("_")[0].lower()
        keeps = is_same or container.muxer == "matroska" or own == "alac"
        codecs = (own,) if keeps and own != "pcm" and container.codecs != ("opus",) else ()
        headers.append(
            encoding.choose_coding(path, container.muxer, codecs + container.codecs, track)
        )
    return Target(tuple(headers), container)


def _nearest_subtype(format: str, wanted: str) -> str:
    """The subtype itself, or else the smallest in this format that loses none of its bits."""
    deep_enough = [
        subtype
        for subtype, bits in BITS.items()
        if subtype.startswith("PCM") and bits >= BITS.get(wanted, 32)
    ]
    candidates = (wanted, *deep_enough, "PCM_24")
    return next(one for one in candidates if soundfile.check_format(format, one))
