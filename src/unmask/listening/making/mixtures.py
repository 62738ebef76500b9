"""The mixtures of a plan, before any treatment and before the set's headroom gain."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, mix
from unmask.corpus.noise import Noise
from unmask.corpus.utterance import Utterance
from unmask.listening.plan import Condition, Item, Plan

_FRAME_S = 0.02
_ACTIVE_SHARE = 1e-3
_NEGLIGIBLE_OFFSET = 0.01
_PRACTICE_ABOVE_START_DB = 6

Job = tuple[Item, Sequence[Condition]]


@dataclass(frozen=True)
class Mixer:
    """`recordings` are by their items' `file`, and whole `noises` by their names."""

    plan: Plan
    recordings: Mapping[str, Utterance]
    noises: Mapping[str, Noise]

    @property
    def level(self) -> float:
        """The RMS of whichever is fixed, and of the calibration noise."""
        return 10 ** (self.plan.speech_dbfs / 20)

    @property
    def outside_gain(self) -> float:
        """Other algorithms get mixtures whose louder part never exceeds the fixed level."""
        loudest_db = max(max(self.plan.levels_db(snr_db)) for snr_db in self.plan.snrs_db)
        return 10 ** (-loudest_db / 20)

    @property
    def inputs(self) -> list[Path]:
        speech = [one.path for one in self.recordings.values() if one.audio is None]
        return [*speech, *(Path(noise.path) for noise in self.plan.noises if noise.path)]

    @cached_property
    def _second_halves(self) -> dict[str, Noise]:
        return {name: noise.second_half() for name, noise in self.noises.items()}

    def jobs(self) -> list[Job]:
        """Each sentence, the practice first, with the conditions that it is needed in."""
        plan = self.plan
        easy_db = max(plan.snrs_db)
        if plan.start_snr_db is not None:
            easy_db = plan.nearest_snr_db(plan.start_snr_db + _PRACTICE_ABOVE_START_DB)
        conditions = plan.conditions
        easy = [one for one in conditions if one.snr_db == easy_db]
        jobs: list[Job] = [(item, [easy[n % len(easy)]]) for n, item in enumerate(plan.practice)]
        return jobs + [(item, conditions) for item in plan.sentences]

    def samples(self, item: Item) -> int:
        """About how long the item's mixtures are."""
        whole = 0, self.recordings[item.file].duration_s * self.plan.rate_hz
        start, stop = item.span or whole
        return round(stop - start + 2 * self.plan.margin_s * self.plan.rate_hz)

    def speech(self, item: Item) -> Array:
        """The clean sentence, (samples,), at the fixed level."""
        samples = self.recordings[item.file].read(self.plan.rate_hz)
        samples = samples[slice(*item.span)] if item.span else samples
        if abs(offset := samples.mean()) > _NEGLIGIBLE_OFFSET * samples.std():
            samples = samples - offset
        return samples * (self.level / _spoken_rms(samples, self.plan.rate_hz))

    def mixtures(
        self, item: Item, speech: Array, conditions: Sequence[Condition]
    ) -> Iterator[Mixture]:
        """A sentence meets one stretch of each noise's second half, whatever the condition."""
        plan, even = self.plan, {}
        for number, (name, noise) in enumerate(self._second_halves.items()):
            rng = np.random.default_rng([*self.seed(item), number])
            even[name] = mix(speech, noise, plan.rate_hz, 0, seed=rng, margin_s=plan.margin_s)
        for name, snr_db, _ in conditions:
            base, (speech_db, noise_db) = even[name], plan.levels_db(snr_db)
            masking = self.level / rms(speech) * 10 ** (noise_db / 20) * base.noise
            target = 10 ** (speech_db / 20) * base.speech
            yield Mixture(target, masking, plan.rate_hz, snr_db, base.margin)

    def seed(self, item: Item) -> list[int]:
        return [self.plan.seed, int(item.fingerprint, 16), item.span[0] if item.span else 0]

    def code(self, item: Item, condition: Condition) -> str:
        """Names one mixture by all that decides its sound."""
        plan, number = self.plan, list(self.noises).index(condition.noise)
        sound = [self.seed(item), item.span, number, plan.noises[number].fingerprints, plan.rate_hz]
        levels = [plan.levels_db(condition.snr_db), round(self.outside_gain, 9)]
        return hashlib.sha256(json.dumps([sound, levels]).encode()).hexdigest()[:12]


def rms(samples: Array) -> float:
    return float(np.sqrt(np.mean(np.square(samples), dtype=np.float64)))


def decibels(amplitude: float) -> float:
    return 20 * float(np.log10(max(amplitude, 1e-10)))


def _spoken_rms(samples: Array, rate_hz: int) -> float:
    """The level without the silence before and after, which would make padded files louder."""
    frame = round(_FRAME_S * rate_hz)
    power = samples[: len(samples) // frame * frame].reshape(-1, frame).var(axis=1)
    active = np.flatnonzero(power >= _ACTIVE_SHARE * power.max())
    return rms(samples[active[0] * frame : (active[-1] + 1) * frame])
