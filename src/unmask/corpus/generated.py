"""Generated noises. They imitate the noises of the literature and are not those recordings.

Each is float32, (samples,), at -26 dBFS RMS, or lower where its peaks would pass full scale.
"""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from scipy import fft

from unmask.audio.arrays import check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.corpus.noise import Noise
from unmask.corpus.noise_kinds import LABELS, NoiseKind
from unmask.corpus.speech import Utterance, all_sentences, shuffled_talkers
from unmask.stages import join

LEVEL_DBFS = -26.0
SHORTEST_S, LONGEST_S = 0.1, 3600.0
ICRA_SPLITS_HZ = (850.0, 2500.0)
_PINK_FROM_HZ = 20.0


def speech_shaped(duration_s: float, rate_hz: int, *, seed: int = 0) -> Array:
    """ICRA-1-like noise: stationary and Gaussian, with the spectrum of male speech."""
    white = _white(_length(duration_s, rate_hz), np.random.default_rng(seed))
    return _at_level(_coloured(white, rate_hz, _male_speech))


def speech_modulated(
    duration_s: float, rate_hz: int, *, seed: int = 0, speech: Sequence[Utterance] | None = None
) -> Array:
    """ICRA-5-like noise: three bands that fluctuate as one talker does (Dreschler et al., 2001).

    The fluctuations are those of `speech`, or without it those of synthetic syllables.
    """
    from scipy.signal import butter, sosfilt

    length, rng = _length(duration_s, rate_hz), np.random.default_rng(seed)
    low, high = ICRA_SPLITS_HZ
    filters = [
        butter(6, edges, kind, fs=rate_hz, output="sos").astype(np.float32)
        for edges, kind in ((low, "lowpass"), ((low, high), "bandpass"), (high, "highpass"))
    ]
    if speech is None:
        bands = (envelope * _white(length, rng) for envelope in _syllables(length, rate_hz, rng))
    else:
        # Random signs whiten a band and keep its envelope (Schroeder, 1968).
        running = _running_speech(speech, length, rate_hz, seed)
        bands = (np.copysign(sosfilt(sos, running), _white(length, rng)) for sos in filters)
    white = np.zeros(length, np.float32)
    widths_hz = np.diff([0, low, high, rate_hz / 2])
    for band, sos, width_hz in zip(bands, filters, widths_hz, strict=True):
        white += _with_rms(sosfilt(sos, band[::-1])[::-1], width_hz**0.5)
    if speech is not None:
        white = _with_random_phase(white, rate_hz, rng)
    return _at_level(_coloured(white, rate_hz, _male_speech))


def modulated_pink(
    duration_s: float,
    rate_hz: int,
    *,
    seed: int = 0,
    modulation_hz: float = 8.0,
    depth: float = 1.0,
) -> Array:
    """Pink noise from 20 Hz up, times 1 + depth sin(2 pi modulation_hz t)."""
    length = _length(duration_s, rate_hz)
    if not 0 < modulation_hz < rate_hz / 2:
        raise UnmaskError(
            f"the modulation is {modulation_hz} Hz; give one between 0 and {rate_hz / 2:g} Hz"
        )
    if not 0 <= depth <= 1:
        raise UnmaskError(f"the modulation depth is {depth}; give 0 to 1")
    pink = _coloured(_white(length, np.random.default_rng(seed)), rate_hz, _pink)
    pink *= 1 + depth * np.sin(2 * np.pi * modulation_hz / rate_hz * np.arange(length))
    return _at_level(pink)


def babble(
    duration_s: float, rate_hz: int, *, seed: int = 0, speech: Sequence[Utterance], talkers: int = 8
) -> Array:
    """`talkers` streams of running speech at equal levels. No talker is in two streams."""
    length = _length(duration_s, rate_hz)
    groups = shuffled_talkers(speech, seed)
    if not 1 <= talkers <= len(groups):
        raise UnmaskError(
            f"babble of {talkers} talkers was asked for, and the speech has {len(groups)}; "
            f"ask for 1 to {len(groups)}, or add talkers"
        )
    rng = np.random.default_rng(seed)
    total = np.zeros(length, np.float32)
    for stream in range(talkers):
        utterances = [utterance for group in groups[stream::talkers] for utterance in group]
        # Streams that all began with a sentence would all begin with a pause.
        lead = int(rng.integers(rate_hz // 2, 2 * rate_hz))
        total += _with_rms(_running_speech(utterances, lead + length, rate_hz, seed)[lead:], 1)
    return _at_level(total)


def crackling(duration_s: float, rate_hz: int, *, seed: int = 0) -> Array:
    """Noise like a fire or breaking twigs: clusters of short clicks over a pink bed."""
    length, rng = _length(duration_s, rate_hz), np.random.default_rng(seed)
    clusters_s = rng.uniform(0, duration_s, max(round(25 * duration_s), 1))
    times_s = np.repeat(clusters_s, rng.geometric(1 / 5, len(clusters_s)))
    times_s += rng.exponential(0.04, len(times_s))
    envelope = np.zeros(length, np.float32)
    for start in (times_s * rate_hz).astype(int) % length:
        decay = rate_hz * rng.uniform(0.0005, 0.005)
        click = envelope[start : start + round(7 * decay)]
        click += rng.lognormal(0, 0.8) * np.exp(-np.arange(len(click)) / decay)
    clicks = _coloured(envelope * _white(length, rng), rate_hz, _click)
    bed = _coloured(_white(length, rng), rate_hz, _pink)
    return _at_level(_with_rms(clicks, 1) + _with_rms(bed, 0.7))


GENERATORS: dict[str, Callable[..., Array]] = {
    NoiseKind.SPEECH_SHAPED: speech_shaped,
    NoiseKind.SPEECH_MODULATED: speech_modulated,
    NoiseKind.MODULATED_PINK: modulated_pink,
    NoiseKind.BABBLE: babble,
    NoiseKind.CRACKLING: crackling,
}


def generate_noise(
    kind: str, duration_s: float, rate_hz: int, *, seed: int = 0, **options: Any
) -> Noise:
    """A generated noise whose name says that it is an imitation. `options` go to its generator."""
    if kind not in GENERATORS:
        raise UnmaskError(f"there is no noise {kind!r}; choose from {', '.join(GENERATORS)}")
    samples = GENERATORS[kind](duration_s, rate_hz, seed=seed, **options)
    return Noise(LABELS[NoiseKind(kind)], (samples,), rate_hz)


def _length(duration_s: float, rate_hz: int) -> int:
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        raise UnmaskError(f"the duration is {duration_s} s; give {SHORTEST_S} to {LONGEST_S:g} s")
    return round(duration_s * check_rate(rate_hz))


def _white(length: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal(length, np.float32)


def _male_speech(hz: Array) -> Array:
    """Flat from 100 to 500 Hz, falling 12 dB an octave below and 9 dB an octave above."""
    return np.minimum(hz / 100, 1) ** 2 * np.maximum(hz / 500, 1) ** -1.5


def _pink(hz: Array) -> Array:
    return (hz >= _PINK_FROM_HZ) / np.sqrt(np.maximum(hz, _PINK_FROM_HZ))


def _click(hz: Array) -> Array:
    """A broad peak at 1.5 kHz."""
    return hz / 1500 / (1 + (hz / 1500) ** 2)


def _coloured(samples: Array, rate_hz: int, amplitude: Callable[[Array], Array]) -> Array:
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    spectrum *= amplitude(fft.rfftfreq(size, 1 / rate_hz).astype(np.float32))
    return fft.irfft(spectrum, size)[: len(samples)]


def _with_rms(samples: Array, rms: float) -> Array:
    return samples * float(rms / (np.sqrt(np.mean(np.square(samples), dtype=np.float64)) or 1))


def _at_level(samples: Array) -> Array:
    samples = _with_rms(samples, 10 ** (LEVEL_DBFS / 20))
    return (samples / max(float(np.abs(samples).max()) / 0.99, 1)).astype(np.float32, copy=False)


def _running_speech(speech: Sequence[Utterance], length: int, rate_hz: int, seed: int) -> Array:
    """Sentences at equal levels, end to end. They repeat if there are too few."""
    pieces, missing = [], length
    for sentence in cycle(all_sentences(speech, rate_hz, seed)):
        pieces.append(_with_rms(sentence.samples, 1))
        missing -= len(sentence.samples)
        if missing <= 0:
            return join(*pieces)[:length]
    where = f" in {speech[0].path}" if speech else ""
    raise UnmaskError(f"no speech was found{where}; give recordings of a second or more")


def _syllables(length: int, rate_hz: int, rng: np.random.Generator) -> list[Array]:
    """Three bands' envelopes: about four syllables a second, in phrases with pauses between."""
    count = int(length / rate_hz / 0.1) + 2
    edges = np.cumsum([0, *np.maximum(rng.lognormal(np.log(0.22), 0.35, count), 0.1)]) * rate_hz
    levels_db = rng.normal(0, 3, count) + rng.normal(0, [[2], [5], [7]], (3, count))
    levels_db[:, rng.random(count) < 0.15] = -np.inf
    position = np.interp(np.arange(length), edges, np.arange(count + 1))
    syllable, phase = position.astype(np.int32), (position % 1).astype(np.float32)
    # The top band peaks early in a syllable, as its consonant does. Pauses lie 34 dB down.
    return [
        (10 ** (band_db / 20)).astype(np.float32)[syllable] * np.sin(np.pi * phase**skew) + 0.02
        for band_db, skew in zip(levels_db, (0.9, 0.8, 0.5), strict=True)
    ]


def _with_random_phase(samples: Array, rate_hz: int, rng: np.random.Generator) -> Array:
    """Keep the magnitudes of 20 ms frames that overlap by 7/8, and draw their phases anew."""
    hop = round(0.0025 * rate_hz)
    frame = 8 * hop
    window = np.sin(np.pi * np.arange(frame, dtype=np.float32) / frame)
    padded = np.pad(samples, (frame, 2 * frame - len(samples) % frame))
    total = np.zeros_like(padded)
    for offset in range(0, frame, hop):  # Every eighth frame: these do not overlap.
        span = slice(offset, offset + len(padded) - frame)
        magnitude = np.abs(fft.rfft(padded[span].reshape(-1, frame) * window))
        phase = np.exp(2j * np.pi * rng.random(magnitude.shape, np.float32))
        total[span] += (fft.irfft(magnitude * phase, frame) * window).ravel()
    return total[frame : frame + len(samples)]
