"""The one way to write a folder of results.

    with output_folder(folder, "mix", ["manifest.csv"], overwrite=overwrite) as output:
        write(output.stage / "noisy/1.wav", ...)
        write_csv(output.stage / "manifest.csv", ...)

The folder is locked throughout, and the files take their places only when the block ends well. A
hidden record holds their digests, which tell a later run what it may replace.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import STAGE, PathLike, check_replaceable, remove_abandoned, sync
from unmask.core.locks import locked_folder

_SYNCS_AT_ONCE = 8
Unrecorded = Callable[[Path], Iterable[str]]


@contextmanager
def output_folder(
    folder: PathLike,
    command: str,
    names: Sequence[str],
    *,
    overwrite: bool,
    inputs: Iterable[PathLike] = (),
    key: str | None = None,
    editable: Iterable[str] = (),
    unrecorded: Unrecorded | None = None,
) -> Iterator["OutputFolder"]:
    """Lock and check `folder`, yield it, and then put what lies in its `stage` in place.

    `names` are the files known now, relative to the folder. They are placed after all others, in
    this order, so the last one shows that the result is whole.

    An earlier result of `command` is replaced if `overwrite` is set, or if it has the same `key`.
    Its files that the new result lacks are deleted. Inputs, foreign files and files changed since
    are never replaced: the run is refused. Only `editable` files may have changed. They stay as
    they are, unless the caller reads them and stages a version that holds their changes.

    Version 0.1.0 kept no record. In a folder without one, `unrecorded` lists the files of an
    earlier result; by default, those of `names`.
    """
    path = Path(folder)
    with locked_folder(path):
        output = OutputFolder(path, command, names, key, editable)
        shutil.rmtree(output.stage, ignore_errors=True)
        output._admit(overwrite, unrecorded or (lambda _: names))
        output.check(names, inputs)
        try:
            output.stage.mkdir()
            yield output
            output._commit()
        except OSError as error:
            if STAGE in str(error.filename):
                error.filename = str(error.filename).replace(os.sep + STAGE, "")
            raise
        finally:
            shutil.rmtree(output.stage, ignore_errors=True)


class OutputFolder:
    """A locked folder at `path`. New files are written under `stage`."""

    def __init__(
        self,
        path: Path,
        command: str,
        names: Sequence[str],
        key: str | None,
        editable: Iterable[str],
    ) -> None:
        self.path, self.stage = path, path / STAGE
        self._command, self._names, self._key = command, list(names), key
        self._record, self._editable = path / f".unmask-{command}.json", set(editable)
        # The earlier result's files: each one's digest, and its size and time when that was taken.
        self._earlier: dict[str, tuple[str, tuple[int, int]]] = {}

    def check(self, names: Iterable[str] = (), inputs: Iterable[PathLike] = ()) -> None:
        """Refuse now, and not after the work, further names and inputs that would be in the way."""
        identities = {_identity(one) for one in map(Path, inputs) if one.is_file()}
        names = list(names)
        for name in *names, *self._earlier:
            if identities and (file := self.path / name).exists() and _identity(file) in identities:
                raise UnmaskError(
                    f"{file} is an input, and is never replaced; choose another output"
                )
        for name in names:
            check_replaceable(file := self.path / name)
            if name not in self._earlier and os.path.lexists(file):
                raise UnmaskError(
                    f"{file} was not written by `unmask {self._command}`, so it is never "
                    "replaced; move it away, or choose another output"
                )

    def lasting(self, name: str) -> Path:
        """A subfolder for work that outlasts a stop. Write in it with `atomic_path`."""
        (folder := self.path / name).mkdir(exist_ok=True)
        remove_abandoned(folder)
        return folder

    def _admit(self, overwrite: bool, unrecorded: Unrecorded) -> None:
        """Find the earlier result, and refuse it unless all of it may be replaced."""
        try:
            record = json.loads(self._record.read_bytes())
            known = {name: list(digests) for name, digests in record["files"].items()}
            may_replace = not record["whole"] or (self._key and self._key == record["key"])
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            known, may_replace = {name: [] for name in unrecorded(self.path)}, False
        present = [name for name in known if _is_inside(name) and (self.path / name).is_file()]
        if present and not (overwrite or may_replace):
            shown = next((name for name in reversed(self._names) if name in present), present[0])
            raise UnmaskError(
                f"{self.path / shown} already exists; choose another output, or pass --overwrite"
            )
        for name in present:
            stamp, digest = _stamp(self.path / name), _digest(self.path / name)
            if known[name] and digest not in known[name] and name not in self._editable:
                raise self._changed(name)
            self._earlier[name] = digest, stamp

    def _commit(self) -> None:
        files = [file for file in sorted(self.stage.rglob("*")) if file.is_file()]
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:  # A disk serves such waits together.
            list(pool.map(sync, files))
        new = {file.relative_to(self.stage).as_posix(): _digest(file) for file in files}
        self.check(new)
        earlier = {
            name: digest
            for name, (digest, _) in self._earlier.items()
            if (self.path / name).exists()
        }
        kept = {name: earlier.pop(name) for name in self._editable - set(new) if name in earlier}
        for name in earlier:
            if _stamp(self.path / name) != self._earlier[name][1]:
                raise self._changed(name)
            if name in new:  # A file that was private stays private.
                shutil.copymode(self.path / name, self.stage / name)

        # Both records are written first, so that a full disk strikes before anything is touched.
        halfway = self._write_record("halfway", earlier, new, kept)
        whole = self._write_record("whole", new, kept)
        halfway.replace(self._record)
        order = {name: place for place, name in enumerate(self._names, 1)}
        for name in sorted(earlier, key=lambda name: -order.get(name, 0)):
            if name not in self._editable:
                (self.path / name).unlink()
        for name in sorted(new, key=lambda name: order.get(name, 0)):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.stage / name, self.path / name)
        whole.replace(self._record)
        emptied = {parent for name in earlier for parent in Path(name).parents[:-1]}
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):
                (self.path / folder).rmdir()

    def _write_record(self, state: str, *versions: dict[str, str]) -> Path:
        files: dict[str, list[str]] = {}
        for digests in versions:
            for name, digest in digests.items():
                files.setdefault(name, []).append(digest)
        path = self.stage / f".unmask-{state}"
        with path.open("w", encoding="ascii") as file:
            json.dump({"whole": state == "whole", "key": self._key, "files": files}, file)
            file.flush()
            os.fsync(file.fileno())
        return path

    def _changed(self, name: str) -> UnmaskError:
        return UnmaskError(
            f"{self.path / name} has changed since `unmask {self._command}` wrote it, so it is "
            "not replaced; move or delete it, or choose another output"
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
