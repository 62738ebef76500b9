"""The check that every waveform score makes of its two signals."""

from unmask.audio.arrays import as_mono
from unmask.core.errors import UnmaskError
from unmask.core.types import Array


def as_processed(processed: Array, clean_length: int) -> Array:
    """One channel of float32 audio that is as long as its reference."""
    processed = as_mono(processed, "processed")
    if len(processed) != clean_length:
        raise UnmaskError(
            f"clean has {clean_length} samples and processed has {len(processed)}; their lengths "
            "must be equal. unmask.score(..., align=True) lines them up and scores the overlap"
        )
    return processed
