"""A whole job, from the names given to a result for each file."""

import errno
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

from threadpoolctl import threadpool_limits

from unmask.batch.cleaning import Cleaning, Job
from unmask.batch.crew import Crew
from unmask.batch.plan import Task, make_plan
from unmask.batch.result import FileResult, failure
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, remove_abandoned
from unmask.core.progress import Progress, silent
from unmask.models.driver import floor_for
from unmask.models.file import ModelSource, fingerprint, load_model

MAX_JOBS = 256
PROGRESS_STEPS = 1000
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def enhance_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    model: ModelSource = "general",
    *,
    max_attenuation_db: float | None = None,
    residual: bool = False,
    overwrite: bool = False,
    jobs: int | None = 1,
    progress: Progress = silent,
    on_result: Callable[[FileResult], None] | None = None,
) -> list[FileResult]:
    """Clean files and folders into a folder that mirrors them, or one file into a named file.

    Gives a result for each file, sorted by input. A file that fails raises nothing: its `status`
    is "failed". A second call skips what the first finished. `jobs` files are cleaned at once;
    None chooses up to 4, by cores and memory. `on_result` is called as each file ends.
    """
    if jobs is not None and jobs not in range(1, MAX_JOBS + 1):
        raise UnmaskError(f"jobs={jobs} must be from 1 to {MAX_JOBS}")
    loaded = load_model(model)
    settings = f"{fingerprint(loaded)} {float(floor_for(loaded, max_attenuation_db))}"
    named = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    plan = make_plan(list(map(Path, named)), output, residual)
    if isinstance(model, str | os.PathLike):
        plan.protect(Path(model))
    for folder in {task.output.parent for task in plan.tasks}:
        remove_abandoned(folder)
    results: list[FileResult] = []

    def report(result: FileResult) -> None:
        results.append(result)
        if on_result:
            on_result(result)

    for result in plan.failures:
        report(result)
    job = Job(plan, Crew(jobs), loaded, max_attenuation_db, settings, overwrite)
    # Threads do, since decoding, FFTs, the kernels and ONNX Runtime all release the GIL.
    with threadpool_limits(1), ThreadPoolExecutor(job.crew.workers + 1) as pool:
        try:
            deque(progress(_steps(job, pool, report), "Cleaning", PROGRESS_STEPS), 0)
        finally:
            job.crew.stopped = True
    if not plan.keeps_journal and all(result.status != "failed" for result in results):
        plan.journal.path.unlink(missing_ok=True)
    return sorted(results, key=lambda result: result.input)


def _steps(
    job: Job, pool: ThreadPoolExecutor, report: Callable[[FileResult], None]
) -> Iterator[int]:
    """Run the tasks, and yield as each thousandth of their bytes is done."""
    # With the largest first, no worker is left alone with a long file at the end.
    tasks = sorted(job.plan.tasks, key=lambda task: -task.size_bytes)
    total_bytes, waiting, step = sum(task.size_bytes for task in tasks), iter(tasks), 0
    running: set[Future[FileResult]] = set()
    while step < PROGRESS_STEPS:
        more = islice(waiting, 2 * job.crew.workers + 2 - len(running))
        running |= {pool.submit(_attempt, job, task) for task in more}
        share = min(job.crew.done_bytes / total_bytes, 0.999) if running else 1
        yield from range(step, step := max(step, int(share * PROGRESS_STEPS)))
        finished, running = wait(running, 0.2, FIRST_COMPLETED)
        for future in finished:
            report(future.result())


def _attempt(job: Job, task: Task) -> FileResult:
    try:
        return Cleaning(job, task).run()
    except Exception as error:  # Whatever is wrong with one file, the others deserve their turn.
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise UnmaskError(
                f"the disk is full, so {task.output} was not written ({error.strerror}); "
                "finished files are kept, so make room and run the same job again"
            ) from None
        return failure(task.source.path, error)
