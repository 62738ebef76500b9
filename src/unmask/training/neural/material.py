"""The recordings that a network learns from, and the ones that are held out to validate it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.sources import Source, find_speech, name_of
from unmask.corpus.utterance import readable
from unmask.models.arrays import enhance
from unmask.training.neural.pool import RATE_HZ, Pool, Tidy, as_it_is, load_pool

CLEAN_ENOUGH_DB = 52


@dataclass(frozen=True)
class Material:
    """`voices` are sung, shouted or acted. Without `rooms`, rooms are simulated."""

    speech: Pool
    noise: Pool
    voices: Pool | None = None
    rooms: Pool | None = None


def without_rumble(x: Array, rate_hz: int) -> Array:
    return signal.sosfiltfilt(signal.butter(4, 60, "highpass", fs=rate_hz, output="sos"), x)


def really_clean(x: Array, rate_hz: int) -> Array:
    """Home recordings have hum and hiss of their own, which a network would learn to keep."""
    x, frame = without_rumble(x, rate_hz), rate_hz // 32
    powers = np.square(x[: len(x) // frame * frame]).reshape(-1, frame).mean(1)
    if np.percentile(powers, 5) < powers.mean() * 10 ** (-CLEAN_ENOUGH_DB / 10):
        return x
    # Its noise tracker must have settled before the speech starts.
    lead = x[2 * rate_hz :: -1]
    return enhance(np.concatenate([lead, x]), rate_hz, "logmmse", max_attenuation_db=25)[-len(x) :]


def from_direct_sound(response: Array, rate_hz: int) -> Array:
    onset = np.argmax(np.abs(response) > np.abs(response).max() / 4)
    return response[max(0, onset - rate_hz // 1000) :]


def load_material(
    speech: Source,
    noise: Source,
    folder: Path,
    progress: Progress,
    *,
    voices: PathLike | None = None,
    rooms: PathLike | None = None,
    validation_noise: PathLike | None = None,
    whole_noise: bool = False,
    rate_hz: int = RATE_HZ,
) -> tuple[Material, Material]:
    """Training and validation material. Decoded audio is kept in `folder`.

    At a higher rate than the usual one, only recordings that have such a rate are used. Such noise
    is scarce, so the other training noise is played faster.
    """

    def load(source: Source, tidy: Tidy, shortest_s: float = 0.25, any_rate: bool = False) -> Pool:
        files = find_speech(source)
        if rate_hz > RATE_HZ:
            files = [f for f in readable(files) if any_rate or f.rate_hz > RATE_HZ]
            if not any(file.rate_hz > RATE_HZ for file in files):
                raise UnmaskError(f"{name_of(source)} has no treble; give recordings above 16 kHz")
        return load_pool(files, folder, progress, tidy, rate_hz, shortest_s)

    noises = partial(load, tidy=as_it_is)
    talkers = load(speech, really_clean)
    maskers = noises(noise, any_rate=True).part(0, 1 if whole_noise else 0.5)
    responses = load(rooms, from_direct_sound, 0.01) if rooms else None
    training, validation = zip(
        talkers.split_by_name() or talkers.split_in_time(),
        (maskers, noises(validation_noise)) if validation_noise else maskers.split_in_time(),
        load(voices, without_rumble).split_in_time() if voices else (None, None),
        (responses and responses.split_by_name()) or (responses, responses),
        strict=True,
    )
    return Material(*training), Material(*validation)
