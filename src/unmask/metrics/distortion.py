"""Scale-invariant signal-to-distortion ratio (Le Roux et al., 2019)."""

import numpy as np

from unmask.audio.arrays import as_mono
from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.types import Array
from unmask.metrics.pairs import as_processed

LIMIT_DB = 150.0
"""About what float32 audio can resolve. The limit keeps means finite and JSON valid."""


def si_sdr(clean: Array, processed: Array) -> float:
    """The energy of the best-fitting multiple of `clean` over that of the rest, in dB.

    `clean` and `processed` are (samples,) and lose their means first. The result lies within
    +/-150 dB, and an exact copy scores 150. Silence raises `UnmaskError`.

    >>> clean, noise = np.random.default_rng(0).normal(size=(2, 16000))
    >>> round(si_sdr(clean, 3 * (clean + noise / 10)))
    20
    """
    clean = as_mono(clean, "clean")
    processed = as_processed(processed, len(clean))
    for name, x in ("clean", clean), ("processed", processed):
        if is_silent(x):
            raise UnmaskError(f"{name} is silent, so SI-SDR is undefined. Check the recording")
    with np.errstate(divide="ignore"):
        return float(np.clip(10 * np.log10(_ratio(clean, processed)), -LIMIT_DB, LIMIT_DB))


def is_silent(x: Array) -> bool:
    """Whether (samples,) holds nothing but a constant."""
    return len(x) == 0 or bool(x.min() == x.max())


@kernel
def _ratio(x: Array, y: Array) -> float:
    # Sums in double precision, without a double-precision copy of a long recording.
    x_mean = y_mean = energy = product = residual = 0.0
    for i in range(len(x)):
        x_mean += x[i]
        y_mean += y[i]
    x_mean, y_mean = x_mean / len(x), y_mean / len(x)
    for i in range(len(x)):
        energy += (x[i] - x_mean) ** 2
        product += (x[i] - x_mean) * (y[i] - y_mean)
    gain = product / energy
    for i in range(len(x)):
        residual += (y[i] - y_mean - gain * (x[i] - x_mean)) ** 2
    return gain * product / residual
