"""Generated noises. They imitate the noises of the literature and are not those recordings.

Each is float32, (samples,), at -26 dBFS RMS, or lower where its peaks would pass full scale.
With a `spool` it is a long array, and memory stays flat.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import fft

from unmask.audio.arrays import check_rate
from unmask.core.defaults import BABBLE_TALKERS, MODULATION_DEPTH, MODULATION_HZ
from unmask.core.errors import UnmaskError
from unmask.core.long_arrays import Spool, hold, joined, looped, mapped, pieces
from unmask.core.types import Array
from unmask.corpus.noise import CROSSFADE_S, Noise
from unmask.corpus.noise_kinds import LABELS, NoiseKind
from unmask.corpus.sources import Source
from unmask.corpus.speech import Utterance, all_sentences, find_speech, shuffled_talkers
from unmask.corpus.talkers import speech_record

LEVEL_DBFS = -26.0
SHORTEST_S, LONGEST_S = 0.1, 3600.0
ICRA_SPLITS_HZ = (850.0, 2500.0)
_PINK_FROM_HZ = 20.0
_LONGEST_STRETCH = 6_000_000  # Samples. Making one takes about 40 bytes for each.


def speech_shaped(
    duration_s: float, rate_hz: int, *, seed: int = 0, spool: Spool | None = None
) -> Array:
    """ICRA-1-like noise: stationary and Gaussian, with the spectrum of male speech."""
    stretch = partial(_steady, rate_hz, np.random.default_rng(seed), _male_speech)
    return _at_level(_stretches(stretch, _length(duration_s, rate_hz), rate_hz), spool)


def speech_modulated(
    duration_s: float,
    rate_hz: int,
    *,
    seed: int = 0,
    speech: "Source | None" = None,
    spool: Spool | None = None,
) -> Array:
    """ICRA-5-like noise: three bands that fluctuate as one talker does (Dreschler et al., 2001).

    The fluctuations are those of `speech`, or without it those of synthetic syllables.
    """
    length, running = _length(duration_s, rate_hz), None
    if speech is not None:
        running = _running_speech(find_speech(speech), length, rate_hz, seed, spool)
    stretch = partial(_fluctuating, rate_hz, np.random.default_rng(seed), running)
    return _at_level(_stretches(stretch, length, rate_hz), spool)


def _fluctuating(
    rate_hz: int, rng: np.random.Generator, speech: Array | None, span: range
) -> Array:
    from scipy.signal import butter, sosfilt

    length = len(span)
    low, high = ICRA_SPLITS_HZ
    filters = [
        butter(6, edges, kind, fs=rate_hz, output="sos").astype(np.float32)
        for edges, kind in ((low, "lowpass"), ((low, high), "bandpass"), (high, "highpass"))
    ]
    if speech is None:
        bands = (envelope * _white(length, rng) for envelope in _syllables(length, rate_hz, rng))
    else:
        # Random signs whiten a band and keep its envelope (Schroeder, 1968).
        running = np.asarray(speech[span.start : span.stop])
        bands = (np.copysign(sosfilt(sos, running), _white(length, rng)) for sos in filters)
    white = np.zeros(length, np.float32)
    widths_hz = np.diff([0, low, high, rate_hz / 2])
    for band, sos, width_hz in zip(bands, filters, widths_hz, strict=True):
        white += np.asarray(_with_rms(sosfilt(sos, band[::-1])[::-1], width_hz**0.5))
    if speech is not None:
        white = _with_random_phase(white, rate_hz, rng)
    return _coloured(white, rate_hz, _male_speech)


def modulated_pink(
    duration_s: float,
    rate_hz: int,
    *,
    seed: int = 0,
    modulation_hz: float = MODULATION_HZ,
    depth: float = MODULATION_DEPTH,
    spool: Spool | None = None,
) -> Array:
    """Pink noise from 20 Hz up, times 1 + depth sin(2 pi modulation_hz t)."""
    length = _length(duration_s, rate_hz)
    if not 0 < modulation_hz < rate_hz / 2:
        raise UnmaskError(
            f"the modulation is {modulation_hz} Hz; give one between 0 and {rate_hz / 2:g} Hz"
        )
    if not 0 <= depth <= 1:
        raise UnmaskError(f"the modulation depth is {depth}; give 0 to 1")
    rng = np.random.default_rng(seed)

    def stretch(span: range) -> Array:
        pink = _steady(rate_hz, rng, _pink, span)
        samples = np.arange(span.start, span.stop)
        pink *= 1 + depth * np.sin(2 * np.pi * modulation_hz / rate_hz * samples)
        return pink

    return _at_level(_stretches(stretch, length, rate_hz), spool)


def babble(
    duration_s: float,
    rate_hz: int,
    *,
    seed: int = 0,
    speech: Source,
    talkers: int = BABBLE_TALKERS,
    spool: Spool | None = None,
    heard: list[Utterance] | None = None,
) -> Array:
    """`talkers` streams of running speech at equal levels. No talker is in two streams.

    The recordings of the talkers who are in it are added to `heard`.
    """
    length = _length(duration_s, rate_hz)
    groups = shuffled_talkers(find_speech(speech), seed)
    if not 1 <= talkers <= len(groups):
        raise UnmaskError(
            f"babble of {talkers} talkers was asked for, and the speech has {len(groups)}; "
            f"ask for 1 to {len(groups)}, or add talkers"
        )
    rng = np.random.default_rng(seed)
    streams = []
    for stream in range(talkers):
        utterances = [utterance for group in groups[stream::talkers] for utterance in group]
        # Streams that all began with a sentence would all begin with a pause.
        lead = int(rng.integers(rate_hz // 2, 2 * rate_hz))
        running = _running_speech(utterances, length, rate_hz, seed, spool, heard, lead)
        streams.append(_with_rms(running, 1))
    parts = zip(*map(pieces, streams), strict=True)
    return _at_level((sum(rest, first) for first, *rest in parts), spool)


def crackling(
    duration_s: float, rate_hz: int, *, seed: int = 0, spool: Spool | None = None
) -> Array:
    """Noise like a fire or breaking twigs: clusters of short clicks over a pink bed."""
    length, rng = _length(duration_s, rate_hz), np.random.default_rng(seed)

    def stretch(span: range) -> Array:
        return _crackles(duration_s * (len(span) / length), rate_hz, rng)

    return _at_level(_stretches(stretch, length, rate_hz), spool)


def _crackles(duration_s: float, rate_hz: int, rng: np.random.Generator) -> Array:
    length = round(duration_s * rate_hz)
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
    return np.asarray(_with_rms(clicks, 1)) + np.asarray(_with_rms(bed, 0.7))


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
    """A generated noise whose name says that it is an imitation.

    `kind` is "speech-shaped", "speech-modulated", "modulated-pink", "babble" or "crackling". It
    lasts `duration_s` at `rate_hz`, and `seed` picks the samples. `options` go to its generator:
    `speech` for babble and speech-modulated noise, `talkers` for babble, and `modulation_hz` and
    `depth` for pink noise.

    >>> noise = generate_noise("modulated-pink", 2, 16000, modulation_hz=4)
    >>> noise.name, noise.recordings[0].shape
    ('modulated pink (imitation)', (32000,))
    """
    if kind not in GENERATORS:
        raise UnmaskError(f"there is no noise {kind!r}; choose from {', '.join(GENERATORS)}")
    heard: list[Utterance] = []
    if kind == NoiseKind.BABBLE:
        options["heard"] = heard
    samples = GENERATORS[kind](duration_s, rate_hz, seed=seed, **options)
    return Noise(LABELS[NoiseKind(kind)], (samples,), rate_hz, speech_record(heard))


def _length(duration_s: float, rate_hz: int) -> int:
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        raise UnmaskError(f"the duration is {duration_s} s; give {SHORTEST_S} to {LONGEST_S:g} s")
    return round(duration_s * check_rate(rate_hz))


def _stretches(make: Callable[[range], Array], length: int, rate_hz: int) -> Iterator[Array]:
    """A noise in equal stretches, each made by itself and faded into the next at constant power."""
    count, fade = -(-length // _LONGEST_STRETCH), round(CROSSFADE_S * rate_hz)
    rise, tail = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade), None
    for start, stop in pairwise(length * n // count for n in range(count + 1)):
        stretch = make(range(start, min(stop + fade, length)))
        if tail is not None:
            stretch[:fade] = rise * stretch[:fade] + rise[::-1] * tail
        tail = stretch[stop - start :].copy()
        yield stretch[: stop - start]


def _steady(
    rate_hz: int, rng: np.random.Generator, amplitude: Callable[[Array], Array], span: range
) -> Array:
    return _coloured(_white(len(span), rng), rate_hz, amplitude)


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
    energy = sum(np.sum(np.square(piece), dtype=np.float64) for piece in pieces(samples))
    gain = float(rms / (np.sqrt(energy / len(samples)) or 1))
    return mapped(lambda piece: piece * gain, samples)


def _at_level(blocks: Iterator[Array], spool: Spool | None) -> Array:
    samples = _with_rms(hold(blocks, spool), 10 ** (LEVEL_DBFS / 20))
    excess = max(max(float(np.abs(piece).max()) for piece in pieces(samples)) / 0.99, 1)
    samples = mapped(lambda piece: piece / excess, samples)
    return samples if spool else np.asarray(samples)


def _running_speech(
    speech: list[Utterance],
    length: int,
    rate_hz: int,
    seed: int,
    spool: Spool | None,
    heard: list[Utterance] | None = None,
    lead: int = 0,
) -> Array:
    """Sentences at equal levels, end to end, from sample `lead` on.

    If there are too few, each half repeats its own, so that a test hears none from the training.
    """
    parts, talkers, missing = [], set(), lead + length
    for sentence in all_sentences(speech, rate_hz, seed, spool=spool):
        parts.append(_with_rms(sentence.samples, 1))
        talkers.add(sentence.talker)
        missing -= len(sentence.samples)
        if missing <= 0:
            break
    if heard is not None:
        heard += [one for one in speech if one.talker in talkers]
    if missing <= 0:
        return joined(parts)[lead : lead + length]
    if parts:
        whole, half = joined(parts), length // 2
        middle = sum(map(len, parts[: len(parts) // 2])) or len(whole) // 2
        early, late = (
            looped(whole[:middle], lead, half),
            looped(whole[middle:], lead, length - half),
        )
        return joined([early, late])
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
