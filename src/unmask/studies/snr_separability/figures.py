"""The paper's Figs. 2 and 3, and pictures of the accuracies and errors."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unmask.analysis.maps import draw_classes, scatter
from unmask.filterbanks.mel import BANDS
from unmask.metrics.summary import mean_interval
from unmask.plot import COLOURS
from unmask.reports.differences import draw_differences
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.controls import COMBINATIONS, PARTS
from unmask.studies.snr_separability.design import CLASSIFIERS, FEATURES, TASKS
from unmask.studies.snr_separability.findings import Findings
from unmask.studies.snr_separability.fine import (
    ESTIMATORS,
    INTERVAL_EDGES_DB,
    LIMITS_DB,
    interval_means,
)
from unmask.studies.snr_separability.maps import VIEWS

FEATURE_NAMES = {"linear": "Linear AMS", "linear+deltas": "With deltas", "log": "Logarithmic AMS"}


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def distributions(findings: Findings) -> Figure:
    snrs_db = findings.settings.snrs_db
    figure = _figure(1 + 3.2 * len(snrs_db), 3.6)
    panels = figure.subplots(1, len(snrs_db), sharey=True, squeeze=False)[0]
    shares = np.linspace(0, 1, 401)
    for axes, snr_db in zip(panels, snrs_db, strict=True):
        values = findings.distribution.at(snr_db)[[0, 1, 2, BANDS]]
        curves = np.nanquantile(values, shares, axis=1).T
        names = "Band 1", "Band 2", "Band 3", "Whole frame"
        for curve, name, colour in zip(curves, names, (*COLOURS[:3], "black"), strict=True):
            median_db = curve[len(shares) // 2]
            axes.plot(curve, shares, color=colour, label=f"{name}: {median_db:.0f} dB")
            axes.plot([median_db] * 2, [0, 0.5], color=colour, linestyle=":")
        axes.axhline(0.5, color="#bbbbbb", linewidth=0.8, zorder=0)
        axes.set(title=f"Mixed at {snr_db:g} dB", xlabel="Local SNR (dB)")
        axes.set(xlim=(min(snrs_db) - 65, max(snrs_db) + 25), ylim=(0, 1))
        axes.legend(fontsize=8, title="Threshold", title_fontsize=8, loc="upper left")
    panels[0].set_ylabel("Share of samples below")
    return figure


def band_maps(results: list[Result]) -> Figure:
    figure = _figure(11, 3.5 * len(results))
    rows = figure.subplots(len(results), 3, squeeze=False)
    names = {2: ["0: low", "1: high"], 4: ["0: lowest", "1", "2", "3: highest"]}
    for panels, result in zip(rows, results, strict=True):
        row, points = result.rows[0], result.arrays["points"]
        for axes, classes in zip(panels, names, strict=False):
            labels = np.array(names[classes])[result.arrays[f"labels_{classes}"]]
            draw_classes(axes, points, labels, row[f"accuracy_{classes}"], row[f"chance_{classes}"])
        dots = scatter(panels[2], points, result.arrays["snr_db"])
        dots.set(cmap="viridis", clim=(-40, 20))
        figure.colorbar(dots, label="Local SNR (dB)", extend="both")
        panels[2].set_title(f"Held-out correlation\n{row['correlation']:.2f}", fontsize=10)
        panels[0].set_ylabel(VIEWS[row["view"]])
    return figure


def controls(findings: Findings) -> Figure:
    figure = _figure(12, 5)
    left, right = figure.subplots(1, 2)
    above: dict[str, Any] = {
        "loc": "lower right",
        "bbox_to_anchor": (1, 1),
        "frameon": False,
        "ncols": 4,
        "fontsize": 9,
        "columnspacing": 1,
    }
    changes = [
        (name, mean_interval(accuracy - findings.baseline), colour)
        for group, colour in zip(findings.changes.values(), COLOURS, strict=False)
        for name, accuracy in group.items()
    ]
    draw_differences(left, *zip(*changes, strict=True))
    keys = [Line2D([], [], color=colour, marker="o") for colour in COLOURS]
    left.legend(keys[: len(findings.changes)], findings.changes, **above)
    left.set_title("Changes to the paper's system", pad=26, loc="right")
    added = []
    for part, colour in zip(PARTS, COLOURS[4:], strict=True):
        others = (" + ".join(("level", *one)) for one in COMBINATIONS if part not in one)
        gains = zip(others, findings.contributions(part), strict=True)
        added += [(f"added to {name}", mean_interval(gain), colour) for name, gain in gains]
    draw_differences(right, *zip(*added, strict=True))
    names = (text.removeprefix("the ").capitalize() for text in PARTS.values())
    right.legend(keys[4:], names, **above)
    right.set_title("What each part of the inputs adds", pad=26, loc="right")
    figure.supxlabel("Gain in balanced accuracy (points)", fontsize=10)
    return figure


def accuracies(findings: Findings) -> Figure:
    figure = _figure(11, 7.5)
    rows = figure.subplots(len(TASKS), len(FEATURES), sharex=True, sharey="row")
    for panels, task in zip(rows, TASKS, strict=True):
        for axes, features in zip(panels, FEATURES, strict=True):
            for classifier, colour in zip(CLASSIFIERS, COLOURS, strict=True):
                percent = 100 * findings.by_band(features, classifier, task)
                mean, low, high = np.array(list(map(mean_interval, percent))).T
                bands, is_dbn = np.arange(1, BANDS + 1), classifier.startswith("dbn")
                width, layer = (2, 3) if is_dbn else (1, 2)
                axes.plot(bands, mean, color=colour, lw=width, zorder=layer, label=classifier)
                if is_dbn:
                    axes.fill_between(bands, low, high, color=colour, alpha=0.2, linewidth=0)
            axes.grid(alpha=0.3)
        panels[0].set_ylabel(f"{task[0]} classes, {task[1]}\nBalanced accuracy (%)")
    for top, bottom, features in zip(rows[0], rows[-1], FEATURES, strict=True):
        top.set_title(FEATURE_NAMES[features])
        bottom.set_xlabel("Band")
    figure.legend(handles=rows[0, 0].lines, loc="outside lower center", ncols=7, frameon=False)
    return figure


def errors(findings: Findings) -> Figure:
    figure = _figure(11, 4.2)
    left, right = figure.subplots(1, 2, sharex=True)
    middles_db = np.append(INTERVAL_EDGES_DB - 2.5, INTERVAL_EDGES_DB[-1] + 2.5)
    for features, colour in zip(FEATURES, COLOURS, strict=False):
        arrays = findings.classified[features].arrays
        intervals = np.searchsorted(INTERVAL_EDGES_DB, arrays["test_db"])
        percent = 100 * interval_means(intervals, arrays["called_high"])
        left.plot(middles_db, percent, "o-", color=colour, label=FEATURE_NAMES[features])
    left.set(title="The two-class DBN", ylabel="Units called high (%)", ylim=(0, 100))
    for (name, text), colour in zip(
        ESTIMATORS.items(), np.take(COLOURS, [6, 0, 2, 1]), strict=True
    ):
        curve = findings.fine.arrays[f"{name}-{LIMITS_DB[0]}"]
        right.plot(middles_db, curve, "o-", color=colour, label=text)
    right.set(title="Estimates of the SNR", ylabel="Mean absolute error (dB)", ylim=(0, None))
    for axes in left, right:
        axes.set_xlabel("True local SNR (dB); the end points hold everything beyond")
        axes.grid(alpha=0.3)
        axes.legend(fontsize=9)
    return figure
