"""Ranges of time, as people type them and as Audacity saves them in a label file."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from unmask.batch.options import Keep
from unmask.core.errors import UnmaskError
from unmask.core.files import read_text

Range = tuple[float, float]
TIME = r"(?:\d+:){0,2}(?:\d+\.?\d*|\.\d+)"
TYPED = re.compile(rf"\s*({TIME})?\s*s?\s*[-\N{{EN DASH}}]\s*(?:({TIME})\s*s?|end)?\s*", re.I)
# Audacity writes a decimal comma in some languages.
NUMBER = r"-?(?:\d+:){0,2}\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"
LABEL = re.compile(rf'\s*"?({NUMBER})"?[\s;]+"?({NUMBER})"?(?:[\s;].*)?', re.I)
COMMA_LABEL = re.compile(r'\s*"?(\d+\.\d+)"?,\s*"?(\d+\.\d+)"?(?:,.*)?')
HAS_TIME = re.compile(rf'^\W*\d|[\t;]\s*"?{NUMBER}"?\s*([\t;]|$)')
MAX_LABEL_BYTES = 16 << 20
FORMS = "give ranges such as 0-12.5 or 1:30-2:00, or an Audacity label file"


def read_ranges(keep: Keep) -> tuple[list[Range], list[Path]]:
    """Sorted ranges in seconds that do not touch, and the label files that they came from."""
    items: list[Any] = [keep] if isinstance(keep, str | os.PathLike) else list(keep)
    if len(items) == 2 and all(isinstance(item, Real) for item in items):
        items = [items]
    ranges, files = [], []
    for item in items:
        if not isinstance(item, str | os.PathLike):
            ranges.append(_pair(item))
        elif typed := isinstance(item, str) and _typed(item):
            ranges += typed
        elif os.path.isfile(item):  # noqa: PTH113 (it never raises, even on a name too long)
            files.append(Path(item))
            ranges += _labels(Path(item))
        else:
            raise UnmaskError(f"keep: {os.fspath(item)!r} is neither a range nor a file; {FORMS}")
    return list(_merged(ranges)), files


def label_text(labels: Iterable[tuple[float, float, str]]) -> str:
    return "".join(f"{start_s:.6f}\t{end_s:.6f}\t{text}\n" for start_s, end_s, text in labels)


def _pair(item: Any) -> Range:
    try:
        start_s, end_s = map(float, item)
    except (TypeError, ValueError):
        raise UnmaskError(f"keep: {item!r} is not a start and an end in seconds") from None
    return _checked(start_s, end_s, f"keep: {item!r}")


def _typed(text: str) -> list[Range]:
    matches = [TYPED.fullmatch(part) for part in re.split("[,;]", text)]
    if not all(match and any(match.groups()) for match in matches):
        return []
    return [
        _checked(_seconds(one[1] or "0"), _seconds(one[2] or "inf"), f"keep: {one[0].strip()!r}")
        for one in matches
        if one
    ]


def _labels(path: Path) -> list[Range]:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise UnmaskError(f"{path} is over {MAX_LABEL_BYTES >> 20} MB, so no label file; {FORMS}")
    ranges: list[Range] = []
    # Only the times are used, so the labels' texts may be in any encoding.
    text = read_text(path, errors="replace")
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        place = f"{path}, line {number}"
        if match := LABEL.fullmatch(line) or COMMA_LABEL.fullmatch(line):
            start_s, end_s = (max(_seconds(time.replace(",", ".")), 0) for time in match.groups())
            ranges += [_checked(start_s, end_s, place)] if start_s != end_s else []
        # A backslash starts the frequencies of the label above. A heading has no times in it.
        elif line.strip(" \t;") and not line.startswith("\\") and (ranges or HAS_TIME.search(line)):
            raise UnmaskError(
                f"{place}: {line[:40]!r} is not a label; each line needs a start and an end in "
                "seconds, with a tab between them"
            )
    if not ranges:
        raise UnmaskError(f"{path} has no label that spans any time; {FORMS}")
    return ranges


def _seconds(time: str) -> float:
    return sum(float(part or 0) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def _checked(start_s: float, end_s: float, place: str) -> Range:
    if not 0 <= start_s < end_s <= math.inf:
        raise UnmaskError(f"{place} must start at 0 s or later, and end after it starts")
    return start_s, end_s


def _merged(ranges: Iterable[Range]) -> Iterator[Range]:
    held = None
    for start_s, end_s in sorted(ranges):
        if held and start_s > held[1]:
            yield held
            held = None
        held = (held[0], max(held[1], end_s)) if held else (start_s, end_s)
    if held:
        yield held
