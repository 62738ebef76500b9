"""Changing the sample rate without adding delay."""

import numpy as np
import soxr

from unmask.core.types import Array


def resample(x: Array, from_hz: int, to_hz: int) -> Array:
    """Resample (samples,) or (channels, samples) to float32. Equal rates leave it as it is."""
    x = np.asarray(x, dtype=np.float32)
    if from_hz == to_hz:
        return x
    return np.ascontiguousarray(soxr.resample(x.T, from_hz, to_hz).T)


class Resampler:
    """Resamples blocks shaped (channels, samples). The joined output equals `resample`'s."""

    def __init__(self, from_hz: int, to_hz: int, channels: int) -> None:
        self._channels = channels
        self._stream = None if from_hz == to_hz else soxr.ResampleStream(from_hz, to_hz, channels)

    def process(self, block: Array, /) -> Array:
        return self._run(block, last=False)

    def flush(self) -> Array:
        return self._run(np.empty((self._channels, 0)), last=True)

    def _run(self, block: Array, *, last: bool) -> Array:
        block = np.asarray(block, dtype=np.float32)
        if self._stream is None:
            return block
        frames = self._stream.resample_chunk(np.ascontiguousarray(block.T), last=last)
        return np.ascontiguousarray(frames.T)
