"""The sound that a network is to keep: each kind of voice, through a microphone and a room."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft

from unmask.core.types import Array
from unmask.training.neural import augment, vocoder
from unmask.training.neural.draw import Draw, at_unit_rms, gain, rms
from unmask.training.neural.material import Material

Source = Callable[[Material, Draw], Array]
IN_A_ROOM = 0.22


@dataclass(frozen=True, eq=False)
class Talk:
    """What the microphone hears, and the target: the same with less late reverberation."""

    heard: Array
    wanted: Array
    is_rare: bool = False


def plain(material: Material, draw: Draw) -> Array:
    return material.speech.running(draw.length, draw.rng)


def ordinary(material: Material, draw: Draw) -> Array:
    """Talkers who take turns are all kept, also where one is much quieter."""
    speed = draw.log_uniform(0.82, 1.2) if draw.chance(0.75) else 1
    return draw.at_speed(speed, lambda draw: material.speech.running(draw.length, draw.rng, 4))


def raised(material: Material, draw: Draw) -> Array:
    return draw.at_speed(draw.log_uniform(1.2, 2.3), partial(plain, material))


def unusual(material: Material, draw: Draw) -> Array:
    voices = material.voices or material.speech
    speed = draw.log_uniform(0.8, 1.8)
    return draw.at_speed(speed, lambda draw: voices.running(draw.length, draw.rng))


def together(material: Material, draw: Draw) -> Array:
    """Nothing tells which of a few equal talkers is meant, so all are kept."""
    count = round(draw.log_uniform(2, 6.2))
    return np.sum([plain(material, draw) * gain(draw.uniform(-2, 2)) for _ in range(count)], 0)


def _remade(remake: Callable[[Array, Draw], Array]) -> Source:
    return lambda material, draw: remake(plain(material, draw), draw)


excited, sung, held, whispered = map(
    _remade, (vocoder.excited, vocoder.sung, vocoder.held, vocoder.whispered)
)
RARE: dict[Source, float] = {raised: 2, excited: 2, sung: 4, held: 5, whispered: 0.3, unusual: 5}


def rare(material: Material, draw: Draw) -> Array:
    return draw.pick(RARE)(material, draw)


def in_turns(material: Material, draw: Draw) -> Array:
    """Speech that a cry or a note interrupts. Beside speech, those are easily taken for noise."""
    level = gain(draw.uniform(-8, 8))
    voices = [at_unit_rms(ordinary(material, draw)), at_unit_rms(rare(material, draw)) * level]
    turns: list[Array] = []
    while (missing := draw.length - sum(map(len, turns))) > 0:
        length = round(draw.log_uniform(0.7, 4) * draw.rate_hz)
        start, voices = draw.rng.integers(max(draw.length - length, 0) + 1), voices[::-1]
        turn = _faded(voices[0][start : start + length], draw.log_uniform(0.015, 0.15), draw)
        pause = round(draw.log_uniform(0.01, 0.6) * draw.rate_hz)
        turns.append(np.pad(turn, (0, pause))[:missing])
    return np.roll(np.concatenate(turns), draw.rng.integers(draw.length))


def _faded(x: Array, seconds: float, draw: Draw) -> Array:
    rise = np.arange(len(x), dtype=np.float32) / (seconds * draw.rate_hz)
    return x * np.minimum(rise, rise[::-1]).clip(max=1)


SHARES: dict[Source, float] = {ordinary: 69, rare: 10, in_turns: 17, together: 4}


def talk(material: Material, draw: Draw) -> Talk:
    source = draw.pick(SHARES)
    speech = source(material, draw)
    if draw.chance(0.2):
        speech = augment.fluctuate(speech, 0.7, 4, draw)
    if draw.chance(0.25):
        speech = with_a_pause(speech, draw)
    if draw.chance(0.7):
        speech = augment.filtered(speech, augment.colour(draw.uniform(1, 4), draw))
    if draw.chance(IN_A_ROOM):
        return in_a_room(speech, material, draw)
    speech = at_unit_rms(speech)
    return Talk(speech, speech, source is not ordinary)


def with_a_pause(speech: Array, draw: Draw) -> Array:
    half = draw.log_uniform(0.03, 0.3) * draw.length
    distance = np.abs(np.arange(draw.length, dtype=np.float32) - draw.uniform(0, draw.length))
    return speech * ((distance - half) * (50 / draw.rate_hz)).clip(0, 1)


def in_a_room(speech: Array, material: Material, draw: Draw) -> Talk:
    response = augment.room(material.rooms, draw)
    responses = np.array([response, augment.early_part(response, draw.rate_hz)])
    both = augment.filtered(speech, fft.rfft(responses, draw.length))
    return Talk(*both / (rms(both[1]) + 1e-6))
