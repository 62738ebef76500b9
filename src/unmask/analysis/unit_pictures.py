"""Pictures of an SNR map and of AMS features."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unmask.core.types import Array
from unmask.plot import RANGE_DB, draw_units, local_snr
from unmask.stages import TimeFrequency

_COLUMNS = 3


def snr_picture(snr_db: TimeFrequency) -> Figure:
    """Draw (bands, frames): red where speech is the stronger, blue where noise is."""
    figure = Figure(figsize=(10, 3.4), dpi=160, layout="constrained")
    local_snr(snr_db, ax=figure.subplots())
    return figure


def ams_picture(features: TimeFrequency, modulation_hz: Array, suffixes: Sequence[str]) -> Figure:
    """Draw (bands, features, frames) as a panel for each feature: its magnitude, on one scale."""
    level_db = 20 * np.log10(np.abs(features.values) + 1e-12)
    top_db = max(float(np.quantile(level_db, 0.999)), -100)
    rows = -(-len(modulation_hz) // _COLUMNS)
    figure = Figure(figsize=(12, 0.7 + 1.7 * rows), dpi=120, layout="constrained")
    panels = figure.subplots(rows, _COLUMNS, squeeze=False).ravel()
    for index, (hz, suffix) in enumerate(zip(modulation_hz, suffixes, strict=True)):
        panel = TimeFrequency(level_db[:, index], features.grid)
        image = draw_units(panels[index], panel, "magma", (top_db - RANGE_DB, top_db))
        panels[index].set_title(f"{hz:.0f} Hz modulation{suffix.replace('_', ' ')}", fontsize=10)
        panels[index].get_yticklabels()[0].set_visible(False)  # It would touch the next.
        is_lowest = index + _COLUMNS >= len(modulation_hz)
        panels[index].tick_params(
            labelleft=not index % _COLUMNS, labelbottom=is_lowest, labelsize=8
        )
    for unused in panels[len(modulation_hz) :]:
        unused.set_axis_off()
    figure.supxlabel("Time (s)")
    figure.supylabel("Frequency (Hz)")
    figure.colorbar(image, ax=panels, label="Magnitude (dB)", aspect=12 * rows, pad=0.015)
    return figure
