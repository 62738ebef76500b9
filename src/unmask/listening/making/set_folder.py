"""Putting a set in its folder without harming inputs, answers, typed text or other files."""

import csv
import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unmask.core.errors import UnmaskError, warn
from unmask.core.files import read_text
from unmask.core.output_folder import OutputFolder, output_folder
from unmask.core.tables import as_cell, write_csv
from unmask.listening import stimulus_set as layout
from unmask.listening.making.recipes import model_file
from unmask.listening.plan import SETTINGS_FILE, Item, Plan, load_plan
from unmask.listening.transcripts import find_transcripts
from unmask.listening.words import words

# The settings come last: with them in place, the set is whole.
_NAMES = (
    *(layout.CALIBRATION_FILE, layout.MANIFEST_FILE, layout.PRACTICE_FILE, layout.LISTS_FILE),
    *(layout.TRANSCRIPTS_FILE, SETTINGS_FILE),
)


@contextmanager
def set_folder(folder: Path, inputs: list[Path], *, overwrite: bool) -> Iterator[OutputFolder]:
    check_apart(folder, inputs)
    _check_no_answers(folder)
    with output_folder(
        *(folder, "stimuli", _NAMES),
        overwrite=overwrite,
        inputs=inputs,
        editable=(layout.TRANSCRIPTS_FILE, SETTINGS_FILE),
        unrecorded=_files_of_version_1,
    ) as output:
        _check_no_answers(folder)  # Again, now that no test can be running.
        yield output


def check_apart(folder: Path, inputs: Iterable[Path]) -> None:
    """Sounds written among the inputs would be taken for speech or noise the next time."""
    for source in inputs:
        if folder.resolve().is_relative_to(source.resolve()):
            raise UnmaskError(f"{folder} overlaps the input {source}; choose another output folder")


def check_room(folder: Path, needed_bytes: int) -> None:
    if needed_bytes > (free := shutil.disk_usage(folder).free):
        raise UnmaskError(
            f"the sounds need {needed_bytes / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB "
            "free; ask for fewer, or choose another disk"
        )


def checksums(folder: Path) -> set[str]:
    """They are found in the text, so tables that a spreadsheet has saved again still serve."""
    tables = filter(Path.is_file, (folder / layout.MANIFEST_FILE, folder / layout.PRACTICE_FILE))
    text = b" ".join(map(Path.read_bytes, tables)).decode("latin-1")
    return set(re.findall(r"[0-9a-f]{64}", text))


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def stage_transcripts(plan: Plan, output: OutputFolder, corrected: Path | None = None) -> None:
    """Stage the answer key, with all that was typed into the one that it replaces.

    `corrected` is the key of the set that is being rebuilt.
    """
    table, staged = (place / layout.TRANSCRIPTS_FILE for place in (output.path, output.stage))
    earlier = (load_plan(output.path) if (output.path / SETTINGS_FILE).exists() else plan).sentences
    typed: dict[str, str] = {}
    written = [[*map(as_cell, row)] for row in _rows(earlier)]
    if table.is_file() and [*csv.reader((text := read_text(table)).splitlines())] != written:
        if [*map(_as_keyed, earlier)] == [*map(_as_keyed, plan.sentences)]:
            warn(f"{table} has been edited, and is kept as it is")
            return
        found = find_transcripts([Path(item.name) for item in earlier], table)
        texts = ((item, found.get(Path(item.name), "")) for item in earlier)
        typed = {
            _sound(item): new for item, new in texts if new not in ("", as_cell(item.transcript))
        }
        known = (cell for row in _rows(earlier, typed) for cell in row)
        other_text = Counter(words(text)) - Counter(words(" ".join(known)))
        if other_text or typed.keys() - {*map(_sound, plan.sentences)}:
            raise UnmaskError(
                f"{table} holds typed text that the new set has no place for; move the file "
                "away, or choose another output"
            )
        warn(f"{len(typed)} typed transcript(s) are carried over into the new {table}")
    if corrected and corrected.is_file() and not typed:
        shutil.copyfile(corrected, staged)
    else:
        header, *rows = _rows(plan.sentences, typed)
        write_csv(staged, (dict(zip(header, row, strict=True)) for row in rows))


def _sound(item: Item) -> str:
    return f"{item.fingerprint} {item.span}"


def _as_keyed(item: Item) -> tuple[str, str, str]:
    return item.name, _sound(item), item.transcript


def _rows(items: Iterable[Item], typed: dict[str, str] | None = None) -> list[list[str]]:
    rows = ([item.name, (typed or {}).get(_sound(item), item.transcript)] for item in items)
    return [["file", "transcript"], *rows]


def _check_no_answers(folder: Path) -> None:
    if any((folder / layout.ANSWERS_FOLDER).glob("*")):
        raise UnmaskError(
            f"{folder} holds listeners' answers, so it is never replaced; choose another folder"
        )


def _files_of_version_1(folder: Path) -> list[str]:
    if not ((folder / SETTINGS_FILE).is_file() and (folder / layout.LISTS_FILE).is_file()):
        return []
    plan, known = load_plan(folder), checksums(folder)
    sounds = (folder / layout.STIMULI_FOLDER).glob(f"{'[0-9a-f]' * 12}.wav")
    models = (name for name in plan.treatments if plan.recipe(name)["kind"] == "model")
    return [
        *_NAMES,
        *(f"{layout.STIMULI_FOLDER}/{path.name}" for path in sounds if checksum(path) in known),
        *(
            f"{layout.TRANSCRIBE_FOLDER}/{one.name}.wav"
            for one in plan.sentences
            if not one.transcript
        ),
        *map(model_file, models),
    ]
