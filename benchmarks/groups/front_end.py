"""The gammatone bank and AMS, against float32 `sosfilt`."""

from dataclasses import replace
from functools import partial
from itertools import product

import unmask
from benchmarks import plain
from benchmarks.material import DURATIONS_S, LONGEST_S, RATE_HZ, mixture
from benchmarks.timing import Case
from unmask.audio.resampling import resample

# SciPy's AMS of ten minutes at 48 kHz would take about 20 GB, so it is timed on less and scaled.
LONGEST_AMS_S = 60


def cases(full):
    durations_s = (3, 20, 60, LONGEST_S) if full else DURATIONS_S
    for (job, target), rate_hz, duration_s in product(
        (("gammatone", 15), ("ams", 30)), (16000, 48000) if full else (16000,), durations_s
    ):
        x = resample(mixture(duration_s).noisy, RATE_HZ, rate_hz)
        part = x[: LONGEST_AMS_S * rate_hz] if job == "ams" else x
        case = Case(
            job if rate_hz == RATE_HZ else f"{job}, 48 kHz",
            duration_s,
            partial(getattr(unmask, job), x, rate_hz),
            "SciPy",
            partial(getattr(plain, job), part, rate_hz=rate_hz),
            target,
            slow=duration_s == LONGEST_S,
            baseline_scale=len(x) / len(part),
        )
        if case.slow and job == "gammatone":
            # Its result is large enough for the cost of new memory to show, on both sides.
            yield replace(case, job=f"{case.job}, first")
        yield case
