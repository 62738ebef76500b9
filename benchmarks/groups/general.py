"""The default model on arrays, against the installable open noise reducers."""

from functools import partial

import noisereduce
import numpy as np
from pyrnnoise import RNNoise

import unmask
from benchmarks.material import RATE_HZ, mixture
from benchmarks.timing import Case


def rnnoise(x, rate_hz):
    samples = (x[None] * 32767 / np.abs(x).max()).astype(np.int16)
    return list(RNNoise(rate_hz).denoise_chunk(samples, partial=True))


def cases(full):
    for duration_s in (5, 600):
        x, slow = mixture(duration_s).noisy, duration_s > 60
        ours = partial(unmask.enhance, x, RATE_HZ)
        yield Case("general", duration_s, ours, "pyrnnoise", partial(rnnoise, x, RATE_HZ), 10, slow)
        peer = partial(noisereduce.reduce_noise, x, RATE_HZ)
        yield Case("general", duration_s, ours, "noisereduce", peer, 2, slow)
