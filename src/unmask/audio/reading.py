"""Finding and reading audio files, whole or block by block. Content decides the format."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from unmask.audio import libsndfile
from unmask.audio.arrays import MAX_CHANNELS, as_audio, check_rate
from unmask.audio.chunks import read_chunks
from unmask.audio.flac_comments import read_comments
from unmask.audio.header import Header
from unmask.audio.resampling import Resampler
from unmask.core.errors import UnmaskError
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


class AudioFile:
    """A recording on disk. Making one reads and checks the header, and holds nothing open.

    `format` and `subtype` use soundfile's names, such as "WAV" and "PCM_24". `duration_s` comes
    from the header, so for a compressed file it may be an estimate.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        header, self._decode = _probe(self.path)
        self.rate_hz = header.rate_hz
        self.channels = header.channels
        self.duration_s = header.duration_s
        self.format = header.format
        self.subtype = header.subtype
        self.lossless = header.lossless
        self._tags = header.tags
        self._check_limits()

    @cached_property
    def tags(self) -> dict[str, str]:
        """Text tags by lower-case name. The texts of a repeated tag are joined by semicolons."""
        if self.format == "FLAC":
            texts: dict[str, list[str]] = {}
            for name, text in read_comments(self.path):
                texts.setdefault(name.lower(), []).append(text)
            return {name: ";".join(each) for name, each in texts.items()} or self._tags
        chunks = read_chunks(self.path, self.format)
        has_id3 = any(chunk[:3].lower() == b"id3" for chunk in chunks)
        is_not_utf8 = "\N{REPLACEMENT CHARACTER}" in "".join(self._tags.values())
        if self.format == "OGG" or has_id3 or is_not_utf8:
            from unmask.audio import ffmpeg

            with suppress(UnmaskError):
                return self._tags | ffmpeg.probe(self.path).tags
        return self._tags

    def blocks(self) -> Iterator[Array]:
        """Decode from the start, as float32 blocks shaped (channels, samples)."""
        samples = 0
        for block in self._decode(self.path, BLOCK_SAMPLES):
            samples += block.shape[-1]
            self._check_duration(samples / self.rate_hz)
            yield as_audio(block, str(self.path))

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


def read(path: PathLike) -> tuple[Array, int]:
    """Read a whole file: float32 shaped (channels, samples), and its rate in Hz."""
    file = AudioFile(path)
    return join(np.empty((file.channels, 0), np.float32), *file.blocks()), file.rate_hz


def read_mono(path: PathLike, rate_hz: int) -> Array:
    """Read the mean of a file's channels at `rate_hz`: float32 shaped (samples,)."""
    file = AudioFile(path)
    resampler = Resampler(file.rate_hz, check_rate(rate_hz), 1)
    blocks = [
        resampler.process(block if file.channels == 1 else block.mean(axis=0, keepdims=True))
        for block in file.blocks()
    ]
    return join(*blocks, resampler.flush())[0]


def find_audio(path: PathLike, on_error: Callable[[OSError], None] | None = None) -> list[Path]:
    """List a file, or the audio files at any depth in a folder, sorted, without hidden ones.

    A folder that cannot be listed is an error, unless `on_error` is there to be told.
    """
    root = Path(path)
    if not root.exists():
        raise UnmaskError(f"{root} does not exist; check the path")
    if not root.is_dir():
        return [root]
    found = sorted(_scan(root, (), on_error))
    if not found:
        raise UnmaskError(
            f"{root} holds no audio files; name a folder with WAV, FLAC, Ogg, MP3 or M4A files"
        )
    return found


def _scan(
    folder: Path, ancestors: tuple[Path, ...], on_error: Callable[[OSError], None] | None
) -> Iterator[Path]:
    """Follow links, since corpora are often put together from them, but never in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        if on_error is None:
            raise
        on_error(error)
        return
    for entry in visible:
        path = folder / entry.name
        if os.path.isdir(entry):  # noqa: PTH112 (it never raises, even on a loop of links)
            yield from _scan(path, (*ancestors, real), on_error)
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            yield path


def _probe(path: Path) -> tuple[Header, Callable[[Path, int], Iterator[Array]]]:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UnmaskError(f"{path} {problem}; name an audio file")
    if header := libsndfile.probe(path):
        return header, libsndfile.decode
    from unmask.audio import ffmpeg

    return ffmpeg.probe(path), ffmpeg.decode
