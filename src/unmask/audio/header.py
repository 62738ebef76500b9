"""What is known of a file apart from its samples. Names of formats and subtypes are soundfile's."""

from dataclasses import dataclass, field

import numpy as np

from unmask.audio.layouts import Layout
from unmask.core.types import Array

BITS = {
    "PCM_U8": 8,
    "PCM_S8": 8,
    "PCM_16": 16,
    "PCM_24": 24,
    "PCM_32": 32,
    "ULAW": 16,
    "ALAW": 16,
    "ALAC_16": 16,
    "ALAC_20": 20,
    "ALAC_24": 24,
    "ALAC_32": 32,
}
"""The depth of the integers that each subtype decodes to."""
FLOATS = ("FLOAT", "DOUBLE")
# What describes the coding, container or level does not carry over to another file.
LEVEL_TAGS = ("itunsmpb", "itunnorm", "replaygain", "r128_", "mp3gain")
TECHNICAL_TAGS = (
    *LEVEL_TAGS,
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "id3v2_priv", "_statistics_", "number_of_bytes", "number_of_frames", "bps"),
)


@dataclass(frozen=True)
class Header:
    """One audio track. `codec` is FFmpeg's name, where FFmpeg reads or writes it."""

    rate_hz: int
    channels: int
    duration_s: float
    format: str
    subtype: str
    tags: dict[str, str] = field(default_factory=dict)
    layout: Layout = ()
    codec: str = ""

    @property
    def lossless(self) -> bool:
        return self.subtype in BITS or self.subtype in FLOATS


def tag_text(raw: bytes) -> str:
    """ID3v1 tags, and those of older Windows programs, are in Latin-1 or its Windows superset."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def quantise(block: Array, subtype: str) -> Array:
    """Round to the nearest step, in the top bits of an integer. The encoders would round down."""
    if subtype not in BITS:
        return block
    bits = BITS[subtype]
    width, precision = (16, np.float32) if bits <= 16 else (32, np.float64)
    steps = np.rint(block * precision(2 ** (bits - 1)))
    np.minimum(steps, 2 ** (bits - 1) - 1, out=steps)
    return steps.astype(f"int{width}") << (width - bits)
