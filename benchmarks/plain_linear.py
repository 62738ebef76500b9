"""Kim et al.'s AMS and local SNR in plain SciPy: a speed baseline and a reference for tests.

It imports nothing from `unmask`, designs its filters once, and works at its input's precision.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

BINS = [(1, 3), (2, 5), (3, 6), (4, 6), (4, 7), (5, 8), (6, 9), (8, 10), (9, 12), (11, 13)]
BINS += [(13, 15), (15, 17), (17, 19), (20, 22), (23, 25)]


@cache
def filters(rate_hz):
    edges = 800 * ((1 + rate_hz / 1600) ** (np.arange(1, 27) / 26) - 1)
    centres, widths = np.round((edges[1:] + edges[:-1]) / 2), np.round(np.diff(edges))
    bands = np.transpose([centres - widths / 2, centres + widths / 2])
    bank = [signal.butter(3, band, "bandpass", fs=rate_hz, output="sos") for band in bands[:-1]]
    bank.append(signal.butter(6, bands[-1, 0], "highpass", fs=rate_hz, output="sos"))
    return bank, signal.firwin(31, 4000 / rate_hz)


@cache
def triangles():
    weights = np.zeros((15, 26))
    for row, (first, last) in zip(weights, BINS, strict=True):
        row[first : last + 1] = [1, 2, 1] if last - first == 2 else [1, 4, 4, 1]
    return weights / weights.sum(axis=1, keepdims=True)


def envelope_frames(x, rate_hz):
    (bank, taps), factor = filters(rate_hz), rate_hz // 4000
    rectified = np.abs([signal.sosfilt(sos.astype(x.dtype), x) for sos in bank])
    envelopes = signal.resample_poly(
        rectified, 1, factor, axis=1, window=taps.astype(x.dtype), padtype="antireflect"
    )
    return sliding_window_view(envelopes[:, : len(x) // factor - 15], 128, axis=1)[:, ::64]


def linear_ams(x, rate_hz):
    frames = envelope_frames(x * (0.4 / x.max()), rate_hz)
    spectra = fft.rfft(frames * np.hanning(128).astype(x.dtype), 256)
    return triangles().astype(x.dtype) @ np.abs(spectra[..., :26]).swapaxes(1, 2)


def ideal_local_snr(speech, noise, rate_hz):
    frames = (envelope_frames(stem, rate_hz) for stem in (speech, noise))
    target, masker = (np.einsum("btn,btn->bt", one, one) for one in frames)
    return 10 * np.log10(target / masker + 2.0**-52)
