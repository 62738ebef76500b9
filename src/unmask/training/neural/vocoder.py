"""Remakes ordinary speech as voices that corpora lack: high, sung, held and whispered.

Speech is split into a pitch and a spectral envelope every 8 ms. Pulses at a new pitch, mixed with
noise, then pass through those envelopes, which may be stretched in time and frequency.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from unmask.core.types import Array
from unmask.training.neural.draw import Draw

FRAME_RATE_HZ = 125
HOPS_PER_FRAME = 4
PITCHES_HZ = (70, 420)


@dataclass(frozen=True)
class Voice:
    """For each frame: the log magnitude of its envelope, its pitch and how voiced it is, 0 to 1."""

    envelopes: Array
    semitones: Array  # Above the median pitch.
    voicing: Array

    def at(self, positions: Array) -> "Voice":
        """The frames at these fractional positions."""
        before = positions.astype(int).clip(0, len(self.voicing) - 2)
        share = (positions - before).clip(0, 1).astype(np.float32)
        tracks = (self.envelopes, self.semitones, self.voicing)
        return Voice(*((x[before].T * (1 - share) + x[before + 1].T * share).T for x in tracks))


def excited(speech: Array, draw: Draw) -> Array:
    voice = analyse(speech, draw.rate_hz)
    semitones = voice.semitones * draw.uniform(0.8, 2.2)
    return _synthesise(replace(voice, semitones=semitones), draw.log_uniform(220, 800), draw)


def whispered(speech: Array, draw: Draw) -> Array:
    voice = analyse(speech, draw.rate_hz)
    hz = np.linspace(0, draw.rate_hz / 2, voice.envelopes.shape[1], dtype=np.float32)
    thinner = -np.log1p((draw.uniform(500, 1000) / (hz + 50)) ** 2) * voice.voicing[:, None]
    return _synthesise(Voice(voice.envelopes + thinner, *np.zeros((2, len(thinner)))), 100, draw)


def sung(speech: Array, draw: Draw) -> Array:
    voice, rng = analyse(speech, draw.rate_hz), draw.rng
    frames = len(voice.voicing)
    voice = voice.at(_slowed(1 + voice.voicing * draw.uniform(1, 5)))
    lengths = np.ceil(rng.lognormal(np.log(draw.uniform(25, 90)), 0.6, frames)).astype(int)
    notes = np.repeat(np.rint(rng.normal(0, 3.5, frames)), lengths)[:frames]
    melody = ndimage.gaussian_filter1d(notes, draw.uniform(1.5, 7)) + _unsteadiness(frames, draw)
    return _synthesise(replace(voice, semitones=melody), draw.uniform(130, 950), draw)


def held(speech: Array, draw: Draw) -> Array:
    """One loud vowel lasts for seconds, as a note or as a cry that rises and falls."""
    voice = analyse(speech, draw.rate_hz)
    frames = len(voice.voicing)
    vowel = np.argmax((voice.envelopes.max(1) + 20 * voice.voicing)[: frames // 2])
    lengths = np.ones(frames)
    lengths[max(vowel - 1, 0) : vowel + 2] = draw.uniform(2, 7) * FRAME_RATE_HZ / 3
    voice, slow = voice.at(_slowed(lengths)), replace(draw, length=frames, rate_hz=FRAME_RATE_HZ)
    envelopes = voice.envelopes + slow.wander(3)[:, None] * draw.uniform(0.03, 0.2)
    glide = ndimage.gaussian_filter1d(slow.wander(2), 10) * draw.uniform(0, 3) * draw.chance(0.4)
    voice = Voice(envelopes, voice.semitones + glide + _unsteadiness(frames, draw), voice.voicing)
    pitch_hz = draw.log_uniform(*draw.pick({(85, 500): 2, (500, 1200): 3}))
    return _synthesise(voice, pitch_hz, draw)


def analyse(speech: Array, rate_hz: int) -> Voice:
    hop = rate_hz // FRAME_RATE_HZ
    size = HOPS_PER_FRAME * hop
    window = signal.windows.hann(size, sym=False).astype(np.float32)
    power = np.abs(fft.rfft(_frames(speech, hop) * window, 2 * size)) ** 2 + 1e-6
    shortest, longest = (rate_hz // hz for hz in PITCHES_HZ[::-1])
    taper = signal.correlate(window, window)[size - 1 :][:longest]
    low = power * (fft.rfftfreq(2 * size, 1 / rate_hz) < 1500)
    likeness = fft.irfft(low)[:, :longest] / (fft.irfft(power)[:, :1] * (taper / taper[0]) ** 0.8)
    periods = ndimage.median_filter(shortest + likeness[:, shortest:].argmax(1), 7)
    is_voiced = ndimage.median_filter(likeness[:, shortest:].max(1), 5) > 0.45
    typical = np.median(periods[is_voiced]) if is_voiced.any() else longest / 2
    semitones = np.where(is_voiced, 12 * np.log2(typical / periods), 0).clip(-6, 7)
    # Averaging over one pitch interval, and cutting the cepstrum short, remove the harmonics.
    smooth = ndimage.uniform_filter1d(power, round(2 * size / typical), mode="mirror")[:, ::2]
    cepstrum = fft.irfft(np.log(np.maximum(smooth, 1e-6)) / 2)
    cepstrum[:, round(0.7 * typical) : 1 - round(0.7 * typical)] = 0
    voicing = ndimage.uniform_filter1d(is_voiced.astype(np.float32), 3)
    return Voice(fft.rfft(cepstrum).real, ndimage.gaussian_filter1d(semitones, 2), voicing)


def _frames(x: Array, hop: int) -> Array:
    size = HOPS_PER_FRAME * hop
    return sliding_window_view(np.pad(x, size // 2), size)[::hop]


def _slowed(lengths: Array) -> Array:
    """Positions that give each frame its length, cut to as many frames as there were."""
    frames = np.arange(len(lengths))
    return np.interp(frames, np.cumsum(lengths) - lengths, frames)


def _unsteadiness(frames: int, draw: Draw) -> Array:
    """Drift and, more often than not, vibrato, in semitones."""
    slow = replace(draw, length=frames, rate_hz=FRAME_RATE_HZ)
    turns = np.cumsum(draw.uniform(4.5, 7) + 0.3 * slow.wander(2)) / FRAME_RATE_HZ
    depth = draw.uniform(0.1, 0.9) * draw.chance(0.6) * (0.7 + 0.4 * slow.wander(1)).clip(0)
    return depth * np.sin(2 * np.pi * turns) + slow.wander(4) * draw.log_uniform(0.03, 0.25)


def _synthesise(voice: Voice, pitch_hz: float, draw: Draw) -> Array:
    hop, (frames, bins) = draw.rate_hz // FRAME_RATE_HZ, voice.envelopes.shape
    hz = np.linspace(0, draw.rate_hz / 2, bins, dtype=np.float32)
    contour = (pitch_hz * 2 ** (voice.semitones / 12)).clip(65, 1300).astype(np.float32)
    formants = draw.uniform(0.95, 1.35 if pitch_hz > 200 else 1.1)
    envelopes = voice.envelopes[
        :, np.rint(np.arange(bins) / formants).astype(int).clip(0, bins - 1)
    ]
    # From a pressed shout to a falsetto that is almost a pure tone.
    tilt = draw.uniform(-0.4, 0.8) * np.log1p((hz / contour[:, None]) ** 2) / -2
    cepstrum = fft.irfft(envelopes + (tilt + 0.3) * voice.voicing[:, None].astype(np.float32))
    cepstrum[:, 1 : bins - 1] *= 2  # Folding it makes the filters minimum-phase, as a mouth is.
    cepstrum[:, bins:] = 0

    window = signal.windows.hann(HOPS_PER_FRAME * hop, sym=False).astype(np.float32)
    sources = (_pulses(contour, draw), draw.white())
    pulses, breath = (fft.rfft(_frames(x, hop) * window) for x in sources)
    breathy = (draw.log_uniform(0.002, 0.08) + (hz / draw.log_uniform(4500, 25000)) ** 2).clip(0, 1)
    periodic = (voice.voicing[:, None] * (1 - breathy**2)).astype(np.float32)
    source = pulses * np.sqrt(periodic) + breath * np.sqrt(1 - periodic)
    hops = (fft.irfft(source * np.exp(fft.rfft(cepstrum))) * window).reshape(frames, -1, hop)
    output = np.zeros((frames + HOPS_PER_FRAME, hop), np.float32)
    for age in range(HOPS_PER_FRAME):
        output[age : age + frames] += hops[:, age]
    return output.ravel()[2 * hop :][: draw.length]


def _pulses(contour_hz: Array, draw: Draw) -> Array:
    """Equal harmonics up to the Nyquist frequency, at unit power, with jitter and shimmer."""
    hop = draw.rate_hz // FRAME_RATE_HZ
    pitch = np.interp(np.arange(draw.length) / hop, np.arange(len(contour_hz)), contour_hz)
    roughness = draw.log_uniform(0.001, 0.012)
    turns = np.cumsum(pitch * (1 + roughness * draw.wander(80))) / draw.rate_hz
    half_phase = (np.pi * (turns - np.rint(turns))).astype(np.float32) + np.float32(1e-9)
    count = (draw.rate_hz / 2 // pitch).astype(np.float32)
    comb = np.sin((2 * count + 1) * half_phase) / np.sin(half_phase) - 1
    return comb / np.sqrt(2 * count) * (1 + 6 * roughness * draw.wander(60))
