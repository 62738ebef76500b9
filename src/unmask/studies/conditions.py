"""Running a study's conditions in parallel, and keeping each result as soon as it is there."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.progress import Progress, silent
from unmask.core.types import Array, Row
from unmask.core.workers import check_workers, worker_processes
from unmask.studies import keys

CONNECT_TIMEOUT_S, WORKER_TIMEOUT_S = 10, 120


@dataclass(frozen=True, eq=False)
class Result:
    """Rows of text and numbers for results.csv, and any arrays that figures need."""

    rows: list[Row]
    arrays: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Condition:
    """The call `function(*arguments)`, which may happen on another machine.

    The function is module-level and seeds itself from its arguments. These are settings and decoded
    data, never paths, since they alone decide whether a kept result is still right.
    """

    function: Callable[..., Result]
    arguments: tuple[Any, ...]


def run_conditions(
    conditions: Mapping[Path, Condition],
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[Result]:
    """The results in order. Each is read from its file, and computed first if that is missing.

    They run in `workers` processes, or on the Dask cluster at `scheduler`. Only this process
    writes, so a cluster needs no shared disk.
    """
    check_workers(workers)
    results = {path: result for path in conditions if (result := _load(path))}
    missing = {str(path): one for path, one in conditions.items() if path not in results}
    if missing:
        workers = min(workers, len(missing))
        code = keys.code_key() if scheduler or workers > 1 else keys.IMPORTED_CODE
        calls = [joblib.delayed(_compute)(name, one, code) for name, one in missing.items()]
        with _backend(workers, scheduler):
            finished = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
            for name, result in progress(finished, "Conditions", len(calls)):
                _save(result, Path(name))
                results[Path(name)] = _read(Path(name))  # So a fresh result equals a kept one.
    return [results[path] for path in conditions]


def _compute(name: str, condition: Condition, code: str) -> tuple[str, Result]:
    if code != keys.IMPORTED_CODE:
        raise UnmaskError(
            "a worker runs other code of unmask than this computer has; install the same "
            "everywhere, and start the workers again"
        )
    # Threaded sums round differently, which would make results depend on the machine's load.
    with threadpool_limits(1):
        return name, condition.function(*condition.arguments)


@contextmanager
def _backend(workers: int, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with worker_processes(workers):
            yield
        if workers > 1:  # Idle workers would keep their memory, and the code as it is now.
            get_reusable_executor(reuse=True).shutdown()
        return
    try:
        from distributed import Client
    except ImportError:
        raise UnmaskError("a scheduler needs Dask: pip install 'unmask[cluster]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise UnmaskError(
            f"no Dask scheduler answers at {scheduler} ({error}); give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except TimeoutError:
            raise UnmaskError(
                f"the cluster at {scheduler} has no workers; start some with `dask worker`"
            ) from None
        with joblib.parallel_config("dask", n_jobs=-1):
            yield


def _save(result: Result, path: Path) -> None:
    rows = json.dumps(result.rows, default=lambda number: number.item()).encode()
    members: dict[str, Any] = {f"array-{name}": array for name, array in result.arrays.items()}
    with atomic_path(path) as partial:
        np.savez_compressed(partial, rows=np.frombuffer(rows, np.uint8), **members)


def _read(path: Path) -> Result:
    with path.open("rb") as file, np.load(file) as archive:
        arrays = {name.removeprefix("array-"): archive[name] for name in archive if name != "rows"}
        return Result(json.loads(archive["rows"].tobytes()), arrays)


def _load(path: Path) -> Result | None:
    try:
        return _read(path)
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return None  # A file that a power cut damaged is computed again.
