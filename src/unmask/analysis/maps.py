"""t-SNE maps. None is drawn without its held-out number."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unmask.core.types import Array

# Okabe and Ito's colours, from cold to warm, which colour-blind readers can tell apart.
_COLOURS = {2: ("#0072b2", "#d55e00"), 4: ("#0072b2", "#56b4e9", "#e69f00", "#d55e00")}


def class_map(points: Array, labels: Array, accuracy: float, chance: float) -> Figure:
    figure = Figure(figsize=(6, 6), dpi=130, layout="constrained")
    draw_classes(figure.subplots(), points, labels, accuracy, chance)
    return figure


def draw_classes(axes: Axes, points: Array, labels: Array, accuracy: float, chance: float) -> None:
    names, classes = np.unique(labels, return_inverse=True)
    palette = _COLOURS.get(len(names)) or colormaps["turbo"](np.linspace(0.05, 0.95, len(names)))
    scatter(axes, points, np.asarray(palette)[classes])
    keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in palette]
    legend = axes.legend(
        keys,
        map(str, names),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=min(len(names), 4),
        frameon=False,
        fontsize=9,
        handletextpad=0,
        columnspacing=0.8,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_title(f"Held-out balanced accuracy\n{accuracy:.0%} (chance {chance:.0%})", fontsize=10)


def scatter(axes: Axes, points: Array, colours: Array) -> PathCollection:
    # In a random order, so that no class is painted over another.
    order = np.random.default_rng(0).permutation(len(points))
    size = float(np.clip(14000 / len(points), 1, 20))
    axes.set(xticks=[], yticks=[])
    x, y = points[order].T
    return axes.scatter(x, y, s=size, c=colours[order], linewidths=0, rasterized=True)
