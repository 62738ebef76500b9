"""The default model on arrays at 48 kHz, against the installable open noise reducers."""

from functools import partial

import unmask
from benchmarks.material import RATE_HZ, mixture
from benchmarks.peers import noisereduce, rnnoise_frames
from benchmarks.timing import Case
from unmask.audio.resampling import resample

FULL_HZ = 48000


def cases(full):
    for duration_s in (5, 600):
        x, slow = resample(mixture(duration_s).noisy, RATE_HZ, FULL_HZ), duration_s > 60
        ours = partial(unmask.enhance, x, FULL_HZ)
        for name, peer, target in (
            ("pyrnnoise", rnnoise_frames, 10),
            ("noisereduce", noisereduce, 2),
        ):
            yield Case(
                "general 48k", duration_s, ours, name, partial(peer, x, FULL_HZ), target, slow
            )
