"""STOI (Taal et al., 2011) and extended STOI (Jensen and Taal, 2016).

Both correlate third-octave envelopes over every run of 30 frames, a "segment". An envelope that
does not vary, such as that of digital silence, correlates with nothing and counts as zero.
"""

import numpy as np

from unmask.audio.arrays import as_mono, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel, kernel_part
from unmask.core.types import Array
from unmask.metrics.pairs import as_processed
from unmask.metrics.stoi_resampling import RATE_HZ, to_stoi_rate
from unmask.metrics.third_octaves import BANDS, HOP, band_envelopes, speech_frames

_SEGMENT = 30
_CLIP = 1 + 10 ** (15 / 20)
# Below this share of its energy, what is left of a vector without its mean is rounding error.
_FLAT = 1e-13
# The kernels score this many segments side by side, so that their inner loops vectorise.
_LANES = 256


class StoiReference:
    """Clean speech, (samples,), analysed once to score any number of processed versions.

    Each version must have the same length and rate, and no delay. `unmask.score` checks for one.

    >>> clean = np.random.default_rng(0).normal(size=16000)
    >>> reference = StoiReference(clean, 16000)
    >>> [round(score, 3) for score in (*reference.both(clean / 2), reference.stoi(0 * clean))]
    [1.0, 1.0, 0.0]
    """

    def __init__(self, clean: Array, rate_hz: int) -> None:
        clean = as_mono(clean, "clean")
        self._length, self._rate_hz = len(clean), check_rate(rate_hz)
        resampled = to_stoi_rate(clean, self._rate_hz)
        self._starts = speech_frames(resampled)
        if len(self._starts) <= _SEGMENT:
            raise UnmaskError(
                f"too little speech to score: clean has {len(self._starts) * HOP / RATE_HZ:.2f} s "
                "within 40 dB of its loudest moment, and STOI needs at least "
                f"{(_SEGMENT + 1) * HOP / RATE_HZ:.1f} s. Use a longer stretch of speech"
            )
        self._clean = band_envelopes(resampled, self._starts)

    def stoi(self, processed: Array) -> float:
        """The STOI of one version, (samples,)."""
        return _stoi(self._clean, self._envelopes(processed))

    def estoi(self, processed: Array) -> float:
        """The ESTOI of one version, (samples,)."""
        return _estoi(self._clean, self._envelopes(processed))

    def both(self, processed: Array) -> tuple[float, float]:
        """STOI and ESTOI, from one analysis."""
        envelopes = self._envelopes(processed)
        return _stoi(self._clean, envelopes), _estoi(self._clean, envelopes)

    def _envelopes(self, processed: Array) -> Array:
        resampled = to_stoi_rate(as_processed(processed, self._length), self._rate_hz)
        return band_envelopes(resampled, self._starts)


def stoi(clean: Array, processed: Array, rate_hz: int) -> float:
    """Short-time objective intelligibility: 1 for clean speech, about 0.4 for noise alone.

    `clean` and `processed` are (samples,) at `rate_hz`, equally long and aligned; `unmask.score`
    also checks for a delay. Raises `UnmaskError` if `clean` holds under 0.4 s of speech.

    >>> clean = np.random.default_rng(0).normal(size=16000)
    >>> round(stoi(clean, clean / 2, rate_hz=16000), 3)
    1.0
    """
    return StoiReference(clean, rate_hz).stoi(processed)


def estoi(clean: Array, processed: Array, rate_hz: int) -> float:
    """Extended STOI, which also suits modulated noise: 1 for clean speech, 0 for noise alone.

    `clean` and `processed` are (samples,) at `rate_hz`, equally long and aligned, as for `stoi`.

    >>> clean, noise = np.random.default_rng(0).normal(size=(2, 160000))
    >>> abs(estoi(clean, noise, rate_hz=16000)) < 0.05
    True
    """
    return StoiReference(clean, rate_hz).estoi(processed)


@kernel_part
def _moments(envelope: Array, mean: Array, energy: Array, scale: Array) -> None:
    """For the segment at each lane: its mean, its energy, and 1 / its norm without the mean."""
    for s in range(len(mean)):
        total = squares = 0.0
        for k in range(_SEGMENT):
            total += envelope[s + k]
            squares += envelope[s + k] ** 2
        mean[s], energy[s] = total / _SEGMENT, squares
    for s in range(len(mean)):
        scale[s] = _inverse_norm(mean[s] * _SEGMENT, energy[s], _SEGMENT)


@kernel_part
def _inverse_norm(total: float, squares: float, count: int) -> float:
    """1 / the norm of a vector without its mean, or 0 if the vector is flat."""
    spread = squares - total * total / count
    return 1 / np.sqrt(spread) if spread > _FLAT * squares else 0.0


@kernel
def _stoi(clean: Array, processed: Array) -> float:
    """Taal et al. (2011), equations 2 to 6."""
    segments = clean.shape[1] - _SEGMENT + 1
    work = np.empty((6, _LANES))
    score = 0.0
    for first in range(0, segments, _LANES):
        lanes = min(_LANES, segments - first)
        x_mean, x_energy, x_scale = work[0, :lanes], work[1, :lanes], work[2, :lanes]
        y_mean, y_energy, y_scale = work[3, :lanes], work[4, :lanes], work[5, :lanes]
        for band in range(BANDS):
            x, y = clean[band, first:], processed[band, first:]
            _moments(x, x_mean, x_energy, x_scale)
            _moments(y, y_mean, y_energy, y_scale)
            for s in range(lanes):
                gain = np.sqrt(x_energy[s] / y_energy[s]) if y_energy[s] > 0 else 0.0
                total = squares = product = 0.0
                for k in range(_SEGMENT):
                    scaled, ceiling = gain * y[s + k], _CLIP * x[s + k]
                    clipped = scaled if scaled < ceiling else ceiling
                    total += clipped
                    squares += clipped * clipped
                    product += clipped * x[s + k]
                covariance = product - total * x_mean[s]
                score += covariance * x_scale[s] * _inverse_norm(total, squares, _SEGMENT)
    return score / (segments * BANDS)


@kernel
def _estoi(clean: Array, processed: Array) -> float:
    """Normalise each segment along time, then correlate each of its frames across bands."""
    segments = clean.shape[1] - _SEGMENT + 1
    x_mean, x_scale = np.empty((BANDS, _LANES)), np.empty((BANDS, _LANES))
    y_mean, y_scale = np.empty((BANDS, _LANES)), np.empty((BANDS, _LANES))
    energy = np.empty(_LANES)
    score = 0.0
    for first in range(0, segments, _LANES):
        lanes = min(_LANES, segments - first)
        for band in range(BANDS):
            _moments(clean[band, first:], x_mean[band, :lanes], energy, x_scale[band])
            _moments(processed[band, first:], y_mean[band, :lanes], energy, y_scale[band])
        for k in range(_SEGMENT):
            at = np.uint64(first + k)  # Unsigned indices need no check for wrapping around.
            for s in range(np.uint64(lanes)):
                x_total = y_total = x_squares = y_squares = product = 0.0
                for band in range(BANDS):
                    x = (clean[band, at + s] - x_mean[band, s]) * x_scale[band, s]
                    y = (processed[band, at + s] - y_mean[band, s]) * y_scale[band, s]
                    x_total += x
                    y_total += y
                    x_squares += x * x
                    y_squares += y * y
                    product += x * y
                score += (
                    (product - x_total * y_total / BANDS)
                    * _inverse_norm(x_total, x_squares, BANDS)
                    * _inverse_norm(y_total, y_squares, BANDS)
                )
    return score / (segments * _SEGMENT)
