"""Everything that decides a set of stimuli, and its file, settings.json."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from unmask.core.errors import UnmaskError

FORMAT_VERSION = 2  # It only adds fields to version 1, whose behaviour is their defaults.
SETTINGS_FILE = "settings.json"
UNPROCESSED, QUIET = "unprocessed", "quiet"

Recipe = dict[str, Any]
"""A treatment as it is stored: its "kind", with any "settings", "folder" and "vocoder"."""


class Condition(NamedTuple):
    noise: str
    snr_db: float
    treatment: str


@dataclass(frozen=True)
class Item:
    """A sentence: a file relative to the speech folder, or a `span` of it in samples.

    One that was given as an array is `copied` into the set.
    """

    name: str
    file: str
    fingerprint: str
    talker: str
    transcript: str
    span: list[int] | None = None
    copied: bool = False


@dataclass(frozen=True)
class Masker:
    """A noise: a file or folder, with the fingerprints of its recordings.

    One that was given in another way has no `path`, and is copied into the set.
    """

    name: str
    path: str
    fingerprints: list[str]


@dataclass(frozen=True)
class Plan:
    """`notes` says what was left out or needs care, and why.

    `speech_dbfs` is the level of whichever is fixed, and of the calibration noise. Only an adaptive
    test has a `start_snr_db`.
    """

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
    fixed_level: str = "speech"
    start_snr_db: float | None = None
    recipes: dict[str, Recipe] = field(default_factory=dict)

    @property
    def adaptive(self) -> bool:
        return self.start_snr_db is not None

    @property
    def conditions(self) -> list[Condition]:
        """Treatments vary fastest, so that a few lists already balance them."""
        names = [noise.name for noise in self.noises]
        return [Condition(*one) for one in product(names, self.snrs_db, self.treatments)]

    @property
    def listed_conditions(self) -> list[Condition]:
        """What the lists balance. A track stands as its first condition."""
        return [one for one in self.conditions if self.start_snr_db in (None, one.snr_db)]

    @property
    def identity(self) -> str:
        """Ties answers to their design. It survives moving the set or its inputs."""
        sentences = [(item.fingerprint, item.span) for item in self.practice + self.sentences]
        noises = [noise.fingerprints for noise in self.noises]
        design = [sentences, noises, self.conditions, self.seed]
        if self.recipes:
            recipes = [recipe | {"folder": None} for recipe in self.recipes.values()]
            design += [recipes, self.fixed_level, self.start_snr_db]
        return hashlib.sha256(json.dumps(design).encode()).hexdigest()[:16]

    def recipe(self, treatment: str) -> Recipe:
        """Version 1 stored none: a treatment was one of three names, or else a model."""
        is_built_in = treatment in (UNPROCESSED, "ideal", "ideal-ratio")
        return self.recipes.get(treatment, {"kind": treatment if is_built_in else "model"})

    def baseline(self, treatment: str) -> str | None:
        """What a treatment's benefit is over: the mixture, heard through the same vocoder."""
        own = self.recipe(treatment)
        vocoder = None if own["kind"] == UNPROCESSED else own.get("vocoder")
        for name in self.treatments:
            other = self.recipe(name)
            if other["kind"] == UNPROCESSED and other.get("vocoder") == vocoder:
                return None if name == treatment else name
        return None

    def is_quiet(self, treatment: str) -> bool:
        return bool(self.recipe(treatment)["kind"] == QUIET)

    def levels_db(self, snr_db: float) -> tuple[float, float]:
        """The speech's and the noise's level in a mixture, over the calibration noise's."""
        return (0.0, -snr_db) if self.fixed_level == "speech" else (snr_db, 0.0)

    def nearest_snr_db(self, wanted_db: float) -> float:
        return min(self.snrs_db, key=lambda snr_db: abs(snr_db - wanted_db))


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
