"""A cochlear implant, simulated for a normal ear: each band's envelope on noise or on a tone."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel, kernel_part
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
        sound = np.empty_like(padded)  # Each band in turn: new memory costs more than filtering.
        for number, band in enumerate(bands):
            sound[:] = padded
            _both_ways(band, sound)
            energies[number] = sound @ sound
            envelopes[number] = np.abs(sound, out=sound).reshape(-1, hop) @ np.full(hop, 1 / hop)
            _both_ways(smoothing, envelopes[number])
        centres_hz = np.sqrt(edges_hz[:-1] * edges_hz[1:])
        if self.maxima:
            before, gates = _energy(envelopes), _largest(envelopes, centres_hz, int(self.maxima))
            for gate in gates:
                _both_ways(smoothing, gate)
            envelopes *= gates
            energies *= _energy(envelopes) / before
        vocoded = np.zeros(len(padded))
        for band, envelope, energy, hz in zip(bands, envelopes, energies, centres_hz, strict=True):
            if self.carrier == "noise":
                np.subtract(rng.random(out=sound), 0.5, out=sound)
                _modulate(sound, envelope, hop)
                _both_ways(band, sound)
            else:
                np.sin(2 * np.pi * hz / rate_hz * np.arange(len(padded)), out=sound)
                _modulate(sound, envelope, hop)
            sound *= np.sqrt(energy / _energy(sound))
            vocoded += sound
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
    """A Butterworth filter as three second-order sections, of which the last may do nothing."""
    from scipy.signal import butter

    kind = "bandpass" if isinstance(edges_hz, tuple) else "lowpass"
    sections = butter(order, edges_hz, kind, fs=rate_hz, output="sos")
    return np.vstack([sections, np.tile([1.0, 0, 0, 1, 0, 0], (3 - len(sections), 1))])


@kernel_part
def _biquad(section: Array, x: float, state: tuple[float, float]) -> tuple[float, Any]:
    y = section[0] * x + state[0]
    return y, (section[1] * x + state[1] - section[4] * y, section[2] * x - section[5] * y)


@kernel
def _both_ways(sections: Array, x: Array) -> None:
    """Filter in place through three sections, without delay, so that the bands stay in step."""
    own = sections.copy()  # The compiler can then tell that x is no part of them.
    for step in -1, 1:
        direction = x[::step]
        first = second = third = (0.0, 0.0)
        for n in range(len(direction)):
            # The offset keeps the tails in digital silence from becoming slow subnormal numbers.
            y, first = _biquad(own[0], direction[n] + 1e-30, first)
            y, second = _biquad(own[1], y, second)
            direction[n], third = _biquad(own[2], y, third)


def _largest(envelopes: Array, centres_hz: Array, count: int) -> Array:
    """1 for the `count` largest envelopes of each moment, else 0."""
    weighted = envelopes * (centres_hz / np.hypot(centres_hz, _EMPHASIS_HZ))[:, None]
    return (weighted >= np.partition(weighted, -count, axis=0)[-count]).astype(np.float64)


@kernel
def _modulate(sound: Array, envelope: Array, hop: int) -> None:
    """Multiply by the envelope, whose values stand in the middle of each `hop` samples."""
    for n in range(len(sound)):
        place = max((n - (hop - 1) / 2) / hop, 0.0)
        index = int(place)
        here, after = max(envelope[index], 0), max(envelope[min(index + 1, len(envelope) - 1)], 0)
        sound[n] *= here + (place - index) * (after - here)


def _energy(x: Array) -> Array:
    return np.einsum("...t,...t->...", x, x) + 1e-200
