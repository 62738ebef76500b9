"""The page that shows a listening test's results."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask.core.types import Row
from unmask.listening.scoring.wording import condition_cells, threshold_cells
from unmask.reports.figures import png
from unmask.reports.pages import write_page

if TYPE_CHECKING:
    from unmask.listening.scoring.results import Results

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = "#333333", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"
_MARKERS = "os^Dv"
_GUIDE = {"color": "#999999", "linewidth": 0.8, "linestyle": "--"}


def write_report(results: "Results", path: Path) -> None:
    noises = [
        (noise, png(_figure(results, noise, rows)), condition_cells(rows))
        for noise, rows in _grouped(results.conditions, "noise").items()
    ]
    write_page(
        path,
        "listening_results.html",
        results=results,
        thresholds=threshold_cells(results.thresholds),
        noises=noises,
        answers=_grouped(results.trials, "listener"),
    )


def _figure(results: "Results", noise: str, rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(10.5, 4.2), dpi=130, layout="constrained")
    scores, benefits = figure.subplots(1, 2, width_ratios=(3, 2))
    figure.suptitle(noise + " (simulated listeners)" * results.simulated)
    styles = zip(cycle(_COLOURS), cycle(_MARKERS))
    for (name, own), style in zip(_grouped(rows, "treatment").items(), styles, strict=False):
        _points(scores, own, "snr_db", "percent", style, name)
        _points(benefits, own, "predicted_benefit", "benefit", style, name)
        if curve := results.curves.get((noise, name)):
            snrs_db = np.linspace(own[0]["snr_db"], own[-1]["snr_db"], 100)
            scores.plot(snrs_db, 100 * curve(snrs_db), color=style[0], linewidth=1.3)
    scores.axhline(50, **_GUIDE)
    scores.set(xlabel="SNR (dB)", ylabel="Words correct (%)", ylim=(-3, 103))
    figure.legend(*scores.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    benefits.axline((0, 0), slope=1, **_GUIDE)
    ends = *benefits.get_xlim(), *benefits.get_ylim(), -5, 5
    benefits.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    benefits.set(xlabel="Benefit that STOI predicts (points)", ylabel="Measured benefit (points)")
    if np.isnan([row["predicted_benefit"] for row in rows]).all():
        why = "A prediction needs a treatment, and\nunprocessed scores that rise with SNR."
        benefits.text(0.5, 0.8, why, ha="center", transform=benefits.transAxes)
    return figure


def _points(
    axes: Axes, rows: Sequence[Row], x: str, y: str, style: tuple[str, str], label: str
) -> None:
    xs, ys, low, high = np.array(
        [[row[k] for k in (x, y, f"{y}_low", f"{y}_high")] for row in rows]
    ).T
    colour, marker = style
    bars = ys - low, high - ys
    axes.errorbar(xs, ys, bars, fmt=marker, color=colour, elinewidth=0.8, ms=5, label=label)


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups
