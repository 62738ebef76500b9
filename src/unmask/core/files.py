"""Writing files so that nothing is lost: no partial results, and no replaced inputs."""

import codecs
import errno
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from unmask.core.errors import UnmaskError

PathLike = str | os.PathLike[str]
PARTIAL = ".unmask-partial-"
STAGE = ".unmask-stage"
"""The hidden folder in which a result of many files waits. They are synced when it is whole."""
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a hidden sibling of `path`, with the same suffix, that takes its place on success.

    Parent folders are made. On an error or Ctrl-C, the sibling is removed and `path` is untouched.
    """
    final = Path(path)
    with partial_path(final) as partial:
        yield partial
        publish(partial, final)


@contextmanager
def partial_path(final: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `final`, and remove it afterwards unless it was published.

    A locked companion file tells other processes that its writer is alive. The sibling itself is
    not locked, since on a Windows share that would keep its own writer out.
    """
    check_replaceable(final)
    final.parent.mkdir(parents=True, exist_ok=True)
    stem = f"{PARTIAL}{os.urandom(6).hex()}"
    partial, lock = final.with_name(stem + final.suffix), final.with_name(f"{stem}-lock")
    try:
        with lock.open("xb") as held:
            with suppress(OSError):  # Some network drives have no locks.
                _lock(held)
            yield partial
    except OSError as error:
        if stem in str(error.filename):
            raise OSError(error.errno, error.strerror, str(final)) from None
        raise
    finally:
        for leftover in partial, lock:
            with suppress(OSError):
                leftover.unlink()


def sync(path: Path) -> None:
    """Wait until a file's content would survive a power cut."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def publish(partial: Path, final: Path) -> None:
    """Give a finished file its name, once its content is safe."""
    if STAGE not in final.parts:
        sync(partial)
    if final.exists():
        # A file that was private stays private.
        partial.chmod(final.stat().st_mode)
    partial.replace(final)


def remove_abandoned(folder: Path) -> None:
    """Delete the partial files that killed processes left in a folder, but not a live one's."""
    for path in folder.glob(f"{PARTIAL}*"):
        if not (stem := re.match(rf"{re.escape(PARTIAL)}[0-9a-f]{{12}}", path.name)):
            continue
        lock = path.with_name(f"{stem[0]}-lock")
        with suppress(OSError):
            with suppress(FileNotFoundError):
                with lock.open("r+b") as held:
                    _lock(held)
                lock.unlink()
            path.unlink()


def check_output(path: PathLike, *, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to replace an input, under any of its names, or another file unless `overwrite`.

    A place that cannot be written is refused too, so that no slow work is done in vain.
    """
    # Resolving finds a file behind a folder that is not made yet, as in `new/../input.wav`.
    output = Path(path).resolve()
    if output.exists() and any(Path(one).exists() and output.samefile(one) for one in inputs):
        raise UnmaskError(f"{path} is an input, and is never replaced; choose another output")
    check_replaceable(Path(path))
    if output.exists() and not overwrite:
        raise UnmaskError(f"{path} already exists; choose another output, or pass --overwrite")


def read_text(path: Path, errors: str = "strict") -> str:
    """Text that someone saved, as UTF-8 or UTF-16."""
    raw = path.read_bytes()
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if is_wide else "utf-8-sig", errors)
    except UnicodeDecodeError:
        raise UnmaskError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def check_not_dash(output: PathLike) -> None:
    """Many programs take "-" for standard output, so nobody means a file or folder of that name."""
    if os.fspath(output) == "-":
        raise UnmaskError(
            "results cannot go to standard output; name a file or a folder, "
            "or use `unmask stream` in a pipe"
        )


def check_folder(folder: PathLike) -> None:
    """Refuse a folder that cannot be made or written."""
    for path in Path(folder), *Path(folder).parents:
        if path.is_dir():
            if not os.access(path, os.W_OK | os.X_OK):
                raise UnmaskError(f"{path} is read-only; name another folder for the results")
            return
        if path.exists() and not path.is_dir():  # Another worker may just have made it.
            raise UnmaskError(f"{path} is a file; name a folder for the results")


def check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or pipe"
        raise UnmaskError(f"{path} is {kind}; name a file to write")
    check_folder(path.parent)


def _lock(file: BinaryIO) -> None:
    """Raise OSError if another holds the lock. Windows needs none: it never deletes open files."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
