"""Adaptive tracks, laid out for the SVG in listening_parts.html.

There is a picture for each listener, redrawn as they answer, which Matplotlib is too slow for.
"""

from collections.abc import Sequence
from math import ceil, floor, isnan
from typing import NamedTuple

import numpy as np

from unmask.core.types import Row
from unmask.listening.plan import Plan
from unmask.listening.scoring.tracks import track_threshold
from unmask.listening.scoring.trials import grouped, scored

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = "#333333", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"
_MARKERS = (
    "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "M-3-3h6v6h-6z",
    "M0-4l4 7h-8z",
    "M0-4l4 4-4 4-4-4z",
    "M0 4l4-7h-8z",
)
_LEFT_TO_RIGHT, _BOTTOM_TO_TOP = (58, 342), (194, 12)


class Line(NamedTuple):
    label: str
    colour: str
    marker: str
    points: list[tuple[float, float]]
    threshold_y: float | None


class Picture(NamedTuple):
    title: str
    x_ticks: list[tuple[int, float]]
    y_ticks: list[tuple[int, float]]
    lines: list[Line]


def track_pictures(plan: Plan, trials: Sequence[Row]) -> list[Picture]:
    """One for each listener and noise, all on the same axes. A fixed test has none."""
    if not (plan.adaptive and trials):
        return []
    snrs_db = [row["snr_db"] for row in trials]
    step_db = 5 * (1 + int(np.ptp(snrs_db) // 40))
    low, high = floor(min(snrs_db) / step_db - 0.4), ceil(max(snrs_db) / step_db + 0.4)
    length = max(ceil(len(plan.sentences) / len(plan.listed_conditions)), 2)

    def x(sentence: int) -> float:
        return round(float(np.interp(sentence, (1, length), _LEFT_TO_RIGHT)), 1)

    def y(snr_db: float) -> float:
        return round(float(np.interp(snr_db / step_db, (low, high), _BOTTOM_TO_TOP)), 1)

    def line(number: int, name: str, rows: list[Row]) -> Line:
        found = track_threshold(plan, rows)
        is_known = not isnan(found.srt_db)
        return Line(
            f"{name}: {f'{found.srt_db:z.1f} dB' if is_known else found.status}",
            COLOURS[number % len(COLOURS)],
            _MARKERS[number % len(_MARKERS)],
            [(x(n), y(row["snr_db"])) for n, row in enumerate(scored(rows), 1)],
            y(found.srt_db) if is_known else None,
        )

    every = 1 if length < 10 else 5 * ceil(length / 40)
    x_ticks = [(n, x(n)) for n in sorted({1, *range(every, length + 1, every)})]
    y_ticks = [(n * step_db, y(n * step_db)) for n in range(low, high + 1)]
    pictures = []
    for (listener, noise), rows in grouped(trials, "listener", "noise").items():
        tracks = grouped(rows, "treatment")
        lines = [line(n, name, tracks[name]) for n, name in enumerate(plan.treatments)]
        pictures.append(Picture(f"{listener} in {noise}", x_ticks, y_ticks, lines))
    return pictures
