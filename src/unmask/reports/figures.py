"""Pictures of time-frequency units, drawn without pyplot, so with no window or global state."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from unmask.stages import TimeFrequency

RANGE_DB = 50
TICKS_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)


def cochleagram(energy: TimeFrequency, reference: float | None = None) -> Figure:
    """Draw energy, (bands, frames), in dB. Pictures that share a `reference` share a scale."""
    tiny = np.finfo(np.float32).tiny
    top = np.maximum(energy.values.max() if reference is None else reference, tiny)
    level_db = 10 * np.log10(np.maximum(energy.values / top, tiny))
    return _units(TimeFrequency(level_db, energy.grid), "magma", (-RANGE_DB, 0), "Level (dB)")


def mask_picture(mask: TimeFrequency) -> Figure:
    """Draw a mask, (bands, frames): light where sound is kept, dark where it is turned down."""
    return _units(mask, "cividis", (0, 1), "Mask (1 = keep)")


def png(figure: Figure) -> bytes:
    content = BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()


def _units(units: TimeFrequency, colours: str, limits: tuple[float, float], label: str) -> Figure:
    figure = Figure(figsize=(5.6, 2.5), dpi=160)
    # Fixed places keep the time axes of separate pictures in line.
    axes = figure.add_axes((0.125, 0.19, 0.72, 0.77))
    image = draw_units(axes, units, colours, limits)
    axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    figure.colorbar(image, cax=figure.add_axes((0.865, 0.19, 0.02, 0.77)), label=label)
    return figure


def draw_units(
    axes: Axes, units: TimeFrequency, colours: str, limits: tuple[float, float]
) -> AxesImage:
    """One row a band, so the frequency axis has the spacing of the filterbank."""
    centres_hz, grid = units.centres_hz, units.grid
    start_s = grid.start_s - grid.hop_s / 2
    image = axes.imshow(
        units.values,
        cmap=colours,
        clim=limits,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(start_s, start_s + units.shape[-1] * grid.hop_s, -0.5, len(centres_hz) - 0.5),
    )
    ticks_hz = [hz for hz in TICKS_HZ if centres_hz[0] <= hz <= centres_hz[-1]]
    rows = np.interp(ticks_hz, centres_hz, np.arange(len(centres_hz)))
    axes.set_yticks(rows, [str(hz) for hz in ticks_hz])
    return image
