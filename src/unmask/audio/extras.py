"""Giving a new container the tags, chapters and covers of another file."""

import base64
from collections.abc import Sequence
from typing import Any

from unmask.audio import ffmpeg
from unmask.audio.contents import Part
from unmask.audio.flac_blocks import pack_picture
from unmask.audio.reading import AudioFile

WITH_COMMENTS = ("ogg", "flac")
PICTURE_TYPES = {"mjpeg": "jpeg"}
NATIVE_NAMES = {ours: theirs for theirs, ours in ffmpeg.TAG_NAMES.items()}


def copy_tags(source: Any, like: AudioFile, output: Any, demuxer: str) -> None:
    if like.contents.demuxer == demuxer:  # So the names keep their letter case.
        output.metadata.update(ffmpeg.legible(source.metadata))
        return
    for tag, text in like.tags.items():
        name = tag.upper() if demuxer in WITH_COMMENTS else NATIVE_NAMES.get(tag, tag)
        output.metadata[name] = text


def copy_description(original: Any, stream: Any, demuxer: str) -> None:
    """A stream's language, title and role, and its number in a broadcast."""
    origin = ffmpeg.demuxer_of(original.container)
    if origin == "ogg" and demuxer != "ogg":  # There these are the file's tags.
        return
    stream.metadata.update(ffmpeg.legible(original.metadata))
    stream.disposition = original.disposition
    if origin == demuxer == "mov":
        stream.metadata.update(ffmpeg.legible(original.metadata, only="handler_name"))
    if origin == demuxer == "mpegts":
        stream.id = original.id


def copy_chapters(source: Any, output: Any, demuxer: str) -> None:
    chapters = [
        chapter | {"metadata": ffmpeg.legible(chapter.get("metadata", {}))}
        for chapter in source.chapters()
    ]
    if demuxer not in WITH_COMMENTS:
        output.set_chapters(chapters)
        return
    for number, chapter in enumerate(chapters):
        minutes, ms = divmod(round(1000 * float(chapter["start"] * chapter["time_base"])), 60_000)
        name = f"CHAPTER{number:03}"
        output.metadata[name] = f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"
        for tag, text in chapter["metadata"].items():
            output.metadata[name + ("NAME" if tag.lower() == "title" else tag.upper())] = text


def attach_covers(covers: Sequence[tuple[Part, bytes]], output: Any, demuxer: str) -> None:
    """Matroska holds covers as attachments, and Ogg holds one as a comment."""
    for number, (part, picture) in enumerate(covers):
        kind = PICTURE_TYPES.get(part.codec, part.codec)
        if demuxer == "matroska":
            name = f"cover{number or ''}.{kind.replace('jpeg', 'jpg')}"
            output.add_attachment(part.tags.get("filename", name), f"image/{kind}", picture)
        elif not number:
            is_back = "back" in part.tags.get("comment", "")
            packed = pack_picture(picture, f"image/{kind}", part.tags.get("title", ""), is_back)
            output.metadata["METADATA_BLOCK_PICTURE"] = base64.b64encode(packed).decode()
