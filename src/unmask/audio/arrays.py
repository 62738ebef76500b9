"""Checks on audio given as arrays, and the limits that arrays and files share."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from unmask.core.errors import UnmaskError
from unmask.core.types import Array

MIN_RATE_HZ = 8_000
MAX_RATE_HZ = 192_000
MAX_CHANNELS = 8
MAX_SAMPLE = 1e10  # Above any unscaled integer sample, and far below where squares overflow.


def as_audio(x: ArrayLike, name: str = "x") -> Array:
    """Give `x` as float32, shaped (samples,) or (channels, samples) as it came.

    Integers are scaled by their type, so that full scale is 1. Float32 input is not copied.
    """
    audio = np.asarray(x)
    if audio.dtype.kind not in "fiu":
        raise UnmaskError(f"{name} must be an array of real samples, not of {audio.dtype}")
    _check_layout(audio.shape, name)
    if audio.dtype.kind != "f":
        return _scale_integers(audio, name)
    if audio.dtype != np.float32:
        with np.errstate(over="ignore"):
            audio = audio.astype(np.float32)
    if not (audio.size < 4096 and np.vdot(audio, audio) < MAX_SAMPLE):  # Quick, for a live block.
        _check_values(audio, name)
    return audio


def as_mono(x: ArrayLike, name: str = "x") -> Array:
    """Give one channel as float32, shaped (samples,)."""
    audio = as_audio(x, name)
    if audio.ndim == 2 and len(audio) > 1:
        raise UnmaskError(
            f"{name} has {len(audio)} channels, but one is needed; "
            f"pass {name}[0] or {name}.mean(axis=0)"
        )
    return audio.reshape(-1)


def check_rate(rate_hz: float) -> int:
    """Give a sample rate as an int, if it is a whole number within the limits."""
    if not isinstance(rate_hz, Real):
        raise UnmaskError(f"rate_hz must be a number, such as 16000, not {type(rate_hz).__name__}")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ or rate_hz != int(rate_hz):
        raise UnmaskError(
            f"the sample rate is {rate_hz} Hz, but must be a whole number "
            f"from {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz"
        )
    return int(rate_hz)


def _check_values(audio: Array, name: str) -> None:
    peak = np.maximum(audio.max(), -audio.min())
    if not np.isfinite(peak):
        raise UnmaskError(f"{name} holds NaN or infinite samples; remove or replace them")
    if peak > MAX_SAMPLE:
        raise UnmaskError(
            f"{name} holds a sample of {peak:.1e}, where full scale is 1; "
            "it is damaged, or was read in the wrong format"
        )


def _check_layout(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (1, 2):
        raise UnmaskError(
            f"{name} has shape {shape}, but must be (samples,) or (channels, samples)"
        )
    if len(shape) == 1 or 1 <= shape[0] <= MAX_CHANNELS:
        return
    if 1 <= shape[1] <= MAX_CHANNELS:
        raise UnmaskError(
            f"{name} has shape {shape}, which looks like (samples, channels); "
            f"time must be last, so pass {name}.T"
        )
    raise UnmaskError(
        f"{name} has shape {shape}, but must be (channels, samples) "
        f"with 1 to {MAX_CHANNELS} channels"
    )


def _scale_integers(audio: Array, name: str) -> Array:
    if audio.itemsize > 4:
        # No recording has 64 bits: these are Python ints or widened samples, of unknown scale.
        raise UnmaskError(
            f"{name} holds {audio.dtype} values, whose full scale is unknown; "
            "convert them to floats, int16 or int32"
        )
    scaled = audio.astype(np.float32)
    scaled *= 2.0 ** (1 - 8 * audio.itemsize)
    if audio.dtype.kind == "u":
        scaled -= 1
    return scaled
