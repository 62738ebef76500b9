"""Training examples, mixed on the fly. Each batch follows from the seed and its number alone.

Voices and backgrounds are slow to make, so each is made once as a long stem. Several examples in
nearby steps then cut other pieces from it, and pair them with other partners.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from unmask.core.types import Array
from unmask.training.neural import augment, noises, talkers
from unmask.training.neural.draw import Draw, gain, rms
from unmask.training.neural.material import Material
from unmask.training.neural.pool import RATE_HZ

Stem = TypeVar("Stem")
# (examples, seconds): lengths vary, since a model is run on longer stretches than it learns from.
BATCH_SHAPES = ((12, 2.56), (8, 3.84), (12, 2.56), (8, 3.84), (4, 7.68))
STEM_S = 10.24
NEW_STEMS_PER_STEP = 1.5
STEMS_IN_USE = 160
SNRS_DB = {"loud": (-7, 7), "mild": (5, 22), "faint": (20, 45), "none": (70, 120)}
# Singing alone must be far more common than a siren or a cat alone, or it is taken for one.
FOR_RARE_VOICES = {"loud": 32, "mild": 20, "faint": 26, "none": 22}


@dataclass(frozen=True)
class Scenes:
    """With `adapting`, most examples hold the recorded noise as it is. Lanes share no stems."""

    material: Material
    seed: int
    adapting: bool = False
    lane: int = 0

    def __getitem__(self, step: int) -> tuple[Array, Array]:
        """Noisy and clean audio, each (examples, samples)."""
        examples, seconds = BATCH_SHAPES[step % len(BATCH_SHAPES)]
        draw = self._draw(seconds, 0, step)
        newest = int(step * NEW_STEMS_PER_STEP) + STEMS_IN_USE
        stems = newest - draw.rng.integers(STEMS_IN_USE, size=(examples, 2))
        noisy, clean = zip(
            *(self._example(one, other, draw) for one, other in stems.tolist()), strict=True
        )
        return np.array(noisy, np.float32), np.array(clean, np.float32)

    def _draw(self, seconds: float, *key: int) -> Draw:
        rate_hz = self.material.speech.rate_hz
        rng = np.random.default_rng([self.seed, *key, self.lane])
        return Draw(rng, round(seconds * rate_hz), rate_hz)

    def _stems(self, kind: int, make: Callable[[Material, Draw], Stem]) -> Callable[[int], Stem]:
        remember = lru_cache(2 * STEMS_IN_USE)
        return remember(lambda number: make(self.material, self._draw(STEM_S, kind, number)))

    @cached_property
    def _talks(self) -> Callable[[int], talkers.Talk]:
        return self._stems(1, talkers.talk)

    @cached_property
    def _backgrounds(self) -> Callable[[int], noises.Background]:
        return self._stems(2, noises.background)

    def _example(self, talk_number: int, noise_number: int, draw: Draw) -> tuple[Array, Array]:
        talk, is_plain = self._talks(talk_number), self.adapting and draw.chance(0.8)
        if is_plain:
            background = noises.Background(noises.plain(self.material, draw))
        else:
            background = self._backgrounds(noise_number)
        piece, noise = _cut(talk.heard, draw), background.samples[_cut(background.samples, draw)]
        heard, wanted = talk.heard[piece], talk.wanted[piece]
        # Reverberation and treble are heard, and so learned, mostly in mild noise.
        has_treble = draw.rate_hz > RATE_HZ
        loud = 20 if has_treble else 80 if talk.heard is talk.wanted else 25
        shares = {"loud": loud, "mild": 15, "faint": 8, "none": 3}
        kind = draw.pick(FOR_RARE_VOICES if talk.is_rare else shares)
        snr_db = draw.uniform(*np.maximum(SNRS_DB[kind], np.add((0, 6), background.least_snr_db)))
        # A piece may fall in a pause of either stem, which must not be turned up to full level.
        noise = noise * (gain(-snr_db) * max(rms(wanted), 0.4) / max(rms(noise), 0.3))
        if is_plain:
            return heard + noise, wanted
        if kind != "none" and background.least_snr_db < -6 and draw.chance(0.025):
            heard = wanted = 0 * wanted  # A long pause.
        if draw.chance(0.12):
            noise += noises.rumble(draw) * gain(draw.uniform(-15, 10) - snr_db)
        if draw.chance(0.04 if kind == "loud" else 0.22):
            noise += noises.tones(draw) * gain(draw.uniform(-38, -8))
        if has_treble and draw.chance(0.3):
            noise += noises.treble_hiss(draw) * gain(draw.uniform(-45, -12))
        return _recorded(heard + noise, wanted, draw)


def _cut(stem: Array, draw: Draw) -> slice:
    start = draw.rng.integers(len(stem) - draw.length + 1)
    return slice(start, start + draw.length)


def _recorded(noisy: Array, wanted: Array, draw: Draw) -> tuple[Array, Array]:
    """What a line or a recorder does to both, which is not to be undone."""
    match draw.pick({"nothing": 87, "narrow": 9, "coded": 2, "clipped": 2}):
        case "narrow":
            noisy, wanted = augment.filtered(np.array([noisy, wanted]), augment.band_limit(draw))
        case "coded":
            noisy = augment.through_codec(noisy, draw)
        case "clipped":
            limit = np.abs(noisy).max() * draw.uniform(0.3, 0.8)
            noisy, wanted = noisy.clip(-limit, limit), wanted.clip(-limit, limit)
    return noisy, wanted
