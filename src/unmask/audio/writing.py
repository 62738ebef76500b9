"""Writing audio files, whole or block by block, atomically. The suffix picks the format."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.reading import AudioFile
from unmask.files import PathLike, atomic_path
from unmask.stages import Array


def write(path: PathLike, x: Array, rate_hz: int, like: AudioFile | None = None) -> int:
    audio = np.atleast_2d(as_audio(x))
    return write_blocks(path, [audio], rate_hz, len(audio), like)


def write_blocks(
    path: PathLike,
    blocks: Iterable[Array],
    rate_hz: int,
    channels: int,
    like: AudioFile | None = None,
) -> int:
    subtype = {".wav": "FLOAT", ".flac": "PCM_24"}.get(Path(path).suffix.lower())
    clipped = 0
    with (
        atomic_path(path) as partial,
        soundfile.SoundFile(partial, "w", check_rate(rate_hz), channels, subtype) as file,
    ):
        for block in blocks:
            if subtype != "FLOAT":
                clipped += int(np.count_nonzero(np.abs(block) > 1))
            file.write(block.T)
    return clipped
