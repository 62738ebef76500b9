"""The experimenter's choices. The command takes its defaults from here, so it imports little."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from unmask.core.errors import UnmaskError

if TYPE_CHECKING:
    from unmask.listening.treatments import Treatment

FIXED_SNRS_DB = (-12, -8, -4, 0, 4)
ADAPTIVE_SNRS_DB = range(-20, 21, 2)
USUAL_SENTENCES = 120
TRACK_SENTENCES = 20
FIXED_LEVELS = "speech", "noise"
SIMULATED_SRT_DB = -5.0
PORT = 8765


@dataclass(frozen=True)
class Design:
    """What a listening test compares, and how.

    `snrs_db` are the SNRs to make: by default -12 to 4 dB in steps of 4 or, if `adaptive`, -20 to
    20 dB in steps of 2. An adaptive test has a track for each noise and treatment, which begins at
    `start_snr_db` and then follows the listener's words correct among those SNRs.

    `treatments` maps names to treatments, or lists treatments to be named after themselves. Each
    is a built-in's name, a model or its file, a function `f(x, rate_hz)` that gives audio shaped
    (samples,) like `x`, or an object from `unmask.listening.treatments`.

    `fixed_level` says whether the "speech" or the "noise" stays at the calibration noise's level.
    `sentences` is by default as many as there are, up to 120, or up to 20 a track; `practice` ones
    come on top. Sentences of over `max_words` are left out. `rate_hz` is by default the lowest
    among the speech and noise. `seed` decides every random choice.

    >>> design = Design(treatments={"plain": "unprocessed", "half": lambda x, rate_hz: x / 2})
    >>> design.tested_snrs_db
    [-12.0, -8.0, -4.0, 0.0, 4.0]
    """

    snrs_db: Sequence[float] | None = None
    treatments: "Mapping[str, Treatment] | Sequence[Treatment]" = (
        "unprocessed",
        "logmmse",
        "general",
        "ideal",
    )
    sentences: int | None = None
    practice: int = 4
    max_words: int = 20
    rate_hz: int | None = None
    seed: int = 0
    adaptive: bool = False
    start_snr_db: float = 0.0
    fixed_level: str = "speech"

    def __post_init__(self) -> None:
        from unmask.corpus.mixing import check_mixing

        for snr_db in *self.tested_snrs_db, self.start_snr_db:
            check_mixing(snr_db)
        if not (self.tested_snrs_db and self.treatments):
            raise UnmaskError("a test needs at least one SNR and one treatment")
        if self.adaptive and len(self.tested_snrs_db) < 3:
            raise UnmaskError("an adaptive track needs at least three SNRs to move among")
        if self.start_snr_db != type(self).start_snr_db and not self.adaptive:
            raise UnmaskError("only an adaptive test has a starting SNR; make the test adaptive")
        for name, lowest in ("sentences", 1), ("practice", 0), ("max_words", 1), ("seed", 0):
            value = getattr(self, name)
            is_unset = value is None and name == "sentences"
            if not (is_unset or (isinstance(value, Integral) and int(value) >= lowest)):
                raise UnmaskError(f"{name}={value} must be a whole number, {lowest} or more")
        if self.fixed_level not in FIXED_LEVELS:
            raise UnmaskError(f"the fixed level is {self.fixed_level!r}; give speech or noise")

    @property
    def tested_snrs_db(self) -> list[float]:
        usual = ADAPTIVE_SNRS_DB if self.adaptive else FIXED_SNRS_DB
        return sorted({float(one) + 0 for one in (usual if self.snrs_db is None else self.snrs_db)})
