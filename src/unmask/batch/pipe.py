"""A stream between two pipes of raw, interleaved PCM."""

from io import BufferedIOBase

import numpy as np

from unmask.core.defaults import SampleFormat
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models.stream import Stream

SAMPLE_TYPES = {SampleFormat.S16LE: "<i2", SampleFormat.S32LE: "<i4", SampleFormat.F32LE: "<f4"}
MOST_BYTES = 1 << 16


def pump(stream: Stream, source: BufferedIOBase, sink: BufferedIOBase, sample_format: str) -> int:
    """Clean whatever arrives as soon as it does, to its end. Gives the count of clipped samples."""
    sample_type = np.dtype(SAMPLE_TYPES[SampleFormat(sample_format)])
    frame_bytes, clipped, waiting = sample_type.itemsize * stream.channels, 0, b""

    def send(audio: Array) -> None:
        nonlocal clipped
        if sample_type.kind == "i":
            limits = np.iinfo(sample_type)
            scaled = np.rint(audio * -np.float64(limits.min))
            audio = scaled.clip(limits.min, limits.max)
            clipped += int(np.count_nonzero(audio != scaled))
        sink.write(audio.T.astype(sample_type).tobytes())
        sink.flush()

    while arrived := source.read1(MOST_BYTES):
        waiting += arrived
        whole = len(waiting) - len(waiting) % frame_bytes
        frames, waiting = np.frombuffer(waiting[:whole], sample_type), waiting[whole:]
        send(stream.process(frames.reshape(-1, stream.channels).T))
    send(stream.flush())
    if waiting:
        raise UnmaskError(
            f"the input ended {len(waiting)} byte(s) into a frame of {frame_bytes}; "
            "check the format and the number of channels"
        )
    return clipped
