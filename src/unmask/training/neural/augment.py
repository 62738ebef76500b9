"""Random changes that stand in for other microphones, rooms and lines."""

import io

import numpy as np
import soundfile
from scipy import fft

from unmask.core.types import Array
from unmask.training.neural.draw import Draw, gain
from unmask.training.neural.pool import Pool

# Codecs that keep the timing, so that the clean target still lines up.
CODECS = (("WAV", "ULAW"), ("WAV", "IMA_ADPCM"), ("WAV", "GSM610"), ("OGG", "VORBIS"))
EARLY_S = 0.035  # Reflections up to here help a listener, and are kept.
FADE_S = 0.11  # Later ones are turned down by 60 dB in this time.


def fluctuate(x: Array, turns_hz: float, spread_db: float, draw: Draw) -> Array:
    return x * np.exp(draw.wander(turns_hz) * (spread_db / 8.686))


def filtered(x: Array, response: Array) -> Array:
    """Circular filtering: a room's tail at the start stands for the sound that came before."""
    return fft.irfft(fft.rfft(x) * response, x.shape[-1])


def response_through(knots_hz: Array, levels_db: Array, draw: Draw) -> Array:
    coarse = 10 ** (np.interp(draw.frequencies_hz[::8], knots_hz, levels_db) / 20)
    return np.repeat(coarse.astype(np.float32), 8)[: len(draw.frequencies_hz)]


def colour(spread_db: float, draw: Draw) -> Array:
    """A random tilt with random peaks and dips."""
    rng = draw.rng
    octaves = np.linspace(-4.5, np.log2(draw.rate_hz / 2000), rng.integers(4, 24))
    levels_db = spread_db * (rng.normal(0, 0.4) * octaves + rng.normal(0, 1, len(octaves)))
    return response_through(1000 * 2**octaves, levels_db, draw)


def band_limit(draw: Draw) -> Array:
    """A telephone line, a low sample rate or a small microphone."""
    widest_hz = 0.48 * draw.rate_hz
    high_hz = draw.uniform(3300, 3950) if draw.chance(0.6) else draw.uniform(4500, widest_hz)
    low_hz = draw.uniform(100, 350) if draw.chance(0.5) else 20
    knots_hz = np.array([low_hz / 3, low_hz, high_hz, high_hz + draw.uniform(100, 600)])
    return response_through(knots_hz, np.array([-40, 0, 0, -draw.uniform(50, 120)]), draw)


def room(rooms: Pool | None, draw: Draw) -> Array:
    """An impulse response: a measured one, heard from nearer or farther, or a simulated one."""
    if rooms is None or draw.chance(0.1):
        return _simulated_room(draw)
    response = rooms.read(*rooms.spans[draw.rng.integers(len(rooms.spans))])[: draw.length]
    response[draw.rate_hz // 250 :] *= gain(draw.uniform(-5, 4))
    return response


def early_part(response: Array, rate_hz: int) -> Array:
    late_s = (np.arange(len(response), dtype=np.float32) / rate_hz - EARLY_S).clip(0, 2 * FADE_S)
    return response * 10 ** (-3 * late_s / FADE_S)


def _simulated_room(draw: Draw) -> Array:
    """Direct sound, then a tail that dies away sooner at high frequencies."""
    decay = draw.log_uniform(0.2, 1.3) * draw.rate_hz
    time = np.arange(min(round(decay), draw.length), dtype=np.float32) / decay
    white = draw.rng.standard_normal(len(time) + 3, np.float32)
    dull = white[3:] + white[2:-1] + white[1:-2] + white[:-3]
    tail = dull * np.exp(-6.9 * time) + 2 * white[3:] * np.exp(-draw.uniform(7, 16) * time)
    tail[: round(draw.uniform(0.001, 0.015) * draw.rate_hz)] = 0
    tail *= gain(-draw.uniform(-4, 14)) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def through_codec(x: Array, draw: Draw) -> Array:
    container, subtype = CODECS[draw.rng.integers(len(CODECS))]
    scale = float(np.abs(x).max() + 1e-6) / draw.uniform(0.1, 0.9)
    file = io.BytesIO()
    soundfile.write(file, x / scale, draw.rate_hz, subtype, format=container)
    file.seek(0)
    return soundfile.read(file, len(x), dtype="float32", fill_value=0)[0] * scale
