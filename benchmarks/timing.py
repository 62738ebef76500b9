"""How two implementations of one job are timed against each other."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from time import process_time
from timeit import Timer

ROUNDS = 3
ROUND_S = 0.2


@dataclass(frozen=True)
class Case:
    """One row of the table. A `slow` case runs once, so its group must warm it up.

    `baseline_scale` multiplies the time of a baseline that is given only part of the audio.
    """

    job: str
    audio_s: float
    ours: Callable[[], object]
    baseline_name: str
    baseline: Callable[[], object]
    target: float
    slow: bool = False
    baseline_scale: float = 1


def cpu_seconds(case: Case) -> tuple[float, float]:
    """CPU time of one call of ours and of the baseline: the best of rounds that alternate."""
    timers = [Timer(call, timer=process_time) for call in (case.ours, case.baseline)]
    first = [timer.timeit(1) for timer in timers]  # This also compiles, and designs filters.
    if case.slow:
        return first[0], first[1] * case.baseline_scale
    rounds = []
    for _ in range(ROUNDS):
        calls = [ceil(ROUND_S / max(seconds, 1e-4)) for seconds in (rounds or [first])[-1]]
        rounds.append([timer.timeit(n) / n for timer, n in zip(timers, calls, strict=True)])
    ours, baseline = map(min, zip(*rounds, strict=True))
    return ours, baseline * case.baseline_scale
