"""What a decoder knows of a file before decoding it."""

from dataclasses import dataclass

PCM_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
"""The depth of each integer subtype, by soundfile's names."""


@dataclass(frozen=True)
class Header:
    rate_hz: int
    channels: int
    duration_s: float
    format: str
    subtype: str
    lossless: bool
    tags: dict[str, str]
