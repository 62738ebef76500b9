"""STOI and ESTOI, against pystoi."""

from functools import partial

import pystoi

from benchmarks.material import DURATIONS_S, RATE_HZ, mixture
from benchmarks.timing import Case
from unmask.metrics.intelligibility import estoi, stoi


def cases(full):
    for metric in (stoi, estoi):
        for duration_s in DURATIONS_S:
            pair = mixture(duration_s)
            arguments = pair.speech, pair.noisy, RATE_HZ
            peer = partial(pystoi.stoi, *arguments, extended=metric is estoi)
            yield Case(metric.__name__, duration_s, partial(metric, *arguments), "pystoi", peer, 5)
