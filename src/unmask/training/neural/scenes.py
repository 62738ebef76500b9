"""Training examples, mixed on the fly. Each batch follows from the seed and its number alone."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from unmask.core.types import Array
from unmask.corpus.generated import crackling
from unmask.corpus.mixing import Mixture, mix
from unmask.stages import join
from unmask.training.neural import augment
from unmask.training.neural.augment import at_unit_rms, gain, log_uniform
from unmask.training.neural.pool import RATE_HZ, Pool

# (examples, samples): lengths vary, since a model is run on longer stretches than it learns from.
BATCH_SHAPES = ((12, 36864), (12, 36864), (9, 49152), (12, 36864), (4, 110592))
VALIDATION_SENTENCES = 96


@dataclass(frozen=True)
class Scenes:
    """With `adapting`, most examples hold the recorded noise just as it is."""

    speech: Pool
    noise: Pool
    seed: int
    adapting: bool = False

    def __getitem__(self, step: int) -> tuple[Array, Array]:
        """Noisy and clean audio, each (examples, samples)."""
        rng = np.random.default_rng([self.seed, step])
        examples, length = BATCH_SHAPES[step % len(BATCH_SHAPES)]
        noisy, clean = zip(*(self._example(length, rng) for _ in range(examples)), strict=True)
        return np.array(noisy, np.float32), np.array(clean, np.float32)

    def _example(self, length: int, rng: Generator) -> tuple[Array, Array]:
        plain = self.adapting and rng.random() < 0.8
        line = augment.band_limit(length, rng) if not plain and rng.random() < 0.12 else None
        speech = self._talker(length, line, rng)
        noise = _looped(self.noise, length, rng) if plain else self._noise(length, line, rng)
        kind = rng.random()
        snr_db = rng.uniform(-8, 8) if kind < 0.75 else rng.uniform(5, 30)
        noise = at_unit_rms(noise) * (gain(-snr_db) if kind < 0.95 else 0)
        if kind < 0.015:  # Noise alone.
            speech = 0 * speech
        if plain:
            return speech + noise, speech
        if line is None and rng.random() < 0.15:
            noise += augment.rumble(length, rng) * gain(rng.uniform(-20, 10))
        if rng.random() < 0.05:
            hum = augment.harmonic(length, rng.choice([50, 60, 100, 120]), 0.001, rng)
            noise += hum * gain(rng.uniform(-25, 0))
        noisy, fault = speech + noise, rng.random()
        if fault < 0.025:
            noisy = augment.through_codec(noisy, rng)
        elif fault < 0.045:
            limit = np.abs(noisy).max() * rng.uniform(0.3, 0.8)
            noisy, speech = noisy.clip(-limit, limit), speech.clip(-limit, limit)
        return noisy, speech

    def _talker(self, length: int, line: Array | None, rng: Generator) -> Array:
        """The target keeps its room and its microphone: only noise is to be removed."""
        speed = log_uniform(rng, 0.85, 1.18) if rng.random() < 0.75 else 1
        speech = _running(self.speech, round(length * speed * 1.01) + 8, rng)
        speech = (speech if speed == 1 else augment.at_speed(speech, speed))[:length]
        if rng.random() < 0.2:
            speech = augment.fluctuate(speech, 0.7, 4, rng)
        speech = at_unit_rms(_recorded(speech, 0.7, 3, 0.15, line, rng))
        if rng.random() < 0.3:  # A stretch with no speech, at either end.
            pause = round(log_uniform(rng, 0.05, 0.5) * length)
            ramp = np.clip((np.arange(length, dtype=np.float32) - pause) / 160, 0, 1)
            speech = speech * (ramp if rng.random() < 0.6 else ramp[::-1])
        return speech

    def _noise(self, length: int, line: Array | None, rng: Generator) -> Array:
        noise = self._source(length, rng)
        if rng.random() < 0.4:
            noise += self._source(length, rng) * gain(rng.uniform(-18, 0))
        return _recorded(noise, 0.75, 5, 0.15, line, rng)

    def _source(self, length: int, rng: Generator) -> Array:
        kind = rng.random()
        if kind < 0.62:
            speed = log_uniform(rng, 0.7, 1.5) if rng.random() < 0.65 else 1
            noise = _looped(self.noise, round(length * speed * 1.01) + 8, rng)
            noise = (noise if speed == 1 else augment.at_speed(noise, speed))[:length]
            noise = noise[::-1] if rng.random() < 0.15 else noise
        elif kind < 0.8:
            talkers = round(log_uniform(rng, 3, 12))
            voices = [_running(self.speech, length, rng) for _ in range(talkers)]
            noise = np.sum([voice * gain(rng.normal(0, 2)) for voice in voices], axis=0)
            noise = _recorded(noise, 0, 0, 0.5, None, rng)
        else:
            noise = _synthetic(length, rng)
        if rng.random() < 0.2:
            noise = augment.fluctuate(noise, log_uniform(rng, 0.5, 6), rng.uniform(2, 7), rng)
        return at_unit_rms(noise)


def _recorded(
    x: Array, coloured: float, spread_db: float, in_room: float, line: Array | None, rng: Generator
) -> Array:
    """With the given probabilities, through a random microphone and a random room."""
    response = line
    for chance, draw in (
        (coloured, lambda: augment.colour(len(x), rng.uniform(0.3, 1.3) * spread_db, rng)),
        (in_room, lambda: augment.room(len(x), rng)),
    ):
        if rng.random() < chance:
            response = draw() if response is None else response * draw()
    return x if response is None else augment.filtered(x, response)


def _synthetic(length: int, rng: Generator) -> Array:
    def hiss() -> Array:
        slope = (augment.frequencies_hz(length) + log_uniform(rng, 50, 800)) ** -rng.uniform(0, 1.5)
        white = rng.random(length, np.float32) - 0.5
        return at_unit_rms(augment.filtered(white, slope * augment.colour(length, 4, rng)))

    kind = rng.random()
    if kind < 0.2:
        return hiss()
    if kind < 0.55:  # Parts of the spectrum that fluctuate apart, as in speech.
        rate_hz, spread_db = log_uniform(rng, 2, 25), rng.uniform(4, 12)
        parts = [augment.fluctuate(hiss(), rate_hz, spread_db, rng) for _ in range(2)]
        return np.sum(parts, axis=0)
    if kind < 0.63:
        phase = np.arange(length, dtype=np.float32) * (log_uniform(rng, 1, 40) / RATE_HZ)
        return hiss() * (1 + rng.uniform(0.5, 1) * np.sin(2 * np.pi * (phase + rng.random())))
    if kind < 0.75:
        return crackling(length / RATE_HZ, RATE_HZ, seed=int(rng.integers(1 << 31)))
    motor = augment.harmonic(length, log_uniform(rng, 25, 1500), log_uniform(rng, 1e-4, 0.02), rng)
    return motor + hiss() * gain(rng.uniform(-15, 10))


def _running(pool: Pool, length: int, rng: Generator) -> Array:
    """A short utterance is followed by others."""
    speech = pool.piece(length, rng)
    while len(speech) < length:
        speech = join(speech, pool.piece(length - len(speech), rng))
    return speech


def _looped(pool: Pool, length: int, rng: Generator) -> Array:
    piece = pool.piece(length, rng)
    if len(piece) == length:
        return piece
    return np.resize(np.roll(piece, rng.integers(len(piece))), length)


def validation_mixtures(speech: Pool, noise: Pool, seed: int) -> list[Mixture]:
    """Held-out speech at -5, 0 and 5 dB, unaltered: in held-out noise or, one in five, babble."""
    rng, length = np.random.default_rng(seed), 4 * RATE_HZ
    mixtures = []
    for index in range(VALIDATION_SENTENCES):
        masker = _looped(noise, length + RATE_HZ // 2, rng)
        if index % 5 == 4 and len(set(noise.groups)) > 1:
            masker = np.sum([_running(speech, len(masker), rng) for _ in range(8)], axis=0)
        sentence = _running(speech, length, rng)
        if masker.any() and sentence.any():
            mixtures.append(mix(sentence, masker, RATE_HZ, 5 * (index % 3 - 1), seed=rng))
    return mixtures
