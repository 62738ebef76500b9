"""STOI's front end: drop the silent frames, then measure 15 third-octave bands at 10 kHz."""

import numpy as np

from unmask.core.jit import kernel
from unmask.core.types import Array
from unmask.metrics.stoi_resampling import RATE_HZ

HOP = 128
BANDS = 15
_FRAME = 2 * HOP
_FFT = 512
_RANGE_DB = 40
_BLOCK_FRAMES = 128
_WINDOW = np.hanning(_FRAME + 2)[1:-1].astype(np.float32)
_EDGE_BINS = np.rint(150 * 2 ** ((np.arange(BANDS + 1) - 0.5) / 3) * _FFT / RATE_HZ).astype(int)


def speech_frames(clean: Array) -> Array:
    """The first samples of the frames that lie within 40 dB of the loudest."""
    starts = np.arange(0, len(clean) - _FRAME, HOP)
    energy = np.empty(len(starts))
    _frame_energy(clean, _WINDOW, energy)
    return starts[energy > energy.max(initial=0) * 10 ** (-_RANGE_DB / 10)]


def band_envelopes(x: Array, starts: Array) -> Array:
    """Magnitudes, (bands, len(starts) - 1), of the frames at `starts` once overlapped and added.

    Taal et al. (2011), equation 1, up to a constant factor. As in their code, the last frame is
    not measured.
    """
    envelopes = np.empty((BANDS, len(starts) - 1))
    frames = np.zeros((_BLOCK_FRAMES, _FFT), np.float32)
    for first in range(0, envelopes.shape[1], _BLOCK_FRAMES):
        block = frames[: envelopes.shape[1] - first]
        _reframe(x, starts, first, _WINDOW, block)
        # With a norm NumPy keeps to its single-precision transform, which is the faster one.
        spectra = np.fft.rfft(block, norm="forward")
        _sum_bands(spectra.view(np.float32), 2 * _EDGE_BINS, envelopes, first)
    return envelopes


@kernel
def _frame_energy(x: Array, window: Array, energy: Array) -> None:
    for t in range(len(energy)):
        frame = x[t * HOP :]
        total = 0.0
        for i in range(_FRAME):
            total += np.float64(window[i] * frame[i]) ** 2
        energy[t] = total


@kernel
def _reframe(x: Array, starts: Array, first: int, window: Array, frames: Array) -> None:
    """Each frame of the overlap-added signal is one kept frame and half of each neighbour."""
    rise, fall = window[:HOP], window[HOP:]
    for row in range(len(frames)):
        t = first + row
        head, tail = x[starts[t] :], x[starts[t] + HOP :]
        before, after = x[starts[max(t - 1, 0)] + HOP :], x[starts[t + 1] :]
        has_before = np.float32(t > 0)
        left, right = frames[row], frames[row, HOP:]
        for i in range(HOP):
            left[i] = rise[i] * (rise[i] * head[i] + has_before * fall[i] * before[i])
        for i in range(HOP):
            right[i] = fall[i] * (fall[i] * tail[i] + rise[i] * after[i])


@kernel
def _sum_bands(spectra: Array, edges: Array, envelopes: Array, first: int) -> None:
    for t in range(len(spectra)):
        for band in range(BANDS):
            parts = spectra[t, edges[band] : edges[band + 1]]
            power = 0.0
            for i in range(len(parts)):
                power += np.float64(parts[i]) ** 2
            envelopes[band, first + t] = np.sqrt(power)
