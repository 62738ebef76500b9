"""The sound pressure that the experimenter measured, kept beside the set."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.listening.answers import Level
from unmask.listening.stimulus_set import CALIBRATION_FILE, StimulusSet

PRESSURE_FILE = "sound-pressure.json"
LOWEST_DB_SPL, HIGHEST_DB_SPL = 20, 120
LOUDEST_STIMULUS_DB_SPL = 105


@dataclass(frozen=True)
class Calibration:
    """The calibration noise read `measured_db_spl`, and is to be heard at `level_db_spl`.

    `noise` is its file's checksum, since a set that is made again may have another gain.
    """

    measured_db_spl: float
    level_db_spl: float
    time: str
    noise: str

    def level(self, wanted_db_spl: float | None = None) -> Level:
        """The page's gain for a level. It never exceeds 0 dB, where the sound could clip."""
        level_db_spl = min(wanted_db_spl or self.level_db_spl, self.measured_db_spl)
        return Level(round(level_db_spl - self.measured_db_spl, 2), level_db_spl)


def calibrate(
    stimuli: StimulusSet, measured_db_spl: float | None, level_db_spl: float | None = None
) -> Calibration:
    """Keep a measurement, or with None the earlier one. Listeners' level is by default the same."""
    time = datetime.now().astimezone().isoformat(" ", "minutes")
    if measured_db_spl is None:
        if not (earlier := load_calibration(stimuli)):
            raise UnmaskError("--level-db-spl needs a measurement; give --measured-db-spl too")
        measured_db_spl, time = earlier.measured_db_spl, earlier.time
    level_db_spl = measured_db_spl if level_db_spl is None else level_db_spl
    if not all(LOWEST_DB_SPL <= one <= HIGHEST_DB_SPL for one in (measured_db_spl, level_db_spl)):
        raise UnmaskError(f"give levels from {LOWEST_DB_SPL} to {HIGHEST_DB_SPL} dB SPL")
    if level_db_spl > measured_db_spl:
        raise UnmaskError(
            f"{level_db_spl:g} dB SPL is above the measured {measured_db_spl:g}; turn the volume "
            f"up by {level_db_spl - measured_db_spl:.3g} dB or more, and measure again"
        )
    if (loudest := level_db_spl + stimuli.loudest_db) > LOUDEST_STIMULUS_DB_SPL:
        raise UnmaskError(
            f"the loudest stimulus would have {loudest:.0f} dB SPL, and the limit is "
            f"{LOUDEST_STIMULUS_DB_SPL}; choose a lower level, or a set with less extreme SNRs"
        )
    calibration = Calibration(measured_db_spl, level_db_spl, time, _checksum(stimuli))
    with atomic_path(stimuli.folder / PRESSURE_FILE) as partial:
        partial.write_text(json.dumps(asdict(calibration), indent=1))
    return calibration


def load_calibration(stimuli: StimulusSet) -> Calibration | None:
    if not (path := stimuli.folder / PRESSURE_FILE).exists():
        return None
    try:
        found = Calibration(**json.loads(path.read_bytes()))
        found.level()
    except (TypeError, ValueError) as error:
        raise UnmaskError(f"{path} is damaged; delete it, and calibrate again") from error
    is_safe = found.level_db_spl + stimuli.loudest_db <= LOUDEST_STIMULUS_DB_SPL
    return found if is_safe and found.noise == _checksum(stimuli) else None


def _checksum(stimuli: StimulusSet) -> str:
    return hashlib.sha256((stimuli.folder / CALIBRATION_FILE).read_bytes()).hexdigest()
