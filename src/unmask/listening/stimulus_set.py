"""A set of stimuli on disk, opened for playing or scoring."""

import csv
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, read_text
from unmask.listening.plan import Condition, load_plan
from unmask.listening.transcripts import find_transcripts

MANIFEST_FILE, PRACTICE_FILE, LISTS_FILE = "manifest.csv", "practice.csv", "lists.csv"
TRANSCRIPTS_FILE, CALIBRATION_FILE = "transcripts.csv", "calibration.wav"
STIMULI_FOLDER, MODELS_FOLDER, ANSWERS_FOLDER = "stimuli", "models", "answers"
TRANSCRIBE_FOLDER, INPUTS_FOLDER = "transcribe", "inputs"


@dataclass(frozen=True)
class Stimulus:
    """`level_db` is its RMS level over that of the calibration noise."""

    file: str
    sentence: str
    condition: Condition
    stoi: float
    level_db: float
    sha256: str


class StimulusSet:
    """`lists` maps a list's number, from 1, to its test stimuli in the order of hearing.

    In an adaptive test they are those at the starting SNR, and `at_snr` gives the others.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        plan = self.plan = load_plan(self.folder)
        self.identity = plan.identity
        try:
            self.stimuli = [*map(_stimulus, self._rows(MANIFEST_FILE))]
            self.practice = [*map(_stimulus, self._rows(PRACTICE_FILE))]
            self.by_file = {one.file: one for one in self.practice + self.stimuli}
            self._by_condition = {(one.sentence, *one.condition): one for one in self.stimuli}
            lists = defaultdict(list)
            for row in sorted(self._rows(LISTS_FILE), key=lambda row: int(row["trial"])):
                start = row["sentence"], row["noise"], plan.start_snr_db or 0, row["treatment"]
                listed = self._by_condition[start] if plan.adaptive else self.by_file[row["file"]]
                lists[int(row["list"])].append(listed)
            sentences = len(plan.sentences)
            if (
                [*map(len, lists.values())] != [sentences] * len(plan.listed_conditions)
                or len(self._by_condition) != sentences * len(plan.conditions)
                or len(self.practice) != len(plan.practice)
                or {one.condition for one in self.stimuli} != {*plan.conditions}
            ):
                raise ValueError("rows are missing")
        except (FileNotFoundError, KeyError, TypeError, ValueError, csv.Error) as error:
            raise UnmaskError(
                f"the tables in {folder} have been changed ({error}); make them again with "
                f"`unmask stimuli --rebuild {folder} -o NEW`, and copy any answers/ there"
            ) from error
        self.lists = dict(sorted(lists.items()))
        self.loudest_db = max(one.level_db for one in self.by_file.values())

    def at_snr(self, stimulus: Stimulus, snr_db: float) -> Stimulus:
        """The same sentence, noise and treatment at the SNR that is nearest to `snr_db`."""
        noise, _, treatment = stimulus.condition
        nearest_db = self.plan.nearest_snr_db(snr_db)
        return self._by_condition[stimulus.sentence, noise, nearest_db, treatment]

    def trials(self, list_number: int) -> list[Stimulus]:
        """What a listener hears: the practice, then a list."""
        return self.practice + self.lists[list_number]

    def answer_key(self) -> dict[str, str]:
        """Each test sentence's words, from transcripts.csv, which the experimenter may correct."""
        names = [Path(item.name) for item in self.plan.sentences]
        table = self.folder / TRANSCRIPTS_FILE
        texts = find_transcripts(names, table)
        if missing := [name for name in names if name not in texts]:
            raise UnmaskError(
                f"{len(missing)} sentence(s) have no transcript, such as {missing[0]}; "
                f"type their words into {table}"
            )
        return {str(name): _ungarbled(text) for name, text in texts.items()}

    def _rows(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(read_text(self.folder / name).splitlines()))


def _stimulus(row: dict[str, str]) -> Stimulus:
    if Path(row["file"]).parts[:-1] != (STIMULI_FOLDER,):
        raise ValueError(f"{row['file']} is not in {STIMULI_FOLDER}/")
    condition = Condition(row["noise"], float(row["snr_db"]), row["treatment"])
    stoi, level_db = float(row["stoi"]), float(row["level_db"])
    return Stimulus(row["file"], row["sentence"], condition, stoi, level_db, row["sha256"])


def _ungarbled(text: str) -> str:
    """Excel opens a table of version 1, which has no byte-order mark, as Windows-1252."""
    with suppress(UnicodeError):
        raw = b"".join(c.encode("latin-1" if c < "\xa0" else "cp1252") for c in text)
        return raw.decode()
    return text
