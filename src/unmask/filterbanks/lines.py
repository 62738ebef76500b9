"""Steady lines in a spectrum: measuring them, following them through speech, and rebuilding them.

A line is measured as one complex amplitude a frame. Frames are Hann windows that overlap by half,
and frame t is centred where hop t ends.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from unmask.core.types import Array

Result = TypeVar("Result")
Steps = Generator[None, None, Result]
"""Work that pauses every fraction of a millisecond, so that a stream can spread it out."""

FRAME_RATE_HZ = (
    20  # The harmonics of both 50 and 60 Hz then fall on the zeros of each other's windows.
)
SEGMENT_FRAMES = 80
MEMORY_FRAMES = 16
BLUR_FRAMES = 8
COHERENT = 12.0  # Noise and speech score under 5, and a clear line about 50.
FIRST = 8  # So many harmonics, the lowest, speak for all.
_GRID = 256
_TINY = np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class Lines:
    """`amplitudes`, (frames, lines), are relative to a cosine of each frequency from sample 0."""

    cycles: tuple[float, ...]  # A sample.
    hop: int
    amplitudes: Array
    last_turn: Array | float = 0.0  # In radians a frame, with which the amplitudes go on.

    def audio(self, first_hop: int, hops: int) -> Array:
        """Their sum over these hops, which may lie beyond the frames."""
        frames = np.arange(first_hop - 1, first_hop + hops)
        known = frames.clip(0, len(self.amplitudes) - 1)
        beyond = np.maximum(frames - known, 0)[:, None]
        amplitudes = self.amplitudes[known] * phasors(self.last_turn * beyond)
        starts = _hop_phasors(self.cycles, self.hop, frames[1:])
        halves = np.concatenate([amplitudes[1:] * starts, amplitudes[:-1] * starts], 1)
        return (halves.view(np.float32) @ _basis(self.cycles, self.hop).T).ravel()

    def first(self, samples: int) -> Array:
        """Their sum over so many samples from the start."""
        return self.audio(0, -(-samples // self.hop))[:samples]


def phasors(radians: Array) -> Array:
    """As `exp(1j * radians)`, which NumPy does not vectorise."""
    within = (radians - 2 * np.pi * np.rint(radians / (2 * np.pi))).astype(np.float32)
    return np.stack([np.cos(within), np.sin(within)], -1).view(np.complex64)[..., 0]


def _hop_phasors(cycles: tuple[float, ...], hop: int, hops: Array) -> Array:
    return phasors(2 * np.pi * hop * np.outer(hops, cycles))


@lru_cache(maxsize=32)
def _basis(cycles: tuple[float, ...], hop: int) -> Array:
    """Each line's conjugate over one hop, under the rising and then the falling half-window."""
    samples = np.arange(hop)[:, None]
    rise = (np.sin(np.pi / 2 * (samples + 0.5) / hop) ** 2).astype(np.float32)
    waves = phasors(-2 * np.pi * samples * np.array(cycles))
    return np.concatenate([waves * rise, waves * (1 - rise)], 1).view(np.float32)


def _pause(lines: int) -> Steps[None]:
    """One line is so little work that pausing for it would leave too much for the end."""
    if lines > 1:
        yield


def measure(x: Array, cycles: tuple[float, ...], hop: int) -> Steps[Lines]:
    """Whatever lies near each frequency, speech included."""
    hops = x[: len(x) // hop * hop].reshape(-1, hop)
    starts = _hop_phasors(cycles, hop, np.arange(len(hops))).conj() * (2 / hop)
    basis = _basis(cycles, hop)
    yield from _pause(len(cycles))
    sums = hops[:, : hop // 2] @ basis[: hop // 2]
    yield from _pause(len(cycles))
    sums += hops[:, hop // 2 :] @ basis[hop // 2 :]
    yield
    rising, falling = sums.view(np.complex64).reshape(len(hops), 2, -1).swapaxes(0, 1) * starts
    return Lines(cycles, hop, rising[:-1] + falling[1:])


def power(z: Array) -> Array:
    return z.real**2 + z.imag**2


def _local_power(z: Array) -> Array:
    own = power(z)
    total = 2 * own + _TINY
    total[1:] += own[:-1]
    total[:-1] += own[1:]
    return total / 4


@lru_cache(maxsize=32)
def _kernels(frames: int) -> tuple[Array, Array, Array]:
    """Means over earlier and over later frames, which leave out those that overlap; and a blur."""
    lags = np.subtract.outer(*2 * [np.arange(frames, dtype=np.float32)])
    earlier = (1 + (lags / MEMORY_FRAMES) ** 2) ** -2 * (lags > 1)
    return earlier, earlier.T.copy(), np.exp(-((lags / BLUR_FRAMES) ** 2).clip(max=30) / 2)


def coherence(z: Array, numbers: Array, widest: float) -> Steps[tuple[Array, Array]]:
    """For each stretch of 4 s: how steadily these harmonics turn together, and how fast.

    Turns are in radians a frame, for harmonic 1, and at most `widest`. Only phases count, so loud
    speech has no more say than a pause.
    """
    size = min(SEGMENT_FRAMES, len(z))
    starts = np.linspace(0, len(z) - size, 1 + -(-(len(z) - size) * 3 // size)).astype(int)
    taper = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)
    phases = (z / np.sqrt(_local_power(z))).T[:, starts[:, None] + np.arange(size)] * taper
    strength = power(np.fft.fft(phases, _GRID, norm="ortho")) * (_GRID / (taper @ taper))
    yield from _pause(len(numbers))
    reach = int(widest * _GRID * numbers[-1] / (2 * np.pi))
    offsets = np.arange(-reach, reach + 1) / numbers[-1]
    bins = np.rint(np.outer(numbers, offsets)).astype(int)
    scores = np.maximum(strength[np.arange(len(numbers))[:, None], :, bins] - 4, 0).sum(0)
    best = scores.max(0)
    weights = best**2 + 1e-9
    nearness = np.exp(-((np.subtract.outer(np.arange(len(z)), starts + size / 2) / 20) ** 2) / 2)
    nearness += 1e-9
    turns = offsets[scores.argmax(0)] * (2 * np.pi / _GRID)
    return best, nearness @ (weights * turns) / (nearness @ weights)


def follow(measured: Lines, numbers: Array, turns: Array) -> Steps[Lines]:
    """The steady part of measured harmonics, whose common drift is about `turns` in each frame."""
    z = measured.amplitudes
    blur, rest = _kernels(len(z))[2], _local_power(z)
    rest += 1e-3 * np.sort(rest[:, :1], 0)[len(z) * 3 // 4] / numbers
    for remaining in (2, 1, 0):
        drift = phasors(np.outer(turns.cumsum(), numbers))
        still = z * drift.conj()
        yield from _pause(len(numbers))
        steady, certainty = yield from _steady_part(still, 1 / rest)
        yield
        # Frames that the lines explain well count most: they are the pauses.
        rest = _local_power(still - steady) + 1e-3 * power(steady).max(0)
        if remaining:
            weights = np.minimum(certainty[1:], certainty[:-1]) * numbers
            slips = (np.angle(steady[1:] * steady[:-1].conj()) * weights).sum(1)
            wide = blur @ blur[:, 1:]
            turns = turns + wide @ slips / (wide @ (weights @ numbers) + 1e-9)
    steady *= certainty
    yield
    return replace(measured, amplitudes=steady * drift, last_turn=turns[-1] * numbers)


def _steady_part(z: Array, weights: Array) -> Steps[tuple[Array, Array]]:
    """Weighted means over time, and from 0 to 1 how sure it is that each is more than chance.

    Where a line starts or stops, a mean from one side only explains the frames better.
    """
    earlier, later, blur = _kernels(len(z))
    scale = weights.max(0)
    weights = weights / scale
    sums = [(one @ (z * weights).view(np.float32)).view(np.complex64) for one in (earlier, later)]
    totals = [one @ weights + _TINY for one in (earlier, later)]
    total = np.array([totals[0] + totals[1], *totals])
    means = np.array([sums[0] + sums[1], *sums]) / total
    yield from _pause(z.shape[1])
    misfit = np.log(power((z - means)[..., :FIRST]) * scale[:FIRST] + 1e-3).sum(2) @ blur
    misfit[0] -= 2 * blur.sum(0) ** 0.5 * min(z.shape[1], FIRST) ** 0.5
    # At either end of the frames, one side has too few.
    misfit[1, :MEMORY_FRAMES] = misfit[2, -MEMORY_FRAMES:] = np.inf
    chosen = misfit.argmin(0), np.arange(len(z))
    steady = means[chosen]
    spreads = [np.square(one) @ weights for one in (earlier, later)]
    variance = np.array([spreads[0] + spreads[1], *spreads])[chosen] / total[chosen] / total[chosen]
    return steady, (1 - 3 * variance / (power(steady) * scale + _TINY)).clip(0, 1)
