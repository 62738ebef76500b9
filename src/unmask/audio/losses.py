"""Naming what an output lacks of its input, by looking at both files."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unmask.audio import chunks, flac_blocks, id3
from unmask.audio.contents import Part
from unmask.audio.layouts import surround_variants
from unmask.audio.reading import AudioFile
from unmask.audio.sound import Sound
from unmask.audio.targets import Target
from unmask.audio.writing import encode

NOUNS = {"video": "the video", "subtitle": "the subtitles", "cover": "the cover"}
NOUNS |= {"data": "a data stream", "attachment": "the attachment"}
NOUNS |= {
    "slides": "the chapters' pictures",
    "undecodable": "an audio track that cannot be decoded",
}
# Other formats get the content of these chunks as tags, chapters or a cover.
CONVERTED_CHUNKS = ("LIST", "id3", "ID3", "bext", "cue", "NAME", "AUTH", "(c)", "ANNO")
UNINFORMATIVE = {("language", "und"), ("time_reference", "0")}
TIME_STAMP = "time_reference"


def dropped(tracks: Sequence[AudioFile], path: Path) -> list[str]:
    """What the file at `path` lacks of the one whose audio tracks are given, in plain words."""
    source, output = tracks[0], AudioFile(path)
    family = chunks.FAMILIES.get(source.format, source.format)
    if family == chunks.FAMILIES.get(output.format, output.format) and family in ("WAV", "AIFF"):
        names = chunks.chunk_names(source.path, source.format)
        lost = Counter(names) - Counter(chunks.chunk_names(path, output.format))
        return [f"the {name} chunk" for name in lost]
    if family == output.format == "FLAC" and _blocks(source) == _blocks(output):
        return list(_tags(source.tags, output.tags))
    return [
        *_streams(tracks, output),
        *_tags(source.tags, output.tags | _first_track(output)),
        *_left_behind(source, output),
    ]


def would_drop(tracks: Sequence[AudioFile], target: Target, suffix: str) -> list[str]:
    """As `dropped`, from a trial with a second of silence in the system's temporary folder."""
    sounds = [
        Sound([np.zeros((track.channels, track.rate_hz), np.float32)], "the trial", track)
        for track in tracks[: len(target.headers)]
    ]
    with tempfile.TemporaryDirectory() as folder:
        encode(Path(folder, f"trial{suffix}"), sounds, target, "first packets")
        return dropped(tracks, Path(folder, f"trial{suffix}"))


def _blocks(file: AudioFile) -> list[bytes]:
    return flac_blocks.read_blocks(file.path, 2**31)


def _first_track(file: AudioFile) -> dict[str, str]:
    return file.contents.of("audio")[0].tags if file.header.codec else {}


def _streams(tracks: Sequence[AudioFile], output: AudioFile) -> Iterator[str]:
    ours = tracks[0].contents
    if tracks[0].is_plain and not (ours.of("cover", "slides") or ours.chapters or tracks[0].layout):
        return
    theirs = output.contents
    left = list(theirs.parts)
    for part in ours.parts:
        same = (one for one in left if one.kind == part.kind)
        copy = next((one for one in same if one.kind == "audio" or one.codec == part.codec), None)
        if copy:
            left.remove(copy)
        if part.kind == "audio":
            yield from _track(tracks[ours.of("audio").index(part)], part, copy, output)
        elif part.kind == "timecode":
            if "timecode" not in theirs.tags and not any(
                "timecode" in one.tags for one in theirs.parts
            ):
                yield f"the time code ({part.tags['timecode']})"
        elif not copy:
            details = part.tags.get("filename") or part.codec, part.tags.get("language", "und")
            yield f"{NOUNS[part.kind]} ({', '.join(one for one in details if one != 'und')})"
        elif part.kind != "cover":
            yield from _tags(part.tags, copy.tags | theirs.tags, f" of {NOUNS[part.kind]}")
    if lost := max(ours.chapters - theirs.chapters, 0):
        yield f"{lost} chapter{'s' * (lost > 1)}"


def _track(track: AudioFile, part: Part, copy: Part | None, output: AudioFile) -> Iterator[str]:
    name = f"audio track {track.track + 1}"
    if not copy:
        yield name
        return
    layout = AudioFile(output.path, track.track).layout
    if track.layout and layout not in surround_variants(track.layout):
        yield f"the channel layout of {name} ({'+'.join(track.layout)})"
    if not track.is_plain and not output.is_plain:
        yield from _tags(part.tags, copy.tags | output.tags, f" of {name}")
        if track.format == output.format and part.codec != copy.codec:
            yield f"the coding of {name} ({part.codec}, now {copy.codec})"


def _tags(ours: dict[str, str], theirs: dict[str, str], owner: str = "") -> Iterator[str]:
    """A tag counts as kept under another name too."""
    lost = [
        name
        for name, text in ours.items()
        if name not in (*theirs, "software")
        and text not in theirs.values()
        and (name, text) not in UNINFORMATIVE
    ]
    if TIME_STAMP in lost:
        lost.remove(TIME_STAMP)
        yield f"the broadcast time stamp ({TIME_STAMP})"
    if lost:
        yield f"the tag{'s' * (len(lost) > 1)} {', '.join(lost)}{owner}"


def _left_behind(source: AudioFile, output: AudioFile) -> list[str]:
    """What only the input's own format has a place for."""
    if source.format == "MP3" and output.format != "MP3":
        return id3.only_in_mp3(source.path)
    if source.format == "FLAC" and output.format != "FLAC":
        kinds = {block[0] for block in _blocks(source)}
        names = {
            flac_blocks.CUE_SHEET: "the cue sheet",
            flac_blocks.APPLICATION: "a program's data",
        }
        return [name for kind, name in names.items() if kind in kinds]
    found = dict.fromkeys(chunks.chunk_names(source.path, source.format))
    return [f"the {name} chunk" for name in found if name not in CONVERTED_CHUNKS]
