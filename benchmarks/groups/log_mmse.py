"""The log-MMSE baseline on arrays, against the logmmse package."""

from functools import partial

import numpy as np

import unmask
from benchmarks.material import DURATIONS_S, RATE_HZ, mixture
from benchmarks.timing import Case


def cases(full):
    with np.errstate():  # Importing logmmse makes every underflow an error.
        from logmmse import logmmse
    for duration_s in DURATIONS_S:
        x = mixture(duration_s).noisy
        ours = partial(unmask.enhance, x, RATE_HZ, "logmmse")
        yield Case("log-MMSE", duration_s, ours, "logmmse", partial(logmmse, x, RATE_HZ), 5)
