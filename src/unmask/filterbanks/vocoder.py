"""A cochlear implant, simulated for a normal ear: each band's envelope on noise or on a tone."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array

CARRIERS = "noise", "tone"
MAX_CHANNELS = 64
_ENVELOPE_RATE_HZ = 4000
_EMPHASIS_HZ = 1200
_TOP_SHARE = 0.95  # Of the Nyquist frequency.
# Greenwood's map has f = 165.4 (10^(2.1 x) - 0.88), so equal places are equal ratios of f + this.
_GREENWOOD_HZ = 165.4 * 0.88


@dataclass(frozen=True)
class Vocoder:
    """The settings of `vocode`, which describes them.

    >>> Vocoder(channels=4).edges_hz(16000).round()
    array([ 200.,  591., 1426., 3205., 7000.])
    """

    channels: int = 8
    carrier: str = "noise"
    maxima: int | None = None
    low_hz: float = 200.0
    high_hz: float = 7000.0
    envelope_hz: float = 160.0

    def __post_init__(self) -> None:
        if self.channels not in range(1, MAX_CHANNELS + 1):
            raise UnmaskError(f"channels={self.channels} must be from 1 to {MAX_CHANNELS}")
        if self.carrier not in CARRIERS:
            raise UnmaskError(f"carrier={self.carrier!r} must be {' or '.join(CARRIERS)}")
        if self.maxima is not None and self.maxima not in range(1, int(self.channels) + 1):
            raise UnmaskError(f"maxima={self.maxima} must be from 1 to channels={self.channels}")
        if not (50 <= self.low_hz <= 3000 and self.high_hz >= self.low_hz + 500):
            raise UnmaskError(
                f"low_hz={self.low_hz:g} must be from 50 to 3000, and high_hz={self.high_hz:g} "
                "at least 500 above it"
            )
        if not 1 <= self.envelope_hz <= 1000:
            raise UnmaskError(f"envelope_hz={self.envelope_hz:g} must be from 1 to 1000")

    def edges_hz(self, rate_hz: int) -> Array:
        """The bands' edges, (channels + 1,), evenly spaced along the cochlea."""
        ends = np.array([self.low_hz, min(self.high_hz, _TOP_SHARE * rate_hz / 2)]) + _GREENWOOD_HZ
        return np.geomspace(ends[0], ends[1], int(self.channels) + 1) - _GREENWOOD_HZ

    def apply(self, x: Array, rate_hz: int, rng: np.random.Generator) -> Array:
        """Vocode one microphone's sound, (samples,)."""
        hop, edges_hz = rate_hz // _ENVELOPE_RATE_HZ, self.edges_hz(rate_hz)
        # Silence at both ends lets the filters ring out, and makes any length long enough.
        lead = hop * _ENVELOPE_RATE_HZ // 20
        padded = np.pad(x.astype(np.float64), (lead, lead + -len(x) % hop))
        bands = [_filter(3, edges, rate_hz) for edges in pairwise(edges_hz)]
        smoothing = _filter(2, self.envelope_hz, rate_hz / hop)
        envelopes, energies = np.empty((len(bands), len(padded) // hop)), np.empty(len(bands))
        for number, band in enumerate(bands):
            subband = _both_ways(band, padded)
            energies[number] = subband @ subband
            rectified = np.abs(subband).reshape(-1, hop) @ np.full(hop, 1 / hop)
            envelopes[number] = _both_ways(smoothing, rectified)
        centres_hz = np.sqrt(edges_hz[:-1] * edges_hz[1:])
        if self.maxima:
            before = _energy(envelopes)
            envelopes *= _both_ways(smoothing, _largest(envelopes, centres_hz, int(self.maxima)))
            energies *= _energy(envelopes) / before
        vocoded = np.zeros(len(padded))
        for band, envelope, energy, hz in zip(bands, envelopes, energies, centres_hz, strict=True):
            modulator = _upsampled(np.maximum(envelope, 0), hop)
            if self.carrier == "noise":
                sound = _both_ways(band, modulator * rng.uniform(-1, 1, len(padded)))
            else:
                sound = modulator * np.sin(2 * np.pi * hz / rate_hz * np.arange(len(padded)))
            vocoded += sound * np.sqrt(energy / _energy(sound))
        return vocoded[lead : lead + len(x)].astype(np.float32)


def vocode(
    x: ArrayLike,
    rate_hz: int,
    *,
    channels: int = Vocoder.channels,
    carrier: str = Vocoder.carrier,
    maxima: int | None = Vocoder.maxima,
    low_hz: float = Vocoder.low_hz,
    high_hz: float = Vocoder.high_hz,
    envelope_hz: float = Vocoder.envelope_hz,
    seed: int = 0,
) -> Array:
    """Simulate a cochlear implant on audio, (samples,) or (microphones, samples).

    The sound is split into `channels` bands, evenly spaced along the cochlea from `low_hz` to
    `high_hz`, or to 95 % of the Nyquist frequency if that is lower. Each band is rectified and
    smoothed at `envelope_hz`, and modulates a `carrier`: "noise" in that band, drawn from `seed`,
    or a "tone" at its centre. With `maxima`, only that many of the largest envelopes sound at a
    time (n-of-m), judged after a pre-emphasis of 6 dB an octave up to 1200 Hz.

    Gives float32 of the same shape and timing, in which each band has the level that it had.

    >>> tone = np.sin(2 * np.pi * 900 * np.arange(16000) / 16000)
    >>> heard = vocode(tone, 16000, channels=4, carrier="tone")
    >>> int(np.abs(np.fft.rfft(heard)).argmax())  # The centre of the second band, in Hz.
    918
    """
    vocoder = Vocoder(channels, carrier, maxima, low_hz, high_hz, envelope_hz)
    audio, rate_hz, rng = as_audio(x), check_rate(rate_hz), np.random.default_rng(seed)
    rows = [vocoder.apply(row, rate_hz, rng) for row in np.atleast_2d(audio)]
    return np.reshape(rows, audio.shape)


@cache
def _filter(order: int, edges_hz: float | tuple[float, float], rate_hz: float) -> Array:
    from scipy.signal import butter

    kind = "bandpass" if isinstance(edges_hz, tuple) else "lowpass"
    return butter(order, edges_hz, kind, fs=rate_hz, output="sos")


def _both_ways(sections: Array, x: Array) -> Array:
    """Filter without delay, so that the bands stay in step with each other and with the input."""
    from scipy.signal import sosfilt

    # The offset keeps the tails in digital silence from becoming slow subnormal numbers.
    return sosfilt(sections, sosfilt(sections, x[..., ::-1] + 1e-30)[..., ::-1] + 1e-30)


def _largest(envelopes: Array, centres_hz: Array, count: int) -> Array:
    """1 for the `count` largest envelopes of each moment, else 0."""
    weighted = envelopes * (centres_hz / np.hypot(centres_hz, _EMPHASIS_HZ))[:, None]
    return (weighted >= np.partition(weighted, -count, axis=0)[-count]).astype(np.float64)


def _upsampled(envelope: Array, hop: int) -> Array:
    middles = hop * np.arange(len(envelope)) + (hop - 1) / 2
    return np.interp(np.arange(hop * len(envelope)), middles, envelope)


def _energy(x: Array) -> Array:
    return np.einsum("...t,...t->...", x, x) + 1e-200
