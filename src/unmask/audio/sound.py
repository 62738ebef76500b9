"""One track on its way into a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from unmask.audio.arrays import as_audio
from unmask.audio.header import FLOATS, Header
from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.core.errors import UnmaskError
from unmask.core.types import Array


@dataclass
class Sound:
    """Blocks shaped (channels, samples), which errors call `name`, and the track they follow.

    Writing counts `clipped_samples`. It also sets `first_sample`, the index among these samples of
    the first that the file decodes to, where time stamps stand for a silent start.
    """

    blocks: Iterable[Array]
    name: str
    like: AudioFile | None = None
    clipped_samples: int = 0
    first_sample: int = 0

    def prepared(self, header: Header, may_be_empty: bool) -> Iterator[Array]:
        """Checked, within full scale, and cut up, since long blocks overflow Vorbis's stack."""
        is_empty = True
        for whole in self.blocks:
            audio = np.atleast_2d(as_audio(whole, self.name))
            if len(audio) != header.channels:
                raise UnmaskError(
                    f"{self.name} has a block of {len(audio)} channels, not {header.channels}"
                )
            for start in range(0, audio.shape[-1], BLOCK_SAMPLES):
                block, is_empty = audio[:, start : start + BLOCK_SAMPLES], False
                if header.subtype not in FLOATS and (over := np.count_nonzero(np.abs(block) > 1)):
                    self.clipped_samples += int(over)
                    block = block.clip(-1, 1)
                yield block
        if is_empty and not may_be_empty:
            raise UnmaskError(f"{self.name} is empty; only WAV or FLAC can hold that")


def without_start(blocks: Iterable[Array], samples: int) -> Iterator[Array]:
    for block in blocks:
        if samples < block.shape[1]:
            yield block[:, max(samples, 0) :]
        samples -= block.shape[1]
