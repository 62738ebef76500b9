"""Subband envelopes: half-wave rectification, then a second-order Butterworth low-pass at 1 kHz."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_mono
from unmask.features.median import column_medians
from unmask.filterbanks.gammatone import BLOCK, GammatoneBank, bank_for
from unmask.jit import clear_tiny, kernel
from unmask.lanes import LANES, aligned_empty, load, maximum, store
from unmask.stages import Array, Replay

CUTOFF_HZ = 1000
_SILENCE_S = 0.016


class Rectifier:
    """Turns subbands, (samples, width), into envelopes in place."""

    def __init__(self, bank: GammatoneBank) -> None:
        # The bilinear transform in closed form: importing scipy.signal would cost a second.
        k = np.tan(np.pi * CUTOFF_HZ / bank.rate_hz)
        terms = np.array([k * k, 2 * (k * k - 1), 1 - np.sqrt(2) * k + k * k])
        self._coefficients = (terms / (1 + np.sqrt(2) * k + k * k)).astype(np.float32)
        self._state = np.zeros((2, bank.coefficients.shape[1]), np.float32)

    def __call__(self, subbands: Array) -> Array:
        _rectify(subbands, self._coefficients, self._state)
        return subbands


def envelopes(x: ArrayLike, rate_hz: int, *, bank: GammatoneBank | None = None) -> Array:
    """The cochleagram of one channel, (bands, samples), not normalised."""
    audio, bank = as_mono(x), bank_for(rate_hz, bank)
    analysis = bank.start()
    table = Rectifier(bank)(analysis.fill(audio, aligned_empty(len(audio), analysis.width)))
    return table[:, : len(bank.centres_hz)].T


def envelope_medians(replay: Replay, bank: GammatoneBank) -> Array:
    """Each band's exact median over a recording, made safe to divide by.

    Runs of digital silence longer than 16 ms are left out, since they would pull it towards zero.
    Below 800 Hz the carrier survives the low-pass and the median can be nil, so it is floored at
    1e-4 of the mean magnitude.
    """

    def tables() -> Iterator[Array]:
        analysis, rectify = bank.start(), Rectifier(bank)
        table = aligned_empty(BLOCK, analysis.width)
        for block in _without_silence(replay(), round(_SILENCE_S * bank.rate_hz)):
            for start in range(0, len(block), BLOCK):
                yield rectify(analysis.fill(block[start : start + BLOCK], table))

    medians, sample = column_medians(tables, len(bank.centres_hz))
    return np.maximum(medians, 1e-4 * np.abs(sample).mean(axis=1) + 1e-15).astype(np.float32)


def _without_silence(blocks: Iterable[Array], longest: int) -> Iterator[Array]:
    zeros = 0
    for block in blocks:
        kept, zeros = _shorten_zero_runs(np.ascontiguousarray(block), zeros, longest)
        yield kept


@kernel
def _shorten_zero_runs(block: Array, zeros: int, longest: int) -> tuple[Array, int]:
    kept, count = np.empty_like(block), 0
    for sample in block:
        zeros = zeros + 1 if sample == 0 else 0
        kept[count] = sample
        count += zeros <= longest
    return kept[:count], zeros


@kernel
def _rectify(subbands: Array, coefficients: Array, state: Array) -> None:
    b0, a1, a2 = coefficients
    for lane in range(0, state.shape[1], LANES):
        first, second = load(state, 0, lane), load(state, 1, lane)
        for n in range(len(subbands)):
            drive = b0 * maximum(load(subbands, n, lane), 0.0)
            envelope = drive + first
            first, second = 2.0 * drive + second - a1 * envelope, drive - a2 * envelope
            store(subbands, n, lane, envelope)
        store(state, 0, lane, first)
        store(state, 1, lane, second)
    clear_tiny(state)
