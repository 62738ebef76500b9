"""What is known of a file apart from its samples. Names of formats and subtypes are soundfile's."""

from dataclasses import dataclass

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
TECHNICAL_TAGS = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "itunsmpb", "itunnorm", "id3v2_priv", "replaygain", "r128_"),
)


@dataclass(frozen=True)
class Header:
    rate_hz: int
    channels: int
    duration_s: float
    format: str
    subtype: str
    tags: dict[str, str]

    @property
    def lossless(self) -> bool:
        return self.subtype in BITS or self.subtype in FLOATS


def tag_text(raw: bytes) -> str:
    """ID3v1 tags, and those of older Windows programs, are in Latin-1 or its Windows superset."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")
