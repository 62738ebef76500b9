"""Finding a sentence inside a noise, as in a babble that was summed from it elsewhere."""

import numpy as np
from scipy import fft

from unmask.audio.resampling import resample
from unmask.core.types import Array
from unmask.corpus.noise import Noise
from unmask.corpus.pauses import LONGEST_S

_RATE_HZ = 2000
_FRAME = 128
_BLOCK = 1 << 16
_OVERLAP = round(LONGEST_S * _RATE_HZ)
# Standard deviations of the correlation of unrelated sounds.
_CERTAIN = 11


class NoiseSearch:
    """A noise, analysed once, to be searched for the waveforms of sentences."""

    def __init__(self, noise: Noise) -> None:
        flat = np.concatenate([_flattened(one, noise.rate_hz) for one in noise.recordings])
        starts = range(0, max(len(flat) - _OVERLAP, 1), _BLOCK - _OVERLAP)
        self._spectra = [fft.rfft(flat[at : at + _BLOCK], _BLOCK) for at in starts]

    def holds(self, sentence: Array, rate_hz: int) -> bool:
        flat = _flattened(sentence, rate_hz)[:_OVERLAP]
        spectrum = fft.rfft(flat, _BLOCK).conj()
        chance = float(np.linalg.norm(flat))
        return any(_stands_out(fft.irfft(spectrum * one), chance) for one in self._spectra)


def _stands_out(correlation: Array, chance: float) -> bool:
    """A hum that both share raises the correlation at every period, and a sentence at one lag."""
    top = int(np.abs(correlation).argmax())
    around = correlation.take(top + np.r_[-500:-20, 20:500], mode="wrap")
    return bool(abs(correlation[top]) > _CERTAIN * max(chance, around.std()))


def _flattened(x: Array, rate_hz: int) -> Array:
    """The lowest kilohertz with its phases alone, at unit RMS, so that chance likeness is known."""
    low = resample(x, rate_hz, _RATE_HZ)
    hop, window = _FRAME // 2, np.sin(np.pi * np.arange(_FRAME, dtype=np.float32) / _FRAME)
    padded = np.pad(low, (hop, 2 * _FRAME - len(low) % _FRAME))
    flat = np.zeros_like(padded)
    for span in slice(0, -hop), slice(hop, None):  # The frames of each do not overlap.
        spectra = fft.rfft(padded[span].reshape(-1, _FRAME) * window)
        spectra[:, : 100 * _FRAME // _RATE_HZ] = 0  # Speech has little there.
        spectra /= np.abs(spectra) + np.float32(1e-20)
        flat[span] += (fft.irfft(spectra, norm="ortho") * window).ravel()
    return flat
