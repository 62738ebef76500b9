"""Linear AMS and the true local SNR at 16 kHz, against float32 SciPy."""

from functools import partial

import unmask
from benchmarks import plain_linear
from benchmarks.material import DURATIONS_S, RATE_HZ, mixture
from benchmarks.timing import Case


def cases(full):
    for duration_s in DURATIONS_S:
        one = mixture(duration_s)
        for job, name, inputs in (
            ("linear AMS", "linear_ams", (one.noisy,)),
            ("local SNR", "ideal_local_snr", (one.speech, one.noise)),
        ):
            ours, plain = (
                partial(getattr(source, name), *inputs, RATE_HZ)
                for source in (unmask, plain_linear)
            )
            yield Case(job, duration_s, ours, "SciPy", plain, 10)
