"""Making the sound of each stimulus."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from unmask.core.types import Array
from unmask.corpus.generated import speech_shaped
from unmask.corpus.mixing import Mixture
from unmask.listening.making import outside
from unmask.listening.making.mixtures import Mixer, rms
from unmask.listening.making.recipes import Steps
from unmask.listening.plan import QUIET, Condition, Item
from unmask.listening.treatments import IdealMask, Processed
from unmask.metrics.intelligibility import StoiReference
from unmask.models.arrays import enhance
from unmask.models.model import Model

CALIBRATION_S = 20


class Renderer:
    """Makes a plan's sounds, before the set's headroom gain."""

    def __init__(self, mixer: Mixer, treatments: Mapping[str, Steps]) -> None:
        self._mixer, self._plan, self._treatments = mixer, mixer.plan, treatments
        self.processed = {
            name: outside.ProcessedFiles(steps.first, name, mixer)
            for name, steps in treatments.items()
            if isinstance(steps.first, Processed)
        }

    def versions(
        self, item: Item, conditions: Sequence[Condition]
    ) -> Iterator[tuple[Array, float, float]]:
        """A sentence's sound, STOI and ESTOI in each condition."""
        speech, rate_hz = self._mixer.speech(item), self._plan.rate_hz
        reference = StoiReference(speech, rate_hz)
        mixtures = self._mixer.mixtures(item, speech, conditions)
        for condition, mixture in zip(conditions, mixtures, strict=True):
            own_seed = zlib.crc32(repr(tuple(condition)).encode())
            rng = np.random.default_rng([*self._mixer.seed(item), own_seed])
            sound, lag = self._treated(item, condition, mixture, rng)
            if vocoder := self._treatments[condition.treatment].vocoder:
                sound = vocoder.apply(sound, rate_hz, rng)
            sound = self._ramped(sound[: len(mixture.speech)])
            sound = np.pad(sound, (0, len(mixture.speech) - len(sound)))
            yield sound, *reference.both(np.roll(sound, -lag)[mixture.extent])

    def calibration(self) -> Array:
        """Steady speech-shaped noise at the fixed level."""
        noise = self._ramped(speech_shaped(CALIBRATION_S, self._plan.rate_hz, seed=self._plan.seed))
        return noise * (self._mixer.level / rms(noise))

    def _treated(
        self, item: Item, condition: Condition, mixture: Mixture, rng: np.random.Generator
    ) -> tuple[Array, int]:
        """The sound after a treatment's first step, and its delay in samples."""
        name, rate_hz = condition.treatment, mixture.rate_hz
        match first := self._treatments[name].first:
            case str():
                return mixture.speech if first == QUIET else mixture.noisy, 0
            case IdealMask():
                return first.apply(mixture, rng), 0
            case Model():
                return enhance(mixture.noisy, rate_hz, first), 0
        gain = self._mixer.outside_gain
        noisy = gain * mixture.noisy
        if isinstance(first, Processed):
            sound = self.processed[name].read(item, condition, noisy, gain * mixture.speech)
        else:
            sound = outside.call(first, name, noisy, rate_hz)
        return sound / gain, outside.delay_of(sound, noisy, rate_hz, name)

    def _ramped(self, sound: Array) -> Array:
        length = round(self._plan.ramp_s * self._plan.rate_hz)
        rise = np.sin(np.pi / 2 * np.arange(length) / length) ** 2
        ramped = sound.astype(np.float32)
        ramped[:length] *= rise
        ramped[len(ramped) - length :] *= rise[::-1]
        return ramped
