"""Following a delay through a recording, since two devices' clocks never run quite alike."""

from functools import cache
from itertools import combinations
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.types import Array
from unmask.metrics.alignment import SEARCH_S, find_lag, whitened_correlation

MAX_PPM = 500
_WINDOW_S = 0.5
# Drift can move a window's peak this far either way.
_SMEAR_S = MAX_PPM / 1e6 * _WINDOW_S / 2
_GUESSES_PPM = 0, 200, -200, 400, -400
_MOST_WINDOWS = 20
_REACH_S = 0.1
_PROMINENCE = 8
_ON_LINE_S = 1.5e-4
# In samples. Less drift than this over a whole recording changes no score.
_NEGLIGIBLE = 0.2
_TAPS, _PHASES = 64, 1024


class Drift(NamedTuple):
    """Sample n of the reference is sample n + lag + slope * n of the recording."""

    lag: float
    slope: float


class _Peak(NamedTuple):
    """At sample `at` of the reference: the best lag, and the strength of every lag from `first`."""

    at: int
    lag: float
    first: int
    strength: Array

    def allows(self, lag: float, rate_hz: int) -> bool:
        """Whether this lag fits too, as that of the direct sound does beside an echo's."""
        index, smear = round(lag) - self.first, max(round(_SMEAR_S * rate_hz), 2)
        near = self.strength[max(index - smear, 0) : max(index + smear + 1, 0)]
        return bool(near.max(initial=0) > 0.4 * self.strength.max())


def find_drifting_lag(clean: Array, processed: Array, rate_hz: int) -> int | None:
    """As `find_lag`, where drift smears its peak: in a short excerpt, at several speeds."""
    lags = (find_lag(clean, processed, rate_hz, 1, ppm) for ppm in _GUESSES_PPM)
    return next((lag for lag in lags if lag is not None), None)


def find_drift(clean: Array, processed: Array, rate_hz: int, lag: int) -> Drift | None:
    """The straight line that the delay follows, or None if it stays at about `lag`.

    Both are float32 (samples,). A delay that jumps, as after an edit or a dropout, is an error.
    """
    peaks = _peaks(clean, processed, rate_hz, lag)
    if len(peaks) < 4:
        return None
    at, lags = np.array([(peak.at, peak.lag) for peak in peaks]).T
    on_line = _most_on_a_line(at, lags, _ON_LINE_S * rate_hz)
    slope, start = np.polyfit(at[on_line], lags[on_line], 1) if on_line.sum() > 2 else (0.0, lag)
    scatter = np.std((lags - slope * at)[on_line])
    is_real = abs(slope) * np.ptp(at[on_line]) > max(_NEGLIGIBLE, 6 * scatter)
    if sum(not peak.allows(start + slope * peak.at, rate_hz) for peak in peaks) >= 2:
        low, high = (1000 * end / rate_hz for end in (lags.min(), lags.max()))
        raise UnmaskError(
            f"the delay changes within the recording, between {low:.1f} and {high:.1f} ms, and "
            f"not as clocks drift, steadily and by under {MAX_PPM} ppm. Cut both at each edit or "
            "dropout, and score the pieces"
        )
    if not is_real:
        return None
    drift = Drift(float(start), float(slope))
    for _ in range(2):
        drift = _refined(clean, processed, rate_hz, drift, [peak.at for peak in peaks])
    return drift


def without_drift(clean: Array, processed: Array, drift: Drift) -> tuple[Array, Array]:
    """What both, (channels, samples), hold, with `processed` on the clock of `clean`."""
    step = 1 + drift.slope
    first = max(ceil(-drift.lag / step), 0)
    stop = max(min(floor((processed.shape[1] - 1 - drift.lag) / step) + 1, clean.shape[1]), first)
    steady = np.empty((len(processed), stop - first), np.float32)
    for x, y in zip(processed, steady, strict=True):
        _interpolate(np.ascontiguousarray(x), drift.lag + first * step, step, _sincs(), y)
    return clean[:, first:stop], steady


def _peaks(clean: Array, processed: Array, rate_hz: int, lag: int) -> list[_Peak]:
    """The delay in the loudest window of each part of the overlap, where one stands out."""
    window, first = round(_WINDOW_S * rate_hz), max(-lag, 0)
    count = (min(len(clean), len(processed) - lag) - first) // window
    if count < 4:
        return []
    windows = clean[first : first + count * window].reshape(count, window)
    energy = np.einsum("wt,wt->w", windows, windows)
    parts = np.array_split(np.arange(count), min(count, _MOST_WINDOWS))
    starts = [first + window * int(part[energy[part].argmax()]) for part in parts]

    def search(start: int, reach_s: float) -> _Peak | None:
        reach = round(reach_s * rate_hz + MAX_PPM / 1e6 * len(clean))
        begin = max(start + lag - reach, 0)
        searched = processed[begin : start + lag + window + reach]
        return _peak(clean[start : start + window], searched, start, begin - start)

    found = {start: search(start, _REACH_S) for start in starts}
    lost = [start for start in starts if found[start] is None]
    if len(starts) - len(lost) >= 2 and len(lost) >= 2:  # An edit may have moved them further.
        for start in {*lost[:2], *lost[-2:]}:
            if peak := search(start, SEARCH_S):
                # Material that is played again also matches elsewhere, with no edit.
                there = clean[max(start + round(peak.lag) - lag, 0) :][:window]
                is_repeat = _peak(clean[start : start + window], there, start, 0)
                found[start] = None if is_repeat else peak
    return [peak for peak in found.values() if peak]


def _peak(excerpt: Array, searched: Array, start: int, offset: int) -> _Peak | None:
    if not (excerpt.any() and searched.any()):
        return None
    correlation = whitened_correlation(excerpt, searched)
    strength, first = np.abs(correlation), offset + 1 - len(excerpt)
    top, half = int(strength.argmax()), _TAPS // 2
    around = strength[max(top - len(excerpt) // 10, 0) : top + len(excerpt) // 10]
    is_inside = half <= top < len(strength) - half - 1
    if not is_inside or strength[top] <= _PROMINENCE * np.sqrt(np.mean(around**2)):
        return None
    between = np.empty(65, np.float32)
    _interpolate(correlation, top - 1.0, 1 / 32, _sincs(), between)
    lag = first + top - 1 + int(np.abs(between).argmax()) / 32
    return _Peak(start + len(excerpt) // 2, lag, first, strength)


def _refined(clean: Array, processed: Array, rate_hz: int, drift: Drift, at: list[int]) -> Drift:
    """Drift smears each window's peak, so what is left of it is measured again without it."""
    half, step, peaks = round(_WINDOW_S * rate_hz) // 2, 1 + drift.slope, []
    processed, steady = np.ascontiguousarray(processed), np.empty(2 * half, np.float32)
    for start in np.subtract(at, half):
        _interpolate(processed, drift.lag + start * step, step, _sincs(), steady)
        peak = _peak(clean[start : start + 2 * half], steady, start, 0)
        if peak and abs(peak.lag) <= _ON_LINE_S * rate_hz:
            peaks.append((peak.at, peak.lag))
    if len(peaks) < 3:
        return drift
    places, lags = np.transpose(peaks)
    slope, lag = np.polyfit(places, lags, 1)
    return Drift(drift.lag + float(lag), drift.slope + float(slope))


def _most_on_a_line(at: Array, lags: Array, tolerance: float) -> Array:
    """Which points lie on the line that most of them share. A level line wins a tie."""
    pairs = np.array([*combinations(range(len(at)), 2)]).T
    slopes = np.r_[
        np.zeros(len(at)), np.diff(lags[pairs], axis=0)[0] / np.diff(at[pairs], axis=0)[0]
    ]
    through = np.r_[np.arange(len(at)), pairs[0]]
    misses = lags - lags[through, None] - slopes[:, None] * (at - at[through, None])
    on_line = (np.abs(misses) <= tolerance)[np.abs(slopes) <= 1.1 * MAX_PPM / 1e6]
    return on_line[on_line.sum(axis=1).argmax()]


@cache
def _sincs() -> Array:
    """Windowed sincs for each fraction of a sample, (phases + 1, taps)."""
    offsets = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    taper = np.i0(6 * np.sqrt(1 - (2 * offsets / _TAPS) ** 2)) / np.i0(6)
    return (np.sinc(offsets) * taper).astype(np.float32)


@kernel
def _interpolate(x: Array, start: float, step: float, sincs: Array, y: Array) -> None:
    """y[n] = x(start + n * step). soxr cannot start between two samples."""
    for n in range(len(y)):
        place = start + n * step
        first = floor(place) - (_TAPS // 2 - 1)
        taps = sincs[round((place - floor(place)) * _PHASES), max(-first, 0) :]
        inside = x[max(first, 0) : max(first + _TAPS, 0)]
        total = np.float32(0)
        for k in range(len(inside)):
            total += taps[k] * inside[k]
        y[n] = total
