"""Paired differences with their intervals, one above the other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from unmask.metrics.summary import Interval


def draw_differences(
    axes: Axes, labels: Sequence[str], intervals: Sequence[Interval], colours: Sequence[str]
) -> None:
    for row, ((mean, low, high), colour) in enumerate(zip(intervals, colours, strict=True)):
        axes.plot([low, high], [row, row], color=colour, linewidth=1.8)
        axes.plot(mean, row, "o", color=colour, markersize=5)
    axes.set_yticks(np.arange(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.grid(axis="x", alpha=0.25)
