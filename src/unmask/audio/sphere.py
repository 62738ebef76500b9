"""The text header of NIST SPHERE files, whose fields libsndfile neither reports nor writes."""

import re
from pathlib import Path

from unmask.core.errors import UnmaskError

HEADER_BYTES = 1024
FIELD = re.compile(rb"^(\w+) -[irs]\d* (.*?)\r?\n", re.M)
END = b"end_head\n"
# The writer states these itself, or they are untrue of other samples.
TECHNICAL = ("sample_", "channel_count", "channels_interleaved")


def read_fields(path: Path) -> dict[str, str]:
    return {field[1].decode(): field[2].decode("latin-1") for field in FIELD.finditer(_head(path))}


def read_tags(path: Path) -> dict[str, str]:
    fields = read_fields(path)
    return {name.lower(): text for name, text in fields.items() if not name.startswith(TECHNICAL)}


def copy_tags(source: Path, path: Path) -> None:
    """Add the source's descriptive fields to a header, as far as there is room."""
    header = _head(path)
    for field in FIELD.finditer(_head(source)):
        fits = len(header + field[0] + END) <= HEADER_BYTES
        if fits and not field[1].decode().startswith(TECHNICAL):
            header += field[0]
    with path.open("r+b") as raw:
        raw.write((header + END).ljust(HEADER_BYTES))


def check_coding(path: Path) -> None:
    coding = read_fields(path).get("sample_coding", "")
    if "embedded" in coding:
        raise UnmaskError(
            f"{path} is SPHERE in the compressed coding {coding!r}, which cannot be read; unpack "
            "it with the LDC's sph2pipe, for example: sph2pipe -f wav IN.sph OUT.wav"
        )


def _head(path: Path) -> bytes:
    with path.open("rb") as raw:
        return raw.read(HEADER_BYTES).partition(END)[0]
