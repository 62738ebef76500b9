"""The page that shows a listening test's results."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask.core.types import Array, Row
from unmask.listening.scoring import wording
from unmask.listening.scoring.track_picture import COLOURS, track_pictures
from unmask.listening.scoring.trials import grouped
from unmask.reports.figures import png
from unmask.reports.pages import write_page

if TYPE_CHECKING:
    from unmask.listening.scoring.results import Results

_MARKERS = "os^Dv"
_GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.8, "linestyle": "--"}
# A figure this narrow keeps its labels readable on a phone.
_WIDTH_IN = 4.0

Style = tuple[str, str]


def write_report(results: "Results", path: Path) -> None:
    at_fixed_snrs = {} if results.plan.adaptive else grouped(results.conditions, "noise")
    answers = grouped(results.trials, "listener")
    write_page(
        path,
        "listening_results.html",
        results=results,
        thresholds=wording.threshold_cells(results.thresholds),
        listeners=wording.listener_cells(results.scores),
        tracks=track_pictures(results.plan, results.trials),
        noises=[
            (noise, _scores(results, rows), _benefits(results, rows), wording.condition_cells(rows))
            for noise, rows in at_fixed_snrs.items()
        ],
        answers={listener: wording.answer_cells(rows) for listener, rows in answers.items()},
    )


def _scores(results: "Results", rows: Sequence[Row]) -> bytes:
    axes, snrs_db = _axes(results, rows), np.array(results.plan.snrs_db)
    count = len(results.plan.treatments)
    step_db = min(np.diff(snrs_db), default=1) * min(0.5 / count, 0.06)
    for number, (name, own, style) in enumerate(_treatments(rows)):
        _points(axes, snrs_db + step_db * (number - (count - 1) / 2), own, "percent", style, name)
        if curve := results.curves.get((own[0]["noise"], name)):
            fine_db = np.linspace(snrs_db[0], snrs_db[-1], 100)
            axes.plot(fine_db, 100 * curve(fine_db), color=style[0], linewidth=1.2)
    axes.axhline(50, **_GUIDE)
    axes.set(xlabel="SNR (dB)", ylabel="Words correct (%)", ylim=(-3, 103))
    axes.set_xticks(snrs_db[:: 1 + len(snrs_db) // 9])
    return _finished(axes)


def _benefits(results: "Results", rows: Sequence[Row]) -> bytes | None:
    """None where STOI predicts nothing, as without unprocessed scores that rise with the SNR."""
    if np.isnan([row["predicted_benefit"] for row in rows]).all():
        return None
    axes = _axes(results, rows)
    for name, own, style in _treatments(rows):
        if not np.isnan(predicted := np.array([row["predicted_benefit"] for row in own])).all():
            _points(axes, predicted, own, "benefit", style, name)
    axes.axline((0, 0), slope=1, **_GUIDE)
    ends = *axes.get_xlim(), *axes.get_ylim(), -5, 5
    axes.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    axes.set(xlabel="Benefit that STOI predicts (points)", ylabel="Measured benefit (points)")
    return _finished(axes)


def _axes(results: "Results", rows: Sequence[Row]) -> Axes:
    axes = Figure(figsize=(_WIDTH_IN, 3.2), dpi=220, layout="constrained").subplots()
    axes.set_title(
        fill(rows[0]["noise"] + " (simulated listeners)" * results.simulated, 36), size=10
    )
    return axes


def _finished(axes: Axes) -> bytes:
    """Add the legend below, and make room for it."""
    figure = axes.figure
    assert isinstance(figure, Figure)
    handles, names = axes.get_legend_handles_labels()
    columns = 2 if max(map(len, names)) <= 18 else 1
    names = [fill(name, 40) for name in names]
    lines = sum(name.count("\n") + 1 for name in names) / columns
    figure.set_figheight(figure.get_figheight() + 0.22 * np.ceil(lines))
    figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
    return png(figure)


def _treatments(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row], Style]]:
    styles = zip(cycle(COLOURS), cycle(_MARKERS))
    for (name, own), style in zip(grouped(rows, "treatment").items(), styles, strict=False):
        yield name, own, style


def _points(axes: Axes, xs: Array, rows: Sequence[Row], y: str, style: Style, label: str) -> None:
    ys, low, high = np.array([[row[k] for k in (y, f"{y}_low", f"{y}_high")] for row in rows]).T
    colour, marker = style
    bars = ys - low, high - ys
    axes.errorbar(xs, ys, bars, fmt=marker, color=colour, elinewidth=0.8, ms=4, label=label)
