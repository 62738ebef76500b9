"""Sound that comes back from the user's own function, program or device, and its checks."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from unmask.audio.arrays import as_mono
from unmask.audio.reading import AudioFile, find_audio
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.utterance import Utterance
from unmask.listening.making.mixtures import Mixer, decibels, rms
from unmask.listening.making.recipes import label
from unmask.listening.plan import Condition, Item
from unmask.listening.treatments import Function, Processed
from unmask.metrics.alignment import find_lag

SHORTER_S, LONGER_S, LATEST_S = 0.1, 1.0, 0.4
LOUDEST_FILE_DB, LOUDEST_FUNCTION_DB, QUIETEST_DB = 12, 40, -20
_CODE = re.compile(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")
_FULL_SCALE = 1 - 2**-15
_LEVEL_REMEDY = "If that is meant, give this treatment a gain_db, or match_level=yes"


def mixture_name(mixer: Mixer, item: Item, condition: Condition) -> str:
    parts = Path(item.file).stem[:60], condition.noise[:60], f"{condition.snr_db:g}dB"
    return f"{label('_'.join(parts))}_{mixer.code(item, condition)}.wav"


def call(function: Function, name: str, noisy: Array, rate_hz: int) -> Array:
    """A function's output for a mixture, (samples,)."""
    what = f"the output of the treatment {name}"
    sound = as_mono(function(noisy.copy(), rate_hz), what)
    _check_length(len(sound), len(noisy), rate_hz, what)
    if (gain_db := decibels(rms(sound) / rms(noisy))) > LOUDEST_FUNCTION_DB:
        raise UnmaskError(f"{what} is {gain_db:.0f} dB louder than its input; keep its scale")
    return sound


def delay_of(sound: Array, noisy: Array, rate_hz: int, name: str) -> int:
    """In samples. Listeners do not hear a delay, but STOI needs it removed."""
    lag = find_lag(noisy, sound, rate_hz) or 0
    if abs(lag) > LATEST_S * rate_hz:
        raise UnmaskError(
            f"the treatment {name} shifts a sound by {lag / rate_hz:+.2f} s, which would cut the "
            f"sentence; remove its delay, to within {LATEST_S} s"
        )
    return lag


class ProcessedFiles:
    """One treatment's files. Making it checks that all are there, and their lengths."""

    def __init__(self, settings: Processed, name: str, mixer: Mixer) -> None:
        self._settings, self._mixer = settings, mixer
        self._folder = Path(settings.folder)
        found = defaultdict(list)
        for path in find_audio(self._folder) if self._folder.exists() else ():
            for code in _CODE.findall(path.stem.lower()):
                found[code].append(path)
        self._paths: dict[str, Path] = {}
        self._peaks: list[float] = []
        self._gains_db: list[float] = []
        missing, rate_hz = [], mixer.plan.rate_hz
        for item, conditions in mixer.jobs():
            samples = mixer.samples(item)
            for condition in (one for one in conditions if one.treatment == name):
                code = mixer.code(item, condition)
                if not (paths := found[code]):
                    missing.append(mixture_name(mixer, item, condition))
                    continue
                if len(paths) > 1:
                    raise UnmaskError(f"{paths[0]} and {paths[1]} are of one mixture; remove one")
                file = AudioFile(paths[0])
                if file.channels > 1:
                    raise UnmaskError(f"{file.path} has {file.channels} channels; save it as mono")
                _check_length(round(file.duration_s * rate_hz), samples, rate_hz, str(file.path))
                self._paths[code] = file.path
        if missing:
            raise UnmaskError(
                f"{self._folder} lacks {len(missing)} of {len(missing) + len(self._paths)} files, "
                f"such as {missing[0]}. The same options with --mixtures-only write the mixtures; "
                "process every one, and keep its name"
            )

    @property
    def paths(self) -> list[Path]:
        return list(self._paths.values())

    def read(self, item: Item, condition: Condition, noisy: Array, speech: Array) -> Array:
        """The processed version of `noisy`, whose clean part is `speech`."""
        path = self._paths[self._mixer.code(item, condition)]
        _check_clipping(path)
        sound = Utterance(path, "").read(self._mixer.plan.rate_hz)
        if self._settings.match_level:
            return sound * (rms(noisy) / rms(sound))
        sound = sound * 10 ** (self._settings.gain_db / 20)
        if (gain_db := decibels(rms(sound) / rms(noisy))) > LOUDEST_FILE_DB:
            raise UnmaskError(
                f"{path} is {gain_db:.0f} dB louder than its mixture; save it without "
                f"normalising. {_LEVEL_REMEDY}"
            )
        self._peaks.append(float(np.abs(sound).max()))
        self._gains_db.append(decibels(rms(sound) / rms(speech)))
        return sound

    def check_levels(self) -> None:
        """The faults that only show once every file has been read."""
        if len(self._peaks) > 2 and np.ptp(self._peaks) < 0.002 * max(self._peaks):
            raise UnmaskError(
                f"every file in {self._folder} has the same peak, so the levels were lost; save "
                "them without normalising, or give this treatment match_level=yes"
            )
        if self._gains_db and (loudest_db := max(self._gains_db)) < QUIETEST_DB:
            raise UnmaskError(
                f"every file in {self._folder} is {-loudest_db:.0f} dB or more below the speech "
                f"in its mixture; check the scale. {_LEVEL_REMEDY}"
            )


def _check_length(samples: int, wanted: int, rate_hz: int, what: str) -> None:
    if not -SHORTER_S <= (samples - wanted) / rate_hz <= LONGER_S:
        raise UnmaskError(
            f"{what} lasts {samples / rate_hz:.2f} s, and its mixture {wanted / rate_hz:.2f} s; "
            f"it may be up to {SHORTER_S:g} s shorter or {LONGER_S:g} s longer. Check its rate"
        )


def _check_clipping(path: Path) -> None:
    blocks = map(np.abs, AudioFile(path).blocks())
    clipped = sum(np.count_nonzero((block >= _FULL_SCALE) & (block <= 1)) for block in blocks)
    if clipped > 2:  # Normalising puts a sample or two there, and has its own message.
        raise UnmaskError(f"{path} has {clipped} clipped samples; save it as float, or quieter")
