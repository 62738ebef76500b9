"""Vorbis is coded by libsndfile, since PyAV's wheels lack libvorbis."""

import io
import struct
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import soundfile

from unmask.audio import libsndfile
from unmask.audio.header import Header
from unmask.core.types import Array

MUXERS = ("ogg", "webm", "matroska")
# The one layout for each number of channels, in the codec's order (Vorbis I, section 4.3.9).
ORDERS = {
    3: ("FL", "FC", "FR"),
    4: ("FL", "FR", "BL", "BR"),
    5: ("FL", "FC", "FR", "BL", "BR"),
    6: ("FL", "FC", "FR", "BL", "BR", "LFE"),
    7: ("FL", "FC", "FR", "SL", "SR", "BC", "LFE"),
    8: ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "LFE"),
}
COMPRESSIONS = (0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0)  # From libsndfile's default to the best.


def holds(muxer: str, header: Header) -> bool:
    return muxer in MUXERS and set(header.layout) == set(ORDERS.get(header.channels, ()))


def encode(path: Path, blocks: Iterable[Array], header: Header, bit_rate: int) -> None:
    """Write an Ogg file at the lowest quality whose nominal rate reaches `bit_rate`."""
    header = replace(header, format="OGG", subtype="VORBIS", tags={})
    compression = next((one for one in COMPRESSIONS if _nominal(header, one) >= bit_rate), 0.0)
    if header.layout:
        order = [header.layout.index(name) for name in ORDERS[header.channels]]
        blocks = (block[order] for block in blocks)
    libsndfile.encode(path, blocks, header, compression)


def _nominal(header: Header, compression: float) -> int:
    trial = io.BytesIO()
    silence = [[0.0] * header.channels]
    soundfile.write(trial, silence, header.rate_hz, format="OGG", compression_level=compression)
    return struct.unpack_from("<13xi", trial.getvalue().partition(b"\1vorbis")[2])[0]
