"""Pictures in one line, for a notebook. Reports draw through the same functions.

Each draws into `ax`, or else into a new pyplot figure, and returns the Matplotlib axes.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.resampling import resample
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.stages import TimeFrequency

__all__ = ["ams", "cochleagram", "comparison", "local_snr", "mask"]

RANGE_DB = 50
SNR_LIMIT_DB = 30
TICKS_HZ = (8000, 4000, 2000, 1000, 500, 250, 125)
# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes serve in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vP"
_MOST_COLUMNS = 2000


class Compared(Protocol):
    """What `comparison` reads of the result of `unmask.evaluate`."""

    @property
    def models(self) -> list[str]: ...

    @property
    def snrs_db(self) -> list[float]: ...

    def interval(self, measure: str, snr_db: float, *, model: str, noise: str | None) -> Any: ...

    def difference(
        self, measure: str, model: str, baseline: str, snr_db: float, *, noise: str | None
    ) -> Any: ...


def cochleagram(
    x: ArrayLike, rate_hz: int, *, ax: Axes | None = None, reference: ArrayLike | None = None
) -> Axes:
    """The level in dB of 31 gammatone bands over time, in 32 ms windows.

    `x` is (samples,) or (channels, samples) at `rate_hz`, and channels are pooled. 0 dB is the
    loudest unit of `x`, or of the audio `reference`: pictures that share one share a scale.
    It draws into `ax` or a new figure, and returns the axes.

    >>> hiss = np.random.default_rng(0).normal(size=16000)
    >>> cochleagram(hiss, 16000).get_ylabel()
    'Frequency (Hz)'
    """
    energy = _energy(x, rate_hz)
    loudest = (energy if reference is None else _energy(reference, rate_hz)).values.max()
    level_db = TimeFrequency(_decibels(energy.values, loudest), energy.grid)
    return _over_time(ax, level_db, "magma", (-RANGE_DB, 0), "Level (dB)")


def ams(
    x: ArrayLike,
    rate_hz: int,
    *,
    ax: Axes | None = None,
    window_ms: float = 32,
    time_s: float | None = None,
) -> Axes:
    """The AMS pattern: how strongly each gammatone band fluctuates at each modulation frequency.

    `x` is (samples,) or (channels, samples) at `rate_hz`. The picture is the RMS of `unmask.ams`
    over all frames of `window_ms`, or the one frame at `time_s`, in dB below its strongest unit.
    It draws into `ax` or a new figure, and returns the axes.

    >>> hiss = np.random.default_rng(0).normal(size=16000)
    >>> ams(hiss, 16000, window_ms=256).get_xlabel()
    'Modulation frequency (Hz)'
    """
    from unmask.features import log_ams

    stage, audio = log_ams.LogAms(window_ms=window_ms), np.atleast_2d(as_audio(x))
    working_hz, grid = stage.bank.rate_hz, stage.grid(stage.bank.rate_hz)
    features = log_ams.ams(resample(audio, check_rate(rate_hz), working_hz), working_hz, window_ms)
    _check_frames(features)
    if time_s is not None:
        if not 0 <= time_s <= (duration_s := audio.shape[1] / rate_hz):
            raise UnmaskError(f"time_s={time_s} lies outside the audio, 0 to {duration_s:.2f} s")
        features = features[..., [np.abs(grid.times_s(features.shape[-1]) - time_s).argmin()]]
    held = grid.centres_hz <= rate_hz / 2
    power = np.einsum("cbmt,cbmt->bm", features, features, dtype=np.float64)[held]
    ax = ax or _new_axes((4.8, 3.4))
    level_db = _decibels(power, power.max())
    lowest_db = float(np.clip(level_db.min(), -RANGE_DB, -10))
    image = _rows(ax, level_db, grid.centres_hz[held], "magma", (lowest_db, 0), 0, 1)
    cutoff, *centres = (f"{hz:.0f}" for hz in stage.modulation_hz)
    ax.set_xticks(range(len(centres) + 1), [f"<{cutoff}", *centres])
    ax.set(xlabel="Modulation frequency (Hz)", ylabel="Frequency (Hz)")
    _colour_bar(ax, image, "Magnitude (dB)")
    return ax


def mask(mask: TimeFrequency, *, ax: Axes | None = None) -> Axes:
    """A mask, (bands, frames), from `estimate_mask` or an ideal one: light where sound is kept.

    It draws into `ax` or a new figure, and returns the axes.

    >>> hiss = np.random.default_rng(0).normal(size=16000)
    >>> mask(unmask.estimate_mask(hiss, 16000, "logmmse") > 0.5).get_xlabel()
    'Time (s)'
    """
    units = _checked(mask, "estimate_mask")
    return _over_time(ax, units, "cividis", (0, 1), "Mask (1 = keep)")


def local_snr(snr_db: TimeFrequency, *, ax: Axes | None = None) -> Axes:
    """An SNR map in dB, (bands, frames), from `unmask.local_snr` or `ideal_local_snr`.

    `snr_db` is red where speech is the stronger, and blue where noise is.
    It draws into `ax` or a new figure, and returns the axes.

    >>> speech, noise = np.random.default_rng(0).normal(size=(2, 16000))
    >>> local_snr(unmask.ideal_local_snr(speech, noise, 16000)).images[0].get_clim()
    (-30.0, 30.0)
    """
    limits = -SNR_LIMIT_DB, SNR_LIMIT_DB
    checked = _checked(snr_db, "local_snr")
    units = TimeFrequency(checked.values.clip(*limits), checked.grid)  # Silence is infinite.
    return _over_time(ax, units, "RdBu_r", limits, "Local SNR (dB)", extend="both")


def comparison(
    result: Compared,
    measure: str = "estoi_gain",
    *,
    ax: Axes | None = None,
    noise: str | None = None,
    baseline: str | None = None,
) -> Axes:
    """Each model's mean against SNR in dB, with 95 % intervals, from `unmask.evaluate`'s result.

    `measure` is a column of its rows, and `noise` picks one noise in place of the mean of all. With
    the name of a model as `baseline`, the picture shows the others' paired differences from it.
    It draws into `ax` or a new figure, and returns the axes.

    >>> speech, hiss = np.random.default_rng(0).normal(size=(2, 64000))
    >>> models = {"as it is": lambda x, rate_hz: x, "log-MMSE": "logmmse"}
    >>> result = unmask.evaluate(models, (speech, 16000), (hiss, 16000))
    >>> comparison(result, "si_sdr_gain_db").get_ylabel()
    'SI-SDR gain (dB)'
    """
    from unmask.metrics.measures import title_of

    if not hasattr(result, "difference"):
        raise UnmaskError(f"give the result of unmask.evaluate, not a {type(result).__name__}")
    snrs_db, models = result.snrs_db, [name for name in result.models if name != baseline]
    if not models:
        raise UnmaskError(f"there is no model to compare with {baseline}; evaluate several")
    series = [
        [
            result.interval(measure, snr_db, model=name, noise=noise)
            if baseline is None
            else result.difference(measure, name, baseline, snr_db, noise=noise)
            for snr_db in snrs_db
        ]
        for name in models
    ]
    ax = ax or _new_axes((4.8, 3.4))
    # Side by side, so that no interval hides another.
    gap = min(np.diff(snrs_db), default=1) * min(0.06, 0.4 / len(models))
    for place, (name, intervals) in enumerate(zip(models, series, strict=True)):
        (mean, low, high), index = np.transpose(intervals), result.models.index(name)
        ax.errorbar(
            np.add(snrs_db, gap * (place - (len(models) - 1) / 2)),
            mean,
            [mean - low, high - mean],
            color=COLOURS[index % len(COLOURS)],
            marker=MARKERS[index % len(MARKERS)],
            markersize=4,
            linewidth=1.2,
            capsize=2,
            label=plain(name),
        )
    if baseline is not None or "_gain" in measure:
        ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    label = title_of(measure).replace(" dB", " (dB)").replace(" %", " (%)")
    ax.set_xticks(snrs_db, [f"{snr_db:g}" for snr_db in snrs_db])
    if len(snrs_db) == 1:
        ax.set_xlim(snrs_db[0] - 0.5, snrs_db[0] + 0.5)
    ax.set_xlabel("SNR (dB)")
    ax.set_ylabel(plain(label if baseline is None else f"{label},\nminus {baseline}"))
    ax.set_title(plain(noise or ""), fontsize="medium")
    ax.legend(frameon=False, fontsize="small")
    return ax


def plain(text: str) -> str:
    """A user's name for something, which Matplotlib must neither typeset, hide nor choke on."""
    text = text.encode(errors="replace").decode().replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def draw_units(
    ax: Axes, units: TimeFrequency, colours: str, limits: tuple[float, float]
) -> AxesImage:
    """(bands, frames) at their times, with no labels."""
    units = _pooled(units)
    start_s, hop_s = units.grid.start_s, units.grid.hop_s
    return _rows(ax, units.values, units.centres_hz, colours, limits, start_s, hop_s)


def _rows(
    ax: Axes,
    values: Array,
    centres_hz: Array,
    colours: str,
    limits: tuple[float, float],
    start: float,
    step: float,
) -> AxesImage:
    """One row a band, so the frequency axis has the spacing of the filterbank."""
    bands, left = len(centres_hz), start - step / 2
    image = ax.imshow(
        values,
        cmap=colours,
        clim=limits,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(left, left + values.shape[1] * step, -0.5, bands - 0.5),
    )
    rows: list[float] = []
    labels = []
    for hz in _ticks_hz(centres_hz):
        row = float(np.interp(hz, centres_hz, np.arange(bands)))
        if not rows or rows[-1] - row > bands / 11:  # Closer labels would touch.
            rows.append(row)
            labels.append(f"{hz:.0f}")
    ax.set_yticks(rows[::-1], labels[::-1])
    return image


def _ticks_hz(centres_hz: Array) -> Sequence[float]:
    """Falling. Octaves suit an auditory bank, and equal steps a spectrum."""
    steps_hz, (low, high) = np.diff(centres_hz), centres_hz[[0, -1]]
    octaves = [hz for hz in TICKS_HZ if low <= hz <= high]
    if len(octaves) > 1 and not np.allclose(steps_hz, steps_hz[0]):
        return octaves
    even = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high + 1)[::-1]
    return [hz for hz in even if low <= hz <= high] or [high]


def _over_time(
    ax: Axes | None,
    units: TimeFrequency,
    colours: str,
    limits: tuple[float, float],
    label: str,
    extend: str = "neither",
) -> Axes:
    ax = ax or _new_axes((8, 3))
    _colour_bar(ax, draw_units(ax, units, colours, limits), label, extend)
    ax.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    return ax


def _colour_bar(ax: Axes, image: AxesImage, label: str, extend: str = "neither") -> None:
    ax.figure.colorbar(image, ax=ax, label=label, extend=extend, fraction=0.05, pad=0.02)


def _new_axes(inches: tuple[float, float]) -> Axes:
    from matplotlib import pyplot  # Reports bring their own axes, and never open a window.

    return pyplot.subplots(figsize=inches, layout="constrained")[1]


def _energy(x: ArrayLike, rate_hz: int) -> TimeFrequency:
    from unmask.masks.ideal import unit_energy

    each = [unit_energy(channel, rate_hz) for channel in np.atleast_2d(as_audio(x))]
    _check_frames(each[0].values)
    held = int(np.count_nonzero(each[0].centres_hz <= rate_hz / 2))
    return _pooled(TimeFrequency(np.mean([one.values for one in each], 0), each[0].grid)[:held])


def _decibels(power: Array, reference: float) -> Array:
    tiny = float(np.finfo(np.float32).tiny)
    return 10 * np.log10(np.maximum(power / max(float(reference), tiny), tiny))


def _pooled(units: TimeFrequency) -> TimeFrequency:
    """Means of neighbouring frames where there are more than pixels, which would drop most."""
    if (count := -(-units.shape[1] // _MOST_COLUMNS)) <= 1:
        return units
    starts, grid = np.arange(0, units.shape[1], count), units.grid
    sums = np.add.reduceat(units.values, starts, axis=1, dtype=np.float32)
    start_s = grid.start_s + (count - 1) / 2 * grid.hop_s
    means = sums / np.diff(starts, append=units.shape[1])
    return TimeFrequency(means, replace(grid, start_s=start_s, hop_s=count * grid.hop_s))


def _checked(units: TimeFrequency, maker: str) -> TimeFrequency:
    if not isinstance(units, TimeFrequency):
        raise UnmaskError(
            f"give what unmask.{maker} returns, not a {type(units).__name__}. An array gets its "
            "times and bands from another result: unmask.TimeFrequency(array, other.grid)"
        )
    if units.values.ndim != 2 or units.values.dtype.kind not in "biuf":
        raise UnmaskError(f"{units} cannot be drawn; give real values shaped (bands, frames)")
    _check_frames(units.values)
    return units


def _check_frames(values: Array) -> None:
    if not values.size:
        raise UnmaskError("there is nothing to draw: the audio is shorter than one window")
