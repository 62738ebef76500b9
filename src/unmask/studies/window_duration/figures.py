"""The paper's three figures."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask.features.modulation_spectrum import CENTRES_HZ
from unmask.metrics.summary import Interval, mean_interval
from unmask.studies.window_duration.design import GMM, GMM_SVM, IBM, LOG_MMSE, MULTISCALE, NAMES
from unmask.studies.window_duration.scores import HIT_FA, SPEECH, STOI_GAIN, Modulation, Scores

DPI = 130
COLUMNS = 4
# Okabe and Ito's colours, with markers, so that colour-blind readers and print tell them apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^DvPX"
_SYSTEMS = {
    IBM: ("black", "o"),
    GMM: (_COLOURS[0], "s"),
    GMM_SVM: (_COLOURS[1], "^"),
    MULTISCALE: (_COLOURS[2], "D"),
}


def modulation_figure(modulations: Mapping[str, Modulation]) -> Figure:
    figure = Figure((8.5, 3.8), DPI, layout="constrained")
    axes = figure.subplots()
    styles = zip(cycle(_COLOURS), cycle(_MARKERS))
    for (name, modulation), (colour, marker) in zip(modulations.items(), styles, strict=False):
        colour = "black" if name == SPEECH else colour
        _plot(axes, CENTRES_HZ, modulation.intervals, color=colour, marker=marker, label="sound")
    _octaves(axes, CENTRES_HZ)
    axes.set(xlabel="Modulation frequency (Hz)", ylabel="Modulation index", ylim=(0, None))
    labels = [_plain(name) for name in modulations]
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
            for system, (colour, marker) in _SYSTEMS.items():
                if (system, measure) == (IBM, HIT_FA):
                    continue
                windows_ms = [scores.multiscale_ms] if system == MULTISCALE else scores.windows_ms
                means = [mean_interval(scores(system, ms, noise, measure)) for ms in windows_ms]
                _plot(axes, windows_ms, means, color=colour, marker=marker, label=NAMES[system])
            _octaves(axes, scores.windows_ms)
        pair[0].axhline(0, color="grey", linewidth=0.8)
        pair[0].set_title(_plain(noise), fontsize=11)
        pair[1].set_xlabel("Window duration (ms)")
    for axes in np.ravel(panels[len(scores.noises) :]):
        axes.remove()
    for axes, label in zip(grid[:, 0], cycle(("STOI gain", "HIT-FA (%)"))):
        axes.set_ylabel(label)
    entries = grid[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=len(_SYSTEMS), frameon=False)
    return figure


def sentence_figure(scores: Scores) -> Figure:
    figure = Figure((11.8, 4.2), DPI, layout="constrained")
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    for axes, system in zip(panels, (GMM_SVM, LOG_MMSE, IBM, MULTISCALE), strict=True):
        for noise, colour, marker in zip(scores.noises, cycle(_COLOURS), cycle(_MARKERS)):
            before = scores.mixtures(system, noise=noise, measure="stoi_noisy").ravel()
            gains = scores.mixtures(system, noise=noise).ravel()
            axes.scatter(before, gains, 9, colour, marker=marker, alpha=0.35, linewidths=0)
            ends = np.array([before.min(), before.max()])
            fit = np.polyval(np.polyfit(before, gains, 1), ends)
            axes.plot(ends, fit, color=colour, marker=marker, markersize=5, linewidth=2, zorder=3)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=NAMES[system], xlabel="STOI of the noisy speech")
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("STOI gain")
    fits, labels = panels[0].lines[:-1], [_plain(noise) for noise in scores.noises]
    figure.legend(fits, labels, loc="outside upper center", ncols=COLUMNS, frameon=False)
    return figure


def _plot(axes: Axes, x: Sequence[float], intervals: Sequence[Interval], **style: Any) -> None:
    mean, _, high = np.array(intervals).T
    axes.errorbar(x, mean, high - mean, markersize=4.5, linewidth=1.3, capsize=2, **style)


def _octaves(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.25)


def _plain(name: str, longest: int = 30) -> str:
    """A file's name as Matplotlib would not: short, and never read as mathematics."""
    short = name if len(name) <= longest else "…" + name[1 - longest :]
    return short.encode(errors="replace").decode().replace("$", r"\$")
