"""Reading text, and writing files so that no result is partial and no input is replaced."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unmask.errors import UnmaskError

PathLike = str | os.PathLike[str]


def read_text(path: Path) -> str:
    """Text that someone saved, as UTF-8 or UTF-16."""
    raw = path.read_bytes()
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise UnmaskError(f"{path} is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a hidden sibling of `path`, with the same suffix, that takes its place on success.

    Parent folders are made. On an error or Ctrl-C, the sibling is removed and `path` is untouched.
    """
    final = Path(path)
    _check_replaceable(final)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".unmask-partial-{os.urandom(6).hex()}{final.suffix}")
    try:
        yield partial
        if final.exists():
            # A file that was private stays private.
            partial.chmod(final.stat().st_mode)
        partial.replace(final)
    except OSError as error:
        if str(error.filename).endswith(partial.name):
            raise OSError(error.errno, error.strerror, str(final)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def check_output(path: PathLike, *, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to replace an input, under any of its names, or another file unless `overwrite`."""
    # Resolving finds a file behind a folder that is not made yet, as in `new/../input.wav`.
    output = Path(path).resolve()
    if not output.exists():
        return
    if any(Path(source).exists() and output.samefile(source) for source in inputs):
        raise UnmaskError(f"{path} is an input, and is never replaced; choose another output")
    _check_replaceable(Path(path))
    if not overwrite:
        raise UnmaskError(f"{path} already exists; choose another output, or pass --overwrite")


def check_folder(folder: PathLike) -> None:
    """Refuse a folder that cannot be made because a file is in the way."""
    for path in Path(folder), *Path(folder).parents:
        if path.exists() and not path.is_dir():
            raise UnmaskError(f"{path} is a file; name a folder for the results")


def _check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or pipe"
        raise UnmaskError(f"{path} is {kind}; name a file to write")
