"""A set of stimuli on disk, opened for playing or scoring."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, read_text
from unmask.listening.plan import Condition, load_plan
from unmask.listening.transcripts import find_transcripts

MANIFEST_FILE, PRACTICE_FILE, LISTS_FILE = "manifest.csv", "practice.csv", "lists.csv"
TRANSCRIPTS_FILE, CALIBRATION_FILE = "transcripts.csv", "calibration.wav"
STIMULI_FOLDER, MODELS_FOLDER, ANSWERS_FOLDER = "stimuli", "models", "answers"
TRANSCRIBE_FOLDER = "transcribe"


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
    """`lists` maps a list's number, from 1, to its test stimuli in the order of hearing."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.plan = load_plan(self.folder)
        self.identity = self.plan.identity
        try:
            self.stimuli = [*map(_stimulus, self._rows(MANIFEST_FILE))]
            self.practice = [*map(_stimulus, self._rows(PRACTICE_FILE))]
            by_file = {stimulus.file: stimulus for stimulus in self.stimuli}
            lists = defaultdict(list)
            for row in sorted(self._rows(LISTS_FILE), key=lambda row: int(row["trial"])):
                lists[int(row["list"])].append(by_file[row["file"]])
            if [*map(len, lists.values())] != [len(self.plan.sentences)] * len(
                self.plan.conditions
            ):
                raise ValueError("rows are missing")
        except (KeyError, TypeError, ValueError) as error:
            raise UnmaskError(
                f"the tables in {folder} have been changed ({error}); make them again with "
                f"`unmask stimuli --rebuild {folder} -o NEW`"
            ) from error
        self.lists = dict(sorted(lists.items()))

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
        return {str(name): text for name, text in texts.items()}

    def _rows(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(read_text(self.folder / name).splitlines()))


def _stimulus(row: dict[str, str]) -> Stimulus:
    if Path(row["file"]).parts[:-1] != (STIMULI_FOLDER,):
        raise ValueError(f"{row['file']} is not in {STIMULI_FOLDER}/")
    condition = Condition(row["noise"], float(row["snr_db"]), row["treatment"])
    stoi, level_db = float(row["stoi"]), float(row["level_db"])
    return Stimulus(row["file"], row["sentence"], condition, stoi, level_db, row["sha256"])
