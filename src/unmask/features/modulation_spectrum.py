"""The modulation spectrum of a broadband intensity envelope (May, Bentsen and Dau 2015, Fig. 1)."""

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_mono, check_rate
from unmask.audio.resampling import resample
from unmask.core.errors import UnmaskError
from unmask.core.types import Array

CENTRES_HZ = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_ENVELOPE_HZ = 1200
_FADE_S = 0.01


def modulation_spectrum(x: ArrayLike, rate_hz: int, centres_hz: ArrayLike = CENTRES_HZ) -> Array:
    """The modulation index of one channel in an octave around each of `centres_hz`, (centres,).

    It is the amplitude of the squared signal in that octave, over its mean. A carrier times
    1 + m sin gives 2m / (1 + m^2 / 2). Unlike the first author's routine, it pads nothing, so the
    result does not depend on the length.

    >>> time_s = np.arange(4 * 16000) / 16000
    >>> tone = np.sin(2 * np.pi * 1000 * time_s) * (1 + 0.2 * np.sin(2 * np.pi * 4 * time_s))
    >>> modulation_spectrum(tone, 16000, centres_hz=[4]).round(2)
    array([0.39])
    """
    audio, centres = as_mono(x), np.atleast_1d(np.asarray(centres_hz, float))
    if not (centres.size and centres.min() > 0 and centres.max() <= check_rate(rate_hz) / 4):
        raise UnmaskError(
            f"centres_hz={centres_hz!r} must lie above 0 and up to {rate_hz / 4:g} Hz"
        )
    if len(audio) < rate_hz * max(1 / centres.min(), 4 * _FADE_S):
        raise UnmaskError(
            f"{len(audio) / rate_hz:.2f} s is too short to show modulation at "
            f"{centres.min():g} Hz; give at least {max(1 / centres.min(), 4 * _FADE_S):g} s"
        )
    if audio.min() == audio.max():
        raise UnmaskError("the signal is silent, so it has no modulation; give one with sound")
    centred = audio - audio.mean()
    envelope_hz = max(_ENVELOPE_HZ, round(4 * centres.max()))
    envelope = np.abs(resample((centred / np.abs(centred).max()) ** 2, rate_hz, envelope_hz))
    fade = round(_FADE_S * envelope_hz)
    rise = np.sin(np.pi / 2 * np.arange(fade) / fade) ** 2
    envelope[:fade] *= rise
    envelope[-fade:] *= rise[::-1]
    spectrum = np.abs(np.fft.rfft(envelope.astype(float)))
    hz = np.fft.rfftfreq(len(envelope), 1 / envelope_hz)
    octaves = ((hz > centre / 2**0.5) & (hz < centre * 2**0.5) for centre in centres)
    return np.array([2 * np.linalg.norm(spectrum[octave]) / spectrum[0] for octave in octaves])
