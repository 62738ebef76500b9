"""Keeping a second run away from what a first one is writing."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, check_folder, check_not_dash, check_output, remove_abandoned

LOCK = ".unmask-lock"


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make a folder and hold it. If it was made here and stays empty, it is removed again."""
    with _locked(folder / LOCK, folder):
        yield


@contextmanager
def locked_file(
    path: PathLike, *, overwrite: bool, inputs: Iterable[PathLike] = ()
) -> Iterator[None]:
    """Hold the name of one output file, from the checks of `check_output` until the work ends."""
    path, inputs = Path(path), list(inputs)
    check_output(path, overwrite=True, inputs=inputs)
    code = hashlib.sha256(path.name.encode(errors="replace")).hexdigest()[:12]
    with _locked(path.with_name(f"{LOCK}-{code}"), path):
        check_output(path, overwrite=overwrite, inputs=inputs)
        yield


@contextmanager
def _locked(lock: Path, output: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    check_not_dash(output)
    check_folder(lock.parent)
    made = [folder for folder in lock.parents if not folder.exists()]
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise UnmaskError(
            f"another run is writing {output}; wait for it to end, or choose another output"
        ) from None
    try:
        with held:
            try:
                remove_abandoned(lock.parent)
                yield
            finally:
                # Deleted while it is held, so that no other run can lock it just before.
                with suppress(OSError):
                    lock.unlink()
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
