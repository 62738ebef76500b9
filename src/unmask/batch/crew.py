"""What the threads of one job share: turns at the processor, a count of work done, and a stop."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Lock

from unmask.batch.options import MAX_AUTOMATIC_JOBS

# Memory grows with rate times channels. Unasked, no more than this is in hand at once.
AUTOMATIC_SAMPLES_PER_S = 4 * 48_000


class Stopped(BaseException):
    """Ends a worker's task when the job is interrupted."""


class Crew:
    """`jobs` recordings are computed at once. With None, as many as fit in about 400 MB."""

    def __init__(self, jobs: int | None) -> None:
        self.workers = jobs or min(_cores(), MAX_AUTOMATIC_JOBS)
        self.stopped = False
        self.done_bytes = 0.0
        self._room = float("inf") if jobs else AUTOMATIC_SAMPLES_PER_S
        self._loads: list[int] = []
        self._changed, self._queue = Condition(), Lock()

    def threads(self, files: int, samples_per_s: int) -> int:
        """The cores that each of so many files may use."""
        return int(max(1, min(self.workers // files, self._room / samples_per_s)))

    @contextmanager
    def turn(self, samples_per_s: int) -> Iterator[None]:
        def fits() -> bool:
            within = not self._loads or sum(self._loads) + samples_per_s <= self._room
            return within and len(self._loads) < self.workers

        with self._queue, self._changed:
            self._changed.wait_for(fits)
            self._loads.append(samples_per_s)
        try:
            self.check()
            yield
        finally:
            with self._changed:
                self._loads.remove(samples_per_s)
                self._changed.notify()

    def advance(self, size_bytes: float) -> None:
        with self._changed:
            self.done_bytes += size_bytes

    def check(self) -> None:
        if self.stopped:
            raise Stopped


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
