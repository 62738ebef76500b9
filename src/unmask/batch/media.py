"""Which of a folder's files are recordings, and which of those a job passes over."""

import re
from contextlib import suppress
from pathlib import Path

from unmask.audio.reading import MEDIA_SUFFIXES
from unmask.core.files import PARTIAL

OTHER_SUFFIXES = frozenset(
    {".aa", ".aax", ".aup3", ".braw", ".dff", ".ds2", ".dsf", ".dss", ".dv", ".dvf", ".gsm"}
    | {".m4p", ".mpc", ".msv", ".oma", ".pcm", ".r3d", ".ra", ".rm", ".rmvb", ".shn", ".tak"}
    | {".voc", ".vox", ".wtv"}
)
# Pictures in HEIF, AVIF and Canon's raw format start as MP4 does, but under other brands.
SIGNATURE = re.compile(
    rb"(RIFF|RF64)....(WAVE|AVI )|FORM....AIF|fLaC|OggS|ID3[\2-\4]|NIST_1A|caff|#!AMR|\x1aE\xdf\xa3"
    rb"|....ftyp(isom|iso\d|mp4|M4[ABV]|qt|3g|avc1|dash|XAVC|MSNV)"
    rb"|FLV\x01|0&\xb2u|\0\0\x01\xba|(....)?G[@-_].{186}(....)?G",  # FLV, ASF, and MPEG twice.
    re.S,
)


def is_media(path: Path) -> bool:
    """By its suffix, or else by how it starts."""
    suffix = path.suffix.lower()
    if path.name.startswith(("._", PARTIAL)):  # What macOS notes beside a file, and our own.
        return False
    if suffix in (".ts", ".mts"):  # TypeScript has these suffixes too.
        return b"\0" in _start(path)
    return suffix in MEDIA_SUFFIXES | OTHER_SUFFIXES or bool(SIGNATURE.match(_start(path)))


def why_passed_over(path: Path) -> str | None:
    if path.name.startswith("."):
        return "is hidden; name it to clean it"
    if path.suffix.lower() in OTHER_SUFFIXES:
        return "is in a format that cannot be read; convert it to WAV, FLAC or MKV"
    if path.suffix.lower() not in MEDIA_SUFFIXES:
        return "looks like a recording, but its suffix does not; name it to clean it"
    return None


def _start(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb", buffering=0) as raw:
                return raw.read(512)
    return b""
