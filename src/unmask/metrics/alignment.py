"""Finding and removing the delay between a recording and its reference."""

import numpy as np

from unmask.audio.resampling import resample
from unmask.core.types import Array

SEARCH_S = 5
"""Delays are sought up to this far, plus the difference in length, but never past a minute."""
TOLERATED_LAG_MS = 1
"""Ordinary filters, and the distance between two ears, delay sound by less than this."""
EXCERPT_S = 8
_LONGEST_SEARCH_S = 60
# A peak must be this many times the RMS around it, which chance likeness seldom reaches.
_PROMINENCE = 11
_BACKGROUND_S = 0.05
_FADE = 64
_WHITENING_FFT = 2048
_RIVAL = 0.7


def find_lag(
    clean: Array, processed: Array, rate_hz: int, excerpt_s: int = EXCERPT_S, ppm: int = 0
) -> int | None:
    """How many samples `processed` is late (negative: early), or None if no lag stands out.

    Both are float32 (samples,). The lag is the peak of the whitened cross-correlation over the
    loudest part of `clean`. Sound that keeps no waveform, such as vocoded speech, has no peak.
    `ppm` is a guess at how much longer `processed` has become by the drift of its clock.
    """
    start = _loudest_start(clean, rate_hz, excerpt_s)
    excerpt = resample(clean[start : start + excerpt_s * rate_hz], 10**6, 10**6 + ppm)
    reach = min(SEARCH_S * rate_hz + abs(len(clean) - len(processed)), _LONGEST_SEARCH_S * rate_hz)
    begin = max(start - reach, 0)
    searched = processed[begin : start + len(excerpt) + reach]
    if not (excerpt.any() and searched.any()):
        return None
    lags = np.arange(1 - len(excerpt), len(searched)) + begin - start
    strength = np.abs(whitened_correlation(excerpt, searched))
    # Repeated material and strong echoes give several peaks: take the one nearest to no delay.
    rivals = lags[strength >= _RIVAL * strength.max()]
    distance = np.abs(lags - rivals[np.abs(rivals).argmin()])
    near = distance <= rate_hz // 1000
    background = np.sqrt(np.mean(strength[distance <= _BACKGROUND_S * rate_hz] ** 2))
    if strength[near].max() <= _PROMINENCE * background:
        return None
    return int(lags[near][strength[near].argmax()])


def overlap(clean: Array, processed: Array, lag: int) -> tuple[Array, Array]:
    """Views of the stretch that both signals, (..., samples), hold once the lag is removed."""
    clean, processed = clean[..., max(-lag, 0) :], processed[..., max(lag, 0) :]
    length = min(clean.shape[-1], processed.shape[-1])
    return clean[..., :length], processed[..., :length]


def _loudest_start(x: Array, rate_hz: int, excerpt_s: int) -> int:
    if len(x) <= excerpt_s * rate_hz:
        return 0
    seconds = x[: len(x) // rate_hz * rate_hz].reshape(-1, rate_hz)
    levels = np.sqrt(np.einsum("st,st->s", seconds, seconds))
    return int(np.convolve(levels, np.ones(excerpt_s), "valid").argmax()) * rate_hz


def whitened_correlation(x: Array, y: Array) -> Array:
    """At shifts of y from 1 - len(x) to len(y) - 1. Whitening removes the pitch's side peaks."""
    count = len(x) + len(y) - 1
    size = 1 << count.bit_length()
    cross = np.fft.rfft(_faded(x[::-1]), size, norm="ortho")
    cross *= np.fft.rfft(_faded(y), size, norm="ortho")
    # Whitening bin by bin would take the repeats of a looped signal for echoes, and cancel them.
    width = max(size // _WHITENING_FFT, 1)
    magnitude = np.abs(cross[1:]).reshape(-1, width).mean(axis=1)
    # The floor keeps bands that hold only rounding noise from being raised too.
    magnitude += 1e-3 * magnitude.mean() + np.finfo(np.float32).tiny
    cross[0] = 0
    cross[1:] /= np.interp(
        np.arange(size // 2), (np.arange(len(magnitude)) + 0.5) * width, magnitude
    )
    return np.fft.irfft(cross, size)[:count]


def _faded(x: Array) -> Array:
    """Peak-normalised, with soft ends: once whitened, two abrupt ends would match each other."""
    faded = x / np.abs(x).max()
    rise = np.hanning(2 * _FADE + 2)[1 : min(_FADE, len(x)) + 1]
    faded[: len(rise)] *= rise
    faded[-len(rise) :] *= rise[::-1]
    return faded
