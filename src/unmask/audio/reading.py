"""Finding and reading audio files, whole or block by block. Content decides the format."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from unmask.audio import libsndfile, sphere
from unmask.audio.arrays import MAX_CHANNELS, as_audio, check_rate
from unmask.audio.chunks import FAMILIES, chunk_names
from unmask.audio.contents import Contents, Part
from unmask.audio.flac_blocks import read_comments
from unmask.audio.header import Header
from unmask.audio.resampling import Resampler
from unmask.audio.timeline import Timeline
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.files import PathLike
from unmask.core.types import Array
from unmask.stages import join

MAX_DURATION_S = 24 * 3600
BLOCK_SAMPLES = 65_536
AUDIO_SUFFIXES = frozenset(
    {".aac", ".aif", ".aifc", ".aiff", ".amr", ".au", ".bwf", ".caf", ".flac", ".m4a", ".m4b"}
    | {".mka", ".mp2", ".mp3", ".nist", ".oga", ".ogg", ".opus", ".rf64", ".sph", ".w64", ".wav"}
    | {".wave", ".webm", ".wma", ".wv"}
)
MEDIA_SUFFIXES = (
    AUDIO_SUFFIXES
    | {".3ga", ".ac3", ".ape", ".dts", ".eac3", ".m4r", ".spx", ".tta", ".weba"}
    | {".3g2", ".3gp", ".asf", ".avi", ".f4v", ".flv", ".m2t", ".m2ts", ".m4v", ".mkv", ".mov"}
    | {".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts", ".vob", ".wmv"}
)
# Vorbis comments that hold chapters, a cover or a layout.
NO_TAG = re.compile(r"chapter\d|metadata_block_picture|waveformatextensible", re.I)


class AudioFile:
    """One audio track of a file on disk. Making one checks the header, and holds nothing open.

    Args:
        path: An audio or video file.
        track: Which of its audio tracks, counted from 0.
        on_damage: Is given a message if the file proves to be cut short or damaged while it is
            read. The default issues an `UnmaskWarning`; `unmask.audio.damage.refuse` raises.

    Attributes:
        rate_hz, channels: The shape of its sound.
        duration_s: From the header, so for a compressed file it may be an estimate.
        format, subtype: soundfile's names, such as "WAV" and "PCM_24".
        layout: Each channel's loudspeaker, such as "FC", if a file of over two channels tells.
        tracks: How many audio tracks the file has.

    Example:
        >>> from unmask.audio.writing import write
        >>> _ = write("quiet.flac", np.zeros((2, 8000)), 16000)
        >>> file = AudioFile("quiet.flac")
        >>> file.channels, file.duration_s, file.subtype
        (2, 0.5, 'PCM_24')
        >>> [block.shape for block in file.blocks()]
        [(2, 8000)]
    """

    def __init__(self, path: PathLike, track: int = 0, on_damage: Tell = warn) -> None:
        self.path, self.track, self.on_damage = Path(path), track, on_damage
        header, self._contents = _probe(self.path, track)
        self.rate_hz = header.rate_hz
        self.channels = header.channels
        self.duration_s = header.duration_s
        self.format = header.format
        self.subtype = header.subtype
        self.lossless = header.lossless
        self.tracks = len(self._contents.of("audio")) if self._contents else 1
        self.is_plain = not self._contents or self._contents.is_plain
        self.timeline = Timeline()
        self._told: set[str] = set()
        self._check_limits()
        self._order = list(range(self.channels))
        if not self._contents and self.channels > 2:
            from unmask.audio import ffmpeg

            with suppress(UnmaskError):
                layout, self._order = ffmpeg.channel_order(self.path)
                header = replace(header, layout=layout)
        self.header, self.layout = header, header.layout

    @cached_property
    def contents(self) -> Contents:
        """The streams and chapters of the whole file."""
        bare = Contents("", (Part(0, "audio", "", {}),))
        if self._contents or (self.format in FAMILIES and not chunk_names(self.path, self.format)):
            return self._contents or bare
        from unmask.audio import ffmpeg

        with suppress(UnmaskError):
            return ffmpeg.probe(self.path)[1]
        return bare

    @cached_property
    def tags(self) -> dict[str, str]:
        """Text tags by lower-case name. The texts of a repeated tag are joined by semicolons."""
        if self.format == "NIST":
            return sphere.read_tags(self.path)
        if self.format == "FLAC" and (comments := read_comments(self.path)):
            texts: dict[str, list[str]] = {}
            for name, text in comments:
                if not NO_TAG.match(name):
                    texts.setdefault(name.lower(), []).append(text)
            return {name: ";".join(each) for name, each in texts.items()}
        return self.header.tags | ({} if self.format == "FLAC" else self.contents.tags)

    def blocks(self) -> Iterator[Array]:
        """Decode from the start, as float32 blocks shaped (channels, samples).

        Silence stands for a gap, and for the time before a track that starts after its file does.
        """
        samples = 0
        for block in self._decode():
            samples += block.shape[-1]
            self._check_duration(samples / self.rate_hz)
            yield as_audio(block, str(self.path))

    def _decode(self) -> Iterator[Array]:
        if self._contents or self.format == "OGG":
            from unmask.audio.decoding import Decoding, has_gaps

            if self._contents or has_gaps(self.path):
                track = Decoding(self.path, self.track, self.header, self.contents, self._tell)
                return track.blocks(BLOCK_SAMPLES, self.timeline)
        blocks = libsndfile.decode(self.path, BLOCK_SAMPLES, self._tell)
        return (block[self._order] for block in blocks) if self.layout else blocks

    def _tell(self, message: str) -> None:
        """Once, however often the file is read."""
        if message not in self._told:
            self.on_damage(message)
            self._told.add(message)

    def _check_limits(self) -> None:
        try:
            check_rate(self.rate_hz)
        except UnmaskError as error:
            raise UnmaskError(f"{self.path}: {error}; resample the file") from None
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise UnmaskError(
                f"{self.path} has {self.channels} channels, but the limit is {MAX_CHANNELS}; "
                "split its channels into several files"
            )
        self._check_duration(self.duration_s)

    def _check_duration(self, duration_s: float) -> None:
        if duration_s > MAX_DURATION_S:
            raise UnmaskError(
                f"{self.path} claims to last {duration_s / 3600:.1f} hours, but the limit is "
                f"{MAX_DURATION_S // 3600}; split the file or, if that is wrong, save it again"
            )


def read(path: PathLike, on_damage: Tell = warn) -> tuple[Array, int]:
    """Read the whole of a file's first audio track.

    Args:
        path: An audio or video file.
        on_damage: As for `AudioFile`.

    Returns:
        float32 samples shaped (channels, samples), where full scale is 1, and their rate in Hz.

    Example:
        >>> from unmask.audio.writing import write
        >>> _ = write("ramp.wav", [0.0, 0.25, 0.5], 8000)
        >>> read("ramp.wav")
        (array([[0.  , 0.25, 0.5 ]], dtype=float32), 8000)
    """
    file = AudioFile(path, on_damage=on_damage)
    return join(np.empty((file.channels, 0), np.float32), *file.blocks()), file.rate_hz


def read_mono(path: PathLike, rate_hz: int, on_damage: Tell = warn) -> Array:
    """Read the mean of a file's channels at `rate_hz`: float32 shaped (samples,).

    Example:
        >>> from unmask.audio.writing import write
        >>> _ = write("second.wav", np.zeros((2, 48000)), 48000)
        >>> read_mono("second.wav", 16000).shape
        (16000,)
    """
    file = AudioFile(path, on_damage=on_damage)
    resampler = Resampler(file.rate_hz, check_rate(rate_hz), 1)
    blocks = [
        resampler.process(block if file.channels == 1 else block.mean(axis=0, keepdims=True))
        for block in file.blocks()
    ]
    return join(*blocks, resampler.flush())[0]


def find_audio(path: PathLike, suffixes: frozenset[str] = AUDIO_SUFFIXES) -> list[Path]:
    """List a file, or the audio files at any depth in a folder, sorted, without hidden ones.

    Videos are left out with a warning, since in a corpus they usually repeat its audio files.
    """
    root = Path(path)
    if not root.exists():
        raise UnmaskError(f"{root} does not exist; check the path")
    if not root.is_dir():
        return [root]
    visible = sorted(one for one in scan(root, None) if one.name[0] != ".")
    found = [one for one in visible if one.suffix.lower() in suffixes]
    left_out = MEDIA_SUFFIXES - suffixes
    if others := [one for one in visible if one.suffix.lower() in left_out]:
        warn(
            f"passed over {len(others)} video or other media file(s) in {root.absolute()}, such "
            f"as {others[0].name}; to use them, name them, or list them in a text file"
        )
    if not found:
        raise UnmaskError(
            f"{root} holds no audio files; name a folder with WAV, FLAC, Ogg, MP3 or M4A files"
        )
    return found


def scan(
    folder: Path, on_error: Callable[[OSError], None] | None, ancestors: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Every file at any depth, outside hidden folders.

    Follows links, since corpora are often put together from them, but never in a circle.
    """
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            listed = list(entries)
    except OSError as error:
        if on_error is None:
            raise
        on_error(error)
        return
    for entry in listed:
        path = folder / entry.name
        if not os.path.isdir(entry):  # noqa: PTH112 (it never raises, even on a loop of links)
            yield path
        elif not entry.name.startswith("."):
            yield from scan(path, on_error, (*ancestors, real))


def _probe(path: Path, track: int) -> tuple[Header, Contents | None]:
    """The contents come only with a file that FFmpeg must decode."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UnmaskError(f"{path} {problem}; name an audio file")
    if not track and (header := libsndfile.probe(path)):
        return header, None
    from unmask.audio import ffmpeg

    return ffmpeg.probe(path, track)
