"""The paper's three figures, and one for its proposal."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask.features.modulation_spectrum import CENTRES_HZ
from unmask.metrics.summary import Interval
from unmask.plot import COLOURS, MARKERS, plain
from unmask.reports.differences import draw_differences
from unmask.studies.verdicts import interval_of
from unmask.studies.window_duration.claims import network_alone, time_constants
from unmask.studies.window_duration.design import (
    CONTROL_WINDOWS_MS,
    GMM,
    GMM_SVM,
    IBM,
    IRM,
    LOG_MMSE,
    MULTISCALE,
    MULTISCALE_MS,
    NAMES,
)
from unmask.studies.window_duration.noise_checks import SPEECH, Spectra
from unmask.studies.window_duration.scores import FIXED_HIT_FA, HIT_FA, STOI_GAIN, Scores

DPI = 130
COLUMNS = 4
# Markers and dashes go with the colours, so that print tells them apart too.
_DASHES = ("-", "--", "-.", ":")
_STYLES: dict[str, dict[str, Any]] = {
    IBM: {"color": "black", "marker": "o"},
    GMM: {"color": COLOURS[0], "marker": "s"},
    GMM_SVM: {"color": COLOURS[1], "marker": "^"},
    MULTISCALE: {"color": COLOURS[2], "marker": "D", "linestyle": ""},
    IRM: {"color": COLOURS[2], "marker": "D", "linestyle": "", "markerfacecolor": "white"},
}


def modulation_figure(modulations: Spectra) -> Figure:
    figure = Figure((8.5, 3.8), DPI, layout="constrained")
    axes = figure.subplots()
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    for (name, modulation), (colour, marker) in zip(modulations.items(), styles, strict=False):
        colour = "black" if name == SPEECH else colour
        _plot(axes, CENTRES_HZ, modulation.intervals, color=colour, marker=marker, label="sound")
    _octaves(axes, CENTRES_HZ)
    axes.set(xlabel="Modulation frequency (Hz)", ylabel="Modulation index", ylim=(0, None))
    labels = [_label(name) for name in modulations]
    figure.legend(
        axes.get_legend_handles_labels()[0], labels, loc="outside right upper", frameon=False
    )
    return figure


def window_figure(scores: Scores) -> Figure:
    columns, rows = min(len(scores.noises), COLUMNS), ceil(len(scores.noises) / COLUMNS)
    figure = Figure((max(6, 0.6 + 2.8 * columns), 0.4 + 5.2 * rows), DPI, layout="constrained")
    grid = figure.subplots(2 * rows, columns, sharey="row", squeeze=False)
    panels = [grid[row : row + 2, at] for row in range(0, 2 * rows, 2) for at in range(columns)]
    for noise, pair in zip(scores.noises, panels, strict=False):
        for axes, measure in zip(pair, (STOI_GAIN, HIT_FA), strict=True):
            for system, style in _STYLES.items():
                if system in (IBM, IRM) and measure == HIT_FA:
                    continue
                windows_ms = [MULTISCALE_MS] if system in (MULTISCALE, IRM) else scores.windows_ms
                means = [interval_of(scores(system, ms, noise, measure)) for ms in windows_ms]
                _plot(axes, windows_ms, means, label=NAMES[system], **style)
            _octaves(axes, scores.windows_ms)
        fixed = list(map(interval_of, scores.curve(GMM, noise, FIXED_HIT_FA)))
        _plot(pair[1], scores.windows_ms, fixed, color="grey", linestyle="--", label="Fixed mask")
        pair[0].axhline(0, color="grey", linewidth=0.8)
        pair[0].set_title(_label(noise), fontsize=11)
        pair[1].set_xlabel("Window duration (ms)")
    for axes in np.ravel(panels[len(scores.noises) :]):
        axes.remove()
    for axes, label in zip(grid[:, 0], cycle(("STOI gain", "HIT-FA (%)"))):
        axes.set_ylabel(label)
    entries = [*grid[0, 0].containers, grid[1, 0].containers[-1]]
    figure.legend(
        handles=entries, loc="outside upper center", ncols=3 * min(columns, 2), frameon=False
    )
    return figure


def sentence_figure(scores: Scores) -> Figure:
    figure = Figure((11.8, 4.2), DPI, layout="constrained")
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    for axes, system in zip(panels, (GMM_SVM, LOG_MMSE, IBM, MULTISCALE), strict=True):
        for noise, colour, marker, dashes in zip(
            scores.noises, *map(cycle, (COLOURS, MARKERS, _DASHES)), strict=False
        ):
            before = scores.mixtures(system, noise=noise, measure="stoi_noisy").ravel()
            gains = scores.mixtures(system, noise=noise).ravel()
            axes.scatter(before, gains, 9, colour, marker=marker, alpha=0.35, linewidths=0)
            ends = np.array([before.min(), before.max()])
            fit = np.polyval(np.polyfit(before, gains, 1), ends)
            axes.plot(ends, fit, color=colour, linestyle=dashes, linewidth=2, zorder=3)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=NAMES[system], xlabel="STOI of the noisy speech")
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("STOI gain")
    fits, labels = panels[0].lines[:-1], [_label(noise) for noise in scores.noises]
    figure.legend(fits, labels, loc="outside upper center", ncols=COLUMNS, frameon=False)
    return figure


def proposal_figure(scores: Scores) -> Figure:
    noises = [*scores.noises, None]
    figure = Figure((11.8, 1.3 + 0.35 * len(noises)), DPI, layout="constrained")
    panels = figure.subplots(1, 1 + len(CONTROL_WINDOWS_MS), sharex=True, sharey=True)
    titles = [
        "Network and soft mask\nminus GMM-SVM, both at 32 ms",
        *(f"Several windows\nminus {ms} ms alone" for ms in CONTROL_WINDOWS_MS),
    ]
    rows = ([network_alone(scores, noise), *time_constants(scores, noise)] for noise in noises)
    labels = [_label(noise or "All noises") for noise in noises]
    colours = [COLOURS[0] if noise else "black" for noise in noises]
    for axes, title, column in zip(panels, titles, zip(*rows, strict=True), strict=True):
        draw_differences(axes, labels, [one.interval for one in column], colours)
        axes.set_title(title, fontsize=11)
        axes.set_xlabel("Difference in STOI gain")
    return figure


def _plot(axes: Axes, x: Sequence[float], intervals: Sequence[Interval], **style: Any) -> None:
    mean, _, high = np.array(intervals).T
    axes.errorbar(x, mean, high - mean, markersize=4.5, linewidth=1.3, capsize=2, **style)


def _octaves(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.25)


def _label(name: str, longest: int = 30) -> str:
    return plain(name if len(name) <= longest else "…" + name[1 - longest :])
