"""Putting a set in its folder without harming inputs, answers or other files."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import check_folder
from unmask.listening import stimulus_set as layout
from unmask.listening.plan import SETTINGS_FILE

# The settings come last: with them in place, the set is whole.
_MEMBERS = (
    *(layout.STIMULI_FOLDER, layout.MODELS_FOLDER, layout.TRANSCRIBE_FOLDER),
    *(layout.MANIFEST_FILE, layout.PRACTICE_FILE, layout.LISTS_FILE),
    *(layout.TRANSCRIPTS_FILE, layout.CALIBRATION_FILE, SETTINGS_FILE),
)


def check_set_folder(folder: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    check_folder(folder)
    place = folder.resolve()
    for source in filter(Path.exists, inputs):
        real = source.resolve()
        if place.is_relative_to(real) or any(real.is_relative_to(place / m) for m in _MEMBERS):
            raise UnmaskError(f"{folder} overlaps the input {source}; choose another output folder")
    if any((folder / layout.ANSWERS_FOLDER).glob("*")):
        raise UnmaskError(
            f"{folder} holds listeners' answers, so it is never replaced; choose another folder"
        )
    taken = [member for member in _MEMBERS if (folder / member).exists()]
    if taken and not {SETTINGS_FILE, layout.LISTS_FILE} <= set(taken):
        raise UnmaskError(f"{folder} is not a set, but holds {taken[0]}; choose another folder")
    if taken and not overwrite:
        raise UnmaskError(f"{folder} already holds a set; choose another, or pass --overwrite")


@contextmanager
def staged(folder: Path, needed_bytes: int) -> Iterator[Path]:
    """Yield a hidden folder whose content replaces the set in `folder` on success."""
    folder.mkdir(parents=True, exist_ok=True)
    if needed_bytes > (free := shutil.disk_usage(folder).free):
        raise UnmaskError(
            f"the set needs {needed_bytes / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB "
            "free; ask for fewer stimuli, or choose another disk"
        )
    with tempfile.TemporaryDirectory(prefix=".unmask-partial-", dir=folder) as name:
        stage = Path(name)
        yield stage
        for member in reversed(_MEMBERS):
            if (folder / member).exists():
                (folder / member).rename(stage / f"old-{member}")
        for member in _MEMBERS:
            if (stage / member).exists():
                (stage / member).rename(folder / member)
