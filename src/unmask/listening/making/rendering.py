"""Making the sound of each stimulus."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from unmask.audio.reading import read_mono
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.generated import speech_shaped
from unmask.corpus.mixing import Mixture, mix
from unmask.corpus.noise import load_noise
from unmask.listening.plan import Condition, Item, Plan
from unmask.listening.treatments import treat
from unmask.metrics.intelligibility import StoiReference
from unmask.models.model import Model

CALIBRATION_S = 20
_FRAME_S = 0.02
_ACTIVE_SHARE = 1e-3


class Renderer:
    """Makes a plan's sounds, before the set's headroom gain. The noise is each second half."""

    def __init__(self, plan: Plan, models: Mapping[str, Model]) -> None:
        self._plan, self._models = plan, models
        self._speech_rms = 10 ** (plan.speech_dbfs / 20)
        self._noises = {
            noise.name: load_noise(noise.path, plan.rate_hz).second_half() for noise in plan.noises
        }

    def speech(self, item: Item) -> Array:
        """The clean sentence, (samples,), at the set's speech level."""
        samples = read_mono(Path(self._plan.speech_folder, item.file), self._plan.rate_hz)
        samples = samples[slice(*item.span)] if item.span else samples
        if not samples.any():
            raise UnmaskError(f"{item.file} is silent; leave it out")
        return samples * (self._speech_rms / spoken_rms(samples, self._plan.rate_hz))

    def versions(
        self, item: Item, conditions: Sequence[Condition]
    ) -> Iterator[tuple[Array, float, float]]:
        """A sentence's sound, STOI and ESTOI in each condition, with one stretch of each noise."""
        plan, speech = self._plan, self.speech(item)
        reference = StoiReference(speech, plan.rate_hz)
        even = {}
        for number, (name, noise) in enumerate(self._noises.items()):
            start = item.span[0] if item.span else 0
            rng = np.random.default_rng([plan.seed, int(item.fingerprint, 16), start, number])
            even[name] = mix(speech, noise, plan.rate_hz, 0, seed=rng, margin_s=plan.margin_s)
        for name, snr_db, treatment in conditions:
            base = even[name]
            gain = self._speech_rms / rms(speech) * 10 ** (-snr_db / 20)
            mixture = Mixture(base.speech, gain * base.noise, plan.rate_hz, snr_db, base.margin)
            sound = self._ramped(treat(mixture, treatment, self._models))
            yield sound, *reference.both(sound[mixture.extent])

    def calibration(self) -> Array:
        """Steady speech-shaped noise at the speech's level."""
        noise = self._ramped(speech_shaped(CALIBRATION_S, self._plan.rate_hz, seed=self._plan.seed))
        return noise * (self._speech_rms / rms(noise))

    def _ramped(self, sound: Array) -> Array:
        length = round(self._plan.ramp_s * self._plan.rate_hz)
        rise = np.sin(np.pi / 2 * np.arange(length) / length) ** 2
        ramped = sound.astype(np.float32)
        ramped[:length] *= rise
        ramped[len(ramped) - length :] *= rise[::-1]
        return ramped


def rms(samples: Array) -> float:
    return float(np.sqrt(np.mean(np.square(samples), dtype=np.float64)))


def spoken_rms(samples: Array, rate_hz: int) -> float:
    """The level without the silence before and after, which would make padded files louder."""
    frame = round(_FRAME_S * rate_hz)
    power = samples[: len(samples) // frame * frame].reshape(-1, frame).var(axis=1)
    active = np.flatnonzero(power >= _ACTIVE_SHARE * power.max())
    return rms(samples[active[0] * frame : (active[-1] + 1) * frame])
