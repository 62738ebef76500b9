"""Mixing speech and noise at an exact SNR."""

from dataclasses import dataclass, field, replace

import numpy as np

from unmask.audio.arrays import as_mono, check_rate
from unmask.core.defaults import MARGIN_S
from unmask.core.errors import UnmaskError
from unmask.core.long_arrays import joined, mapped, pieces
from unmask.core.types import Array
from unmask.corpus.noise import Noise

LONGEST_MARGIN_S = 60.0
SNR_LIMIT_DB = 100.0
_DRAWS = 100
# A share of the energy. Below it an offset moves the SNR by under 0.005 dB, and the samples stay.
_NEGLIGIBLE_OFFSET = 1e-3


@dataclass(frozen=True, eq=False)
class Mixture:
    """Two stems of one length, (samples,). The speech has `margin` zeros at each end."""

    speech: Array = field(repr=False)
    noise: Array = field(repr=False)
    rate_hz: int
    snr_db: float
    margin: int

    @property
    def noisy(self) -> Array:
        return self.speech + self.noise

    @property
    def extent(self) -> slice:
        """Where the speech lies: everything but the margins."""
        return slice(self.margin, len(self.speech) - self.margin)


def mix(
    speech: Array,
    noise: Noise | Array,
    rate_hz: int,
    snr_db: float,
    *,
    seed: int | np.random.Generator = 0,
    margin_s: float = MARGIN_S,
) -> Mixture:
    """Add a random segment of noise that starts `margin_s` before the speech and ends as late.

    The speech keeps its level. The noise is scaled so that 10 log10(speech energy / noise energy)
    over the speech's extent, without the margins, is `snr_db`. A DC offset cannot be heard, so it
    is taken out of either stem first.

    `speech` and an array of `noise` are (samples,) at `rate_hz`. `seed` picks the segment. The
    `Mixture` has the stems `speech` and `noise`, their sum `noisy`, and the speech's `extent`.

    >>> speech, noise = np.random.default_rng(0).normal(size=(2, 16000))
    >>> mixture = mix(speech, noise, 16000, snr_db=20)
    >>> mixture.noisy.shape, round(float(mixture.noise[mixture.extent].std()), 2)
    ((24000,), 0.1)
    """
    speech, rate_hz = as_mono(speech, "speech"), check_rate(rate_hz)
    if not isinstance(noise, Noise):
        noise = Noise("array", (as_mono(noise, "noise"),), rate_hz)
    if noise.rate_hz != rate_hz:
        raise UnmaskError(
            f"the noise is at {noise.rate_hz} Hz and the speech at {rate_hz} Hz; "
            "load both at one rate"
        )
    mixture = mix_long(speech, noise, snr_db, np.random.default_rng(seed), margin_s)
    return replace(mixture, speech=np.asarray(mixture.speech), noise=np.asarray(mixture.noise))


def mix_long(
    speech: Array, noise: Noise, snr_db: float, rng: np.random.Generator, margin_s: float
) -> Mixture:
    """As `mix`, at the noise's rate. The recordings and the stems may be long arrays."""
    check_mixing(snr_db, margin_s)
    speech = _without_offset(speech, slice(None))
    if not speech.any():
        raise UnmaskError("the speech is silent, so it has no SNR; give a recording with sound")
    margin = round(margin_s * noise.rate_hz)
    extent, silence = slice(margin, margin + len(speech)), np.zeros(margin, np.float32)
    for _ in range(_DRAWS):  # A recording of separate events may have silent stretches.
        segment = _without_offset(noise.segment(len(speech) + 2 * margin, rng), extent)
        if noise_norm := _norm(segment[extent]):
            gain = _norm(speech) / noise_norm * 10 ** (-snr_db / 20)
            padded = joined([silence, speech, silence])
            return Mixture(padded, _scaled(segment, gain), noise.rate_hz, float(snr_db), margin)
    raise UnmaskError(f"the noise {noise.name} is almost all silence; trim the silence from it")


def check_mixing(snr_db: float, margin_s: float = MARGIN_S) -> None:
    """Refuse settings that `mix` would refuse, before any slow work."""
    if not abs(snr_db) <= SNR_LIMIT_DB:
        raise UnmaskError(f"the SNR is {snr_db} dB; give one within ±{SNR_LIMIT_DB:g} dB")
    if not 0 <= margin_s <= LONGEST_MARGIN_S:
        raise UnmaskError(f"the margin is {margin_s} s; give 0 to {LONGEST_MARGIN_S:g} s")


def _without_offset(samples: Array, extent: slice) -> Array:
    inner = samples[extent]
    offset = sum(float(one.sum(dtype=np.float64)) for one in pieces(inner)) / max(len(inner), 1)
    if offset**2 * len(inner) <= _NEGLIGIBLE_OFFSET * _norm(inner) ** 2:
        return samples
    return mapped(lambda piece: piece - np.float32(offset), samples)


def _scaled(samples: Array, gain: float) -> Array:
    return mapped(lambda piece: (piece * np.float64(gain)).astype(np.float32), samples)


def _norm(samples: Array) -> float:
    # In double precision, without a double-precision copy of a long recording.
    return float(
        np.sqrt(sum(np.einsum("i,i", one, one, dtype=np.float64) for one in pieces(samples)))
    )
