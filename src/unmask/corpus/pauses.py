"""Cutting running speech into pieces of sentence length, at its pauses."""

from collections.abc import Iterator

import numpy as np

from unmask.core.long_arrays import pieces
from unmask.core.types import Array

SENTENCE_S = 4.0
LONGEST_S = 6.0
"""An utterance up to this long is one sentence."""
SHORTEST_LEFTOVER_S = 2.0
LEAST_SPEECH_S = 0.6
"""STOI is undefined below 0.4 s of speech."""

_FRAME_S = 0.02
_PAUSE_FRAMES = 7  # Longer than the closure of a stop consonant, so that words stay whole.
_ACTIVE_SHARE = 1e-3  # Speech lies within 30 dB of the loudest frame.
_SPEECH_DYNAMICS = 100  # Room tone varies by less than 20 dB.


def sentence_spans(samples: Array, rate_hz: int, start: int = 0) -> Iterator[slice]:
    """The sentences of (samples,) from `start` on. Pieces with almost no speech are left out."""
    threshold = _ACTIVE_SHARE * _frame_power(samples, rate_hz).max(initial=0)
    while start < len(samples):
        rest = samples[start:]
        if start and len(rest) < SHORTEST_LEFTOVER_S * rate_hz:
            return
        length = len(rest) if len(rest) <= LONGEST_S * rate_hz else _pause(rest, rate_hz)
        if _has_speech(_frame_power(rest[:length], rate_hz), threshold):
            yield slice(start, start + length)
        start += length


def first_sentence(opening: Array, rate_hz: int) -> slice | None:
    """The first sentence of a long utterance, if its opening alone shows that it is speech."""
    span = slice(0, _pause(opening, rate_hz))
    power = _frame_power(opening[span], rate_hz)
    varies = power.max() > _SPEECH_DYNAMICS * np.percentile(power, 10)
    return span if varies and _has_speech(power, _ACTIVE_SHARE * power.max()) else None


def _pause(samples: Array, rate_hz: int) -> int:
    """The middle of the quietest stretch within a second of the usual sentence length."""
    first, last = round((SENTENCE_S - 1) * rate_hz), round((SENTENCE_S + 1) * rate_hz)
    power = _frame_power(samples[first:last], rate_hz)
    quietest = np.convolve(power, np.ones(_PAUSE_FRAMES), "valid").argmin()
    return first + round((quietest + _PAUSE_FRAMES / 2) * _FRAME_S * rate_hz)


def _has_speech(power: Array, threshold: float) -> bool:
    return bool(np.count_nonzero(power > threshold) * _FRAME_S >= LEAST_SPEECH_S)


def _frame_power(samples: Array, rate_hz: int) -> Array:
    frame = round(_FRAME_S * rate_hz)
    whole = pieces(samples[: len(samples) // frame * frame], 1000 * frame)
    powers = (piece.reshape(-1, frame).var(axis=1) for piece in whole)
    return np.concatenate([np.empty(0, np.float32), *powers])
