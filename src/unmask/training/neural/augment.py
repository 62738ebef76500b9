"""Random changes that stand in for other talkers, microphones, rooms and lines. All at 16 kHz."""

import io
from functools import cache

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft

from unmask.core.types import Array
from unmask.training.neural.pool import RATE_HZ

# Codecs that keep the timing, so that the clean target still lines up.
CODECS = (("WAV", "ULAW"), ("WAV", "IMA_ADPCM"), ("WAV", "GSM610"), ("OGG", "VORBIS"))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def at_unit_rms(x: Array) -> Array:
    return x / float(np.sqrt(np.dot(x, x) / len(x)) + 1e-6)


def at_speed(x: Array, speed: float) -> Array:
    return soxr.resample(x, round(speed * 100), 100, quality="MQ")


def wander(length: int, rate_hz: float, rng: Generator) -> Array:
    """A random line with about unit spread that changes course `rate_hz` times a second."""
    step = max(2, round(RATE_HZ / rate_hz))
    knots = rng.standard_normal(length // step + 3, np.float32)
    line = knots[:-1, None] + np.diff(knots)[:, None] * (np.arange(step, dtype=np.float32) / step)
    return line.ravel()[rng.integers(step) :][:length]


def fluctuate(x: Array, rate_hz: float, spread_db: float, rng: Generator) -> Array:
    return x * np.exp(wander(len(x), rate_hz, rng) * (spread_db / 8.686))


@cache
def frequencies_hz(length: int) -> Array:
    return fft.rfftfreq(length, 1 / RATE_HZ).astype(np.float32)


def filtered(x: Array, response: Array) -> Array:
    """Circular filtering: a room's tail at the start stands for the sound that came before."""
    return fft.irfft(fft.rfft(x) * response, len(x))


def _response(length: int, knots_hz: Array, levels_db: Array) -> Array:
    coarse = 10 ** (np.interp(frequencies_hz(length)[::8], knots_hz, levels_db) / 20)
    return np.repeat(coarse.astype(np.float32), 8)[: length // 2 + 1]


def colour(length: int, spread_db: float, rng: Generator) -> Array:
    """A random tilt with random peaks and dips."""
    octaves = np.linspace(-4.5, 3, rng.integers(4, 20))
    levels_db = spread_db * (rng.normal(0, 0.4) * octaves + rng.normal(0, 1, len(octaves)))
    return _response(length, 1000 * 2**octaves, levels_db)


def band_limit(length: int, rng: Generator) -> Array:
    """A telephone line, a low sample rate or a small microphone."""
    high_hz = rng.uniform(3300, 3950) if rng.random() < 0.6 else rng.uniform(4500, 7700)
    low_hz = rng.uniform(100, 350) if rng.random() < 0.5 else 20
    knots_hz = np.array([low_hz / 3, low_hz, high_hz, high_hz + rng.uniform(100, 600)])
    return _response(length, knots_hz, np.array([-40, 0, 0, -rng.uniform(50, 120)]))


def room(length: int, rng: Generator) -> Array:
    """Direct sound, then a tail that dies away sooner at high frequencies."""
    decay_s = log_uniform(rng, 0.15, 1.1)
    time = np.arange(min(round(decay_s * RATE_HZ), length), dtype=np.float32) / (decay_s * RATE_HZ)
    white = rng.standard_normal(len(time) + 3, np.float32)
    dull = white[3:] + white[2:-1] + white[1:-2] + white[:-3]
    tail = dull * np.exp(-6.9 * time) + 2 * white[3:] * np.exp(-rng.uniform(7, 16) * time)
    tail[: rng.integers(16, 240)] = 0
    tail *= gain(-rng.uniform(-4, 14)) / np.linalg.norm(tail)
    tail[0] = 1
    return fft.rfft(tail, length)


def through_codec(x: Array, rng: Generator) -> Array:
    container, subtype = CODECS[rng.integers(len(CODECS))]
    scale = float(np.abs(x).max() + 1e-6) / rng.uniform(0.1, 0.9)
    file = io.BytesIO()
    soundfile.write(file, x / scale, RATE_HZ, subtype, format=container)
    file.seek(0)
    return soundfile.read(file, len(x), dtype="float32", fill_value=0)[0] * scale


def harmonic(length: int, pitch_hz: float, drift: float, rng: Generator) -> Array:
    """Hum, a motor or an alarm: one random period, repeated at a pitch that may drift."""
    count = int(np.clip(log_uniform(rng, 500, 7000) / pitch_hz, 1, 200))
    levels = rng.lognormal(0, 1, count) * np.arange(1, count + 1) ** -rng.uniform(0, 1.5)
    period = fft.irfft([0, *levels * np.exp(2j * np.pi * rng.random(count))], 8192)
    pitch = pitch_hz * (1 + drift * wander(length, log_uniform(rng, 0.2, 3), rng))
    phase = np.cumsum(pitch, dtype=np.float64) * (8192 / RATE_HZ)
    return at_unit_rms(period.astype(np.float32)[phase.astype(np.int64) & 8191])


def rumble(length: int, rng: Generator) -> Array:
    """Traffic, handling and wind on the microphone, with an offset."""
    corner_hz = log_uniform(rng, 8, 90)
    hz = frequencies_hz(length)[: length // 32]
    spectrum = rng.normal(size=(len(hz), 2)) @ [1, 1j] / (1 + (hz / corner_hz) ** 2) ** 1.5
    low = at_unit_rms(fft.irfft(spectrum.astype(np.complex64), length))
    return fluctuate(low, 2, rng.uniform(0, 6), rng) + rng.normal() * (rng.random() < 0.3)
