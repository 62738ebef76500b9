"""Figures for pages and files, made without pyplot, so with no window or global state."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask import plot


def card(draw: Callable[..., Axes], *arguments: Any, **options: Any) -> bytes:
    """A function of `unmask.plot` as a small PNG, 896 by 400."""
    figure = Figure(figsize=(5.6, 2.5), dpi=160)
    # A fixed place keeps the time axes of separate pictures in line.
    draw(*arguments, ax=figure.add_axes((0.125, 0.19, 0.775, 0.77)), **options)
    return png(figure)


def comparison_figure(
    result: plot.Compared, measures: Sequence[str], noises: Sequence[str]
) -> Figure:
    """A row for each noise, and a column for each measure.

    With several models, the same follow as paired differences from the first.
    """
    baselines = [None, *result.models[:1]] if result.models[1:] else [None]
    rows = [(noise, baseline) for baseline in baselines for noise in noises]
    size = 3.6 * len(measures), 0.4 + 2.6 * len(rows)
    figure = Figure(figsize=size, dpi=130, layout="constrained")
    panels = figure.subplots(len(rows), len(measures), squeeze=False)
    for (noise, baseline), row in zip(rows, panels, strict=True):
        for measure, ax in zip(measures, row, strict=True):
            plot.comparison(result, measure, ax=ax, noise=noise, baseline=baseline)
            ax.get_legend().remove()
    keys = panels[0, 0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=4, frameon=False)
    return figure


def png(figure: Figure) -> bytes:
    content = BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()
