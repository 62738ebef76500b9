"""STOI and ESTOI, against pystoi."""

from functools import partial
from itertools import product

import pystoi

from benchmarks.material import DURATIONS_S, RATE_HZ, mixture
from benchmarks.timing import Case
from unmask.audio.resampling import resample
from unmask.metrics.intelligibility import estoi, stoi


def cases(full):
    rates_hz, durations_s = ((16000, 48000), (3, 20, 60, 600)) if full else ((16000,), DURATIONS_S)
    for metric, rate_hz, duration_s in product((stoi, estoi), rates_hz, durations_s):
        pair = mixture(duration_s)
        arguments = *(resample(x, RATE_HZ, rate_hz) for x in (pair.speech, pair.noisy)), rate_hz
        peer = partial(pystoi.stoi, *arguments, extended=metric is estoi)
        job = metric.__name__ if rate_hz == RATE_HZ else f"{metric.__name__}, 48 kHz"
        ours = partial(metric, *arguments)
        yield Case(job, duration_s, ours, "pystoi", peer, 15, slow=duration_s == 600)
