"""A whole job, from the names given to a result for each file."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path

from threadpoolctl import threadpool_limits

from unmask.batch.cleaning import Cleaning, Job
from unmask.batch.crew import Crew
from unmask.batch.options import MODEL, Keep, Options
from unmask.batch.plan import Task, make_plan
from unmask.batch.ranges import read_ranges
from unmask.batch.result import FileResult, failure
from unmask.batch.review import Review
from unmask.core.errors import UnmaskError
from unmask.core.files import NO_ROOM, PathLike, remove_abandoned
from unmask.core.progress import Progress, silent
from unmask.models.driver import check_link, floor_for
from unmask.models.file import ModelSource, fingerprint, load_model

PROGRESS_STEPS = 1000


def enhance_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    model: ModelSource = MODEL,
    *,
    max_attenuation_db: float | None = Options.max_attenuation_db,
    link: str = Options.link,
    keep: Keep = Options.keep,
    residual: bool = Options.residual,
    report: bool = Options.report,
    dry_run: bool = Options.dry_run,
    overwrite: bool = Options.overwrite,
    jobs: int | None = Options.jobs,
    progress: Progress = silent,
    on_result: Callable[[FileResult], None] | None = None,
) -> list[FileResult]:
    """Clean audio and video files. Each output is its input with cleaner sound.

    Args:
        inputs: Files and folders.
        output: A folder, which mirrors them; or, for one file, a file whose suffix picks the
            format. A second call skips what the first finished in a folder.
        model: A shipped model's name, a model file or a `Model`.
        max_attenuation_db: Turn nothing down by more. 0 returns the input, and None leaves the
            limit to the model.
        link: "auto" shares one mask between channels that hear the same speech. "on" always does,
            and "off" never.
        keep: Times to leave untouched, in every input: pairs of start and end in seconds, texts
            such as "0-12.5,1:30-2:00", or Audacity label files.
        residual: Also write what was removed, as NAME.residual.wav.
        report: Also write a page that ranks the files, and shows and plays what was removed.
        dry_run: Write nothing, and say what would be written, skipped and dropped.
        overwrite: Replace files that are in the way. An input is never replaced.
        jobs: How many cores work, on as many files or on one long one.
            None chooses up to 4, by cores and memory.
        progress: Wraps the job's steps, as `rich.progress.track` does.
        on_result: Is called as each file ends.

    Returns:
        A result for each file, sorted by input. A file that fails raises nothing: check `status`.

    Raises:
        UnmaskError: If the job cannot start, or the disk is full.

    Example:
        >>> from unmask.audio.writing import write
        >>> _ = write("takes/hiss.mp3", np.random.default_rng(0).normal(0, 0.05, 32000), 16000)
        >>> (result,) = unmask.enhance_files("takes", "cleaned", keep=[(0, 0.5)], report=True)
        >>> result.status, result.output.name, result.duration_s, result.report.name
        ('cleaned', 'hiss.flac', 2.0, 'report.html')
    """
    options = Options(max_attenuation_db, keep, residual, report, dry_run, overwrite, jobs, link)
    named = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    job = _prepare(list(map(Path, named)), output, model, options)
    page = job.plan.report if report else None
    results: list[FileResult] = []

    def settle(result: FileResult) -> None:
        results.append(replace(result, report=page))
        if on_result:
            on_result(results[-1])

    for result in job.plan.settled:
        settle(result)
    # Threads do, since decoding, FFTs, the kernels and ONNX Runtime all release the GIL.
    with threadpool_limits(1), ThreadPoolExecutor(job.crew.workers + 1) as pool:
        try:
            deque(progress(_steps(job, pool, settle), "Cleaning", PROGRESS_STEPS), 0)
        finally:
            job.crew.stopped = True
    results.sort(key=lambda result: result.input)
    has_failed = any(result.status == "failed" for result in results)
    if has_failed and not job.plan.keeps_journal:  # Its one file has nothing to show.
        return [replace(result, report=None) for result in results]
    if job.review:
        job.review.write(results)
    if not job.plan.keeps_journal and not dry_run:
        job.plan.journal.path.unlink(missing_ok=True)
    return results


def _prepare(inputs: list[Path], output: PathLike, source: ModelSource, options: Options) -> Job:
    """Check all that can be checked before the work starts."""
    model = load_model(source)
    kept, label_files = read_ranges(options.keep)
    # Journals hold this, so an option at its default must add nothing to it.
    settings = f"{fingerprint(model)} {float(floor_for(model, options.max_attenuation_db))}"
    settings += f" keep {kept}" if kept else ""
    settings += "" if (link := check_link(options.link)) == Options.link else f" link {link}"
    plan = make_plan(inputs, output, options.residual)
    for path in *label_files, *([source] if isinstance(source, str | os.PathLike) else []):
        plan.protect(Path(path))
    review = Review(plan, options.overwrite) if options.report else None
    if options.dry_run:
        review = None
    else:
        for folder in {task.output.parent for task in plan.tasks}:
            remove_abandoned(folder)
    return Job(plan, Crew(options.jobs), model, options, kept, settings, review)


def _steps(
    job: Job, pool: ThreadPoolExecutor, settle: Callable[[FileResult], None]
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
            settle(future.result())


def _attempt(job: Job, task: Task) -> FileResult:
    try:
        return Cleaning(job, task).run()
    except Exception as error:  # Whatever is wrong with one file, the others deserve their turn.
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise UnmaskError(
                f"the disk is full, so {task.output} was not written ({error.strerror}); "
                "finished files are kept, so make room and run the same job again"
            ) from None
        return failure(task.source, error)
