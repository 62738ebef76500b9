"""Everything that decides a set of stimuli, and its file, settings.json."""

import hashlib
import json
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from unmask.core.errors import UnmaskError

FORMAT_VERSION = 1
SETTINGS_FILE = "settings.json"
UNPROCESSED = "unprocessed"


class Condition(NamedTuple):
    noise: str
    snr_db: float
    treatment: str


@dataclass(frozen=True)
class Item:
    """A sentence: a file relative to the speech folder, or a `span` of it in samples."""

    name: str
    file: str
    fingerprint: str
    talker: str
    transcript: str
    span: list[int] | None = None


@dataclass(frozen=True)
class Masker:
    """A noise: a file or folder, with the fingerprints of its recordings."""

    name: str
    path: str
    fingerprints: list[str]


@dataclass(frozen=True)
class Plan:
    """`notes` says what was left out or needs care, and why."""

    speech_folder: str
    noises: list[Masker]
    snrs_db: list[float]
    treatments: list[str]
    rate_hz: int
    seed: int
    notes: list[str]
    practice: list[Item]
    sentences: list[Item]
    speech_dbfs: float = -26.0
    peak_dbfs: float = -1.0
    margin_s: float = 0.5
    ramp_s: float = 0.05

    @property
    def conditions(self) -> list[Condition]:
        """Treatments vary fastest, so that a few lists already balance them."""
        names = [noise.name for noise in self.noises]
        return [Condition(*one) for one in product(names, self.snrs_db, self.treatments)]

    @property
    def identity(self) -> str:
        """Ties answers to their design. It survives moving the set or its inputs."""
        sentences = [(item.fingerprint, item.span) for item in self.practice + self.sentences]
        noises = [noise.fingerprints for noise in self.noises]
        design = json.dumps([sentences, noises, self.conditions, self.seed])
        return hashlib.sha256(design.encode()).hexdigest()[:16]


def save_plan(plan: Plan, folder: Path, levels: dict[str, float]) -> None:
    """`levels` are measured while the audio is made, and are kept for people to read."""
    document = {"format": "unmask-stimuli", "version": FORMAT_VERSION, "levels": levels}
    (folder / SETTINGS_FILE).write_text(json.dumps(document | {"plan": asdict(plan)}, indent=1))


def load_plan(folder: Path) -> Plan:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise UnmaskError(f"{folder} has no {SETTINGS_FILE}; name a set made by `unmask stimuli`")
    try:
        document = json.loads(path.read_bytes())
        if document["version"] <= FORMAT_VERSION:
            fields = document["plan"]
            for key, kind in ("noises", Masker), ("practice", Item), ("sentences", Item):
                fields[key] = [kind(**one) for one in fields[key]]
            return Plan(**fields)
    except (KeyError, TypeError, ValueError) as error:
        raise UnmaskError(f"{path} is damaged or is not a set's settings ({error})") from error
    raise UnmaskError(f"{path} has format version {document['version']}; upgrade unmask")
