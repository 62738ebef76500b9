"""The sound that a network is to remove: recorded, rearranged and synthetic, in layers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import fft, ndimage

from unmask.core.types import Array
from unmask.training.neural import augment, talkers
from unmask.training.neural.draw import Draw, at_unit_rms, gain, rms
from unmask.training.neural.material import Material

Source = Callable[[Material, Draw], Array]
# How much louder than any voice of the background the talker must be, to be told from it.
MARGINS_DB = {"few": 4.5, "many": 2.0, "far": -0.5}
BABBLE = 0.22
ENVELOPE_RATE_HZ = 250


@dataclass(frozen=True, eq=False)
class Background:
    """Noise at unit RMS. Below `least_snr_db`, a voice in it could be taken for the talker."""

    samples: Array
    least_snr_db: float = -np.inf


def background(material: Material, draw: Draw) -> Background:
    first = babble(material, draw) if draw.chance(BABBLE) else Background(_layer(material, draw))
    noise = first.samples
    for _ in range(draw.pick({0: 5, 1: 4, 2: 1})):
        noise = noise + _layer(material, draw) * gain(draw.uniform(-18, 2))
    return Background(at_unit_rms(noise), first.least_snr_db - 20 * np.log10(rms(noise) + 1e-6))


def babble(material: Material, draw: Draw) -> Background:
    count, spread_db = round(draw.log_uniform(3, 20)), draw.uniform(0, 4)
    gains = 10 ** (draw.rng.normal(0, spread_db, count) / 20)

    def voices(draw: Draw) -> Array:
        return sum(
            (talkers.plain(material, draw) * float(level) for level in gains), np.zeros(1, "f")
        )

    is_far = draw.chance(0.55)
    noise = draw.at_speed(draw.log_uniform(0.88, 1.2) if draw.chance(0.5) else 1, voices)
    noise = _placed(noise, draw.uniform(0, 4) * draw.chance(0.6), is_far, material, draw)
    if draw.chance(0.25):
        noise = augment.fluctuate(noise, draw.log_uniform(0.3, 2), draw.uniform(1, 4), draw)
    loudest_db = 20 * np.log10(gains.max() / np.linalg.norm(gains))
    margin_db = MARGINS_DB["far" if is_far else "few" if count < 6 else "many"]
    return Background(at_unit_rms(noise), loudest_db + margin_db)


def _layer(material: Material, draw: Draw) -> Array:
    noise = draw.pick(SHARES)(material, draw)
    if draw.chance(0.2):
        noise = augment.fluctuate(noise, draw.log_uniform(0.5, 6), draw.uniform(2, 7), draw)
    spread_db = draw.uniform(1.5, 7) * draw.chance(0.8)
    return at_unit_rms(_placed(noise, spread_db, draw.chance(0.2), material, draw))


def _placed(x: Array, spread_db: float, in_room: bool, material: Material, draw: Draw) -> Array:
    """Through a random microphone, and perhaps far off in a room."""
    if not (spread_db or in_room):
        return x
    response = augment.colour(spread_db, draw)
    if in_room:
        room = augment.room(material.rooms, draw)
        room[: draw.rate_hz // 250] *= gain(draw.uniform(-15, -3))
        response = response * fft.rfft(room, draw.length)
    return augment.filtered(x, response)


def plain(material: Material, draw: Draw) -> Array:
    return material.noise.looped(draw.length, draw.rng)


def recorded(material: Material, draw: Draw) -> Array:
    speed = float(np.exp(draw.rng.normal(0, 0.35)).clip(0.45, 2.2)) if draw.chance(0.75) else 1
    noise = draw.at_speed(speed, partial(plain, material))
    return noise[::-1] if draw.chance(0.15) else noise


def speech_shaped(material: Material, draw: Draw) -> Array:
    """Any noise's texture, made to cover the spectrum of speech, where it masks the most."""
    noise = fft.rfft(recorded(material, draw) if draw.chance(0.7) else draw.white())
    speech = fft.rfft(talkers.plain(material, draw))
    edges = np.unique(np.geomspace(1, len(noise) - 1, 40).astype(int))
    wanted, found = (np.add.reduceat(np.abs(x) ** 2, edges) for x in (speech, noise))
    levels_db = 10 * np.log10((wanted + 1e-3) / (found + 1e-5 * found.max() + 1e-3))
    middles_hz = draw.frequencies_hz[edges] * 1.15
    return fft.irfft(noise * augment.response_through(middles_hz, levels_db, draw), draw.length)


def imposed(material: Material, draw: Draw) -> Array:
    """One noise under the envelopes of another, or of speech, in too few bands to be understood."""
    is_speech = draw.chance(0.5)
    model = talkers.ordinary(material, draw) if is_speech else recorded(material, draw)
    carrier = speech_shaped(material, draw) if is_speech else recorded(material, draw)
    cuts_hz = sorted(draw.log_uniform(400, 4000) for _ in range(draw.rng.integers(4)))
    band_of_bin = np.searchsorted(cuts_hz, draw.frequencies_hz)
    bands = band_of_bin == np.arange(len(cuts_hz) + 1)[:, None]
    step, smoothing = draw.rate_hz // ENVELOPE_RATE_HZ, draw.log_uniform(0.6, 5)
    power = np.square(augment.filtered(model, bands)).reshape(len(bands), -1, step).mean(2)
    power = ndimage.gaussian_filter1d(power / (power.mean(1, keepdims=True) + 1e-9), smoothing)
    return np.sum(augment.filtered(carrier, bands) * np.repeat(np.sqrt(power), step, 1), 0)


def events(material: Material, draw: Draw) -> Array:
    """Crackle, rustle, clatter or drops: many short, dying pieces of a few sounds."""
    rng, typical_s = draw.rng, draw.log_uniform(0.002, 0.12)
    count = min(draw.log_uniform(0.15, 5) / typical_s, 250) * draw.length / draw.rate_hz
    density = np.exp(draw.wander(draw.log_uniform(0.5, 12))[::64] * draw.uniform(0, 2)).cumsum()
    noise, kinds = np.zeros(draw.length, np.float32), rng.integers(1, 4)
    for _ in range(kinds):
        envelope = np.zeros(draw.length, np.float32)
        starts = 64 * np.searchsorted(
            density, rng.uniform(0, density[-1], round(count / kinds) + 1)
        )
        envelope[starts] = rng.lognormal(0, draw.uniform(0.4, 1.2), len(starts))
        decay = typical_s * rng.lognormal(0, 0.5) * draw.rate_hz
        shape = np.exp(np.arange(round(min(8 * decay, draw.length)), dtype=np.float32) / -decay)
        sound = recorded(material, draw) if draw.chance(0.5) else draw.white()
        struck = sound * augment.filtered(envelope, fft.rfft(shape, draw.length))
        noise += at_unit_rms(augment.filtered(struck, augment.colour(7, draw)))
    return noise


def hiss(draw: Draw) -> Array:
    slope = (draw.frequencies_hz + draw.log_uniform(50, 800)) ** -draw.uniform(-0.1, 1.5)
    return at_unit_rms(augment.filtered(draw.white(), slope * augment.colour(3, draw)))


def treble_hiss(draw: Draw) -> Array:
    """Noise of which the bands below 8 kHz give no sign."""
    low_hz = draw.uniform(7500, 13000)
    is_kept = (draw.frequencies_hz > low_hz) & (
        draw.frequencies_hz < low_hz + draw.log_uniform(100, 20000)
    )
    return at_unit_rms(augment.filtered(hiss(draw), is_kept))


def synthetic(material: Material, draw: Draw) -> Array:
    match draw.pick({"steady": 2, "uneven": 3, "throbbing": 1, "motor": 3}):
        case "uneven":  # Parts of the spectrum that fluctuate apart, as in speech.
            turns_hz, spread_db = draw.log_uniform(2, 25), draw.uniform(3, 11)
            parts = [augment.fluctuate(hiss(draw), turns_hz, spread_db, draw) for _ in range(2)]
            return np.sum(parts, axis=0)
        case "throbbing":
            turns = np.arange(draw.length, dtype="f") * (draw.log_uniform(1, 60) / draw.rate_hz)
            return hiss(draw) * (1 + draw.uniform(0.5, 1) * np.sin(2 * np.pi * turns))
        case "motor":
            motor = harmonic(draw.log_uniform(25, 1500), draw.log_uniform(1e-4, 0.008), draw)
            return motor + hiss(draw) * gain(draw.uniform(-12, 10))
    return hiss(draw)


SHARES: dict[Source, float] = {
    recorded: 48,
    speech_shaped: 14,
    imposed: 12,
    events: 12,
    synthetic: 14,
}


def harmonic(pitch_hz: float, drift: float, draw: Draw) -> Array:
    """Hum, a motor or an alarm: one random period, repeated at a pitch that may drift."""
    rng, top_hz = draw.rng, draw.log_uniform(250, 0.45 * draw.rate_hz)
    count = int(np.clip(top_hz / pitch_hz, 1, 200))
    levels = rng.lognormal(0, 1, count) * np.arange(1, count + 1) ** -draw.uniform(0, 1.5)
    period = fft.irfft([0, *levels * np.exp(2j * np.pi * rng.random(count))], 32768)
    pitch = pitch_hz * (1 + drift * draw.wander(draw.log_uniform(0.2, 3)))
    phase = np.cumsum(pitch, dtype=np.float64) * (32768 / draw.rate_hz)
    return at_unit_rms(period.astype(np.float32)[phase.astype(np.int64) & 32767])


def tones(draw: Draw) -> Array:
    """Mains hum or, now and then, a whine."""
    if draw.chance(0.25):
        return harmonic(draw.uniform(0.1, 0.48) * draw.rate_hz, 1e-5, draw)
    return harmonic(draw.pick({50: 3, 60: 3, 100: 1, 120: 1}), 5e-4, draw)


def rumble(draw: Draw) -> Array:
    """Traffic, handling and wind on the microphone, with an offset."""
    hz = draw.frequencies_hz[: round(500 * draw.length / draw.rate_hz)]
    white = replace(draw, length=2 * len(hz)).white().view(np.complex64)
    low = at_unit_rms(
        fft.irfft(white / (1 + (hz / draw.log_uniform(8, 90)) ** 2) ** 1.5, draw.length)
    )
    return augment.fluctuate(low, 2, draw.uniform(0, 6), draw) + draw.rng.normal() * draw.chance(
        0.3
    )
