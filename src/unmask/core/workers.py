"""Worker processes that never outlive the process that started them."""

import os
import warnings
from contextlib import AbstractContextManager, suppress
from functools import cache
from threading import Thread
from typing import Any

from unmask.core.errors import UnmaskError

MAX_WORKERS = 256


def check_workers(workers: int) -> None:
    if workers not in range(1, MAX_WORKERS + 1):
        raise UnmaskError(f"workers={workers} must be from 1 to {MAX_WORKERS}")


def worker_processes(workers: int) -> AbstractContextManager[Any]:
    """Within this context, `joblib.Parallel()` runs in that many processes; with 1, in this one."""
    import joblib

    check_workers(workers)
    # joblib replaces a worker whose memory has grown. Nothing is lost, so that needs no alarm.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    # Without memory maps, arrays reach a worker just as they would reach this process.
    return joblib.parallel_config(
        "loky", n_jobs=workers, max_nbytes=None, initializer=_watch, initargs=_lifeline()[:1]
    )


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nothing is sent through. It closes when this process ends, however it ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _watch(lifeline: Any) -> None:
    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    Thread(target=wait, daemon=True).start()
