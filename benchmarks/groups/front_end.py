"""The gammatone bank and AMS, against float32 `sosfilt`."""

from functools import partial

import unmask
from benchmarks import plain
from benchmarks.material import DURATIONS_S, RATE_HZ, mixture
from benchmarks.timing import Case


def cases(full):
    for job, target in (("gammatone", 10), ("ams", 20)):
        for duration_s in DURATIONS_S:
            x = mixture(duration_s).noisy
            ours = partial(getattr(unmask, job), x, RATE_HZ)
            yield Case(job, duration_s, ours, "SciPy", partial(getattr(plain, job), x), target)
