"""Watching a track as it is cleaned, for its report: pictures, and where most was removed.

It holds a bounded number of frames and moments, however long the track is.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cache

import numpy as np

from unmask.audio.reading import AudioFile
from unmask.core.types import Array

FRAME_S = 0.032
CELL_FRAMES = 16
# A moment is eight cells, or 4 s. The middle counts a little more, which centres a short sound.
WEIGHTS = np.array([1.0, 1.1, 1.2, 1.3, 1.3, 1.2, 1.1, 1.0])
MIN_MOMENTS, MAX_MOMENTS, SECONDS_PER_MOMENT = 3, 12, 300
MAX_FRAMES, MAX_COLUMNS, BANDS = 4096, 1024, 80
LIMIT_DB = 60


@dataclass(frozen=True)
class Moment:
    """`sound` is the input and output, (2, samples), of the channel that lost most."""

    start: int
    channel: int
    sound: Array
    removed_power: float
    weight: float


class Observer:
    def __init__(self, track: AudioFile) -> None:
        self.rate_hz, self.channels, self.samples = track.rate_hz, track.channels, 0
        self.frame = 128 * math.ceil(FRAME_S * track.rate_hz / 128)
        self._cell = CELL_FRAMES * self.frame
        # Past a quarter of the frames, more would cost time and add nothing to be seen.
        frames = int(track.duration_s / FRAME_S)
        self._stride = 1 + max(frames // MAX_FRAMES, min(frames // MAX_COLUMNS, 3))
        self._rest = np.empty((2, track.channels, 0), np.float32)
        self._frames: list[Array] = []
        self._recent: deque[Array] = deque(maxlen=len(WEIGHTS))
        self._removed: deque[Array] = deque(maxlen=len(WEIGHTS))
        self._best: tuple[float, int, list[Array], Array] | None = None
        self._moments: list[Moment] = []
        self._kept_energy = 0.0

    def add(self, x: Array, y: Array) -> None:
        """Take the next samples of the input and the output, each (channels, samples)."""
        held = self._rest.shape[2]
        both = np.empty((2, self.channels, held + x.shape[1]), np.float32)
        both[..., :held], both[0, :, held:], both[1, :, held:] = self._rest, x, y
        whole = both.shape[2] // self._cell * self._cell
        self._rest = both[..., whole:]
        if whole:
            self._take(both[..., :whole])

    def finish(self) -> tuple[Array, list[Moment]]:
        """Power before and after, (2, columns, bands), and the moments, strongest first."""
        if self._rest.size:
            self._take(self._rest)
        if len(self._recent) < len(WEIGHTS) and self._recent:
            self._consider()
        self._commit()
        power = np.concatenate(self._frames or [self.power(self._rest)], axis=1)
        if (group := math.ceil(power.shape[1] / MAX_COLUMNS)) > 1:
            starts = np.arange(0, power.shape[1], group)
            power = np.add.reduceat(power, starts, axis=1) / group
        wanted = MIN_MOMENTS + self.samples // (SECONDS_PER_MOMENT * self.rate_hz)
        return power, self._moments[:wanted]

    def removed_db(self, moment: Moment) -> float:
        """What a moment lost, against the mean power of all that the track kept."""
        kept_power = self._kept_energy / (self.samples * self.channels)
        ratio_db = 10 * math.log10(moment.removed_power / max(kept_power, 1e-30))
        return round(min(max(ratio_db, -LIMIT_DB), LIMIT_DB), 1)

    def power(self, both: Array, first: int = 0, stride: int = 1) -> Array:
        """From (2, channels, samples) to (2, frames, bands), of every `stride`-th frame."""
        if lacking := -both.shape[2] % self.frame:
            both = np.pad(both, ((0, 0), (0, 0), (0, lacking)))
        frames = both.reshape(*both.shape[:2], -1 if both.size else 0, self.frame)
        spectra = np.fft.rfft(frames[:, :, first::stride] * _window(self.frame))
        edges = band_edges(self.frame, self.rate_hz)
        widths = (np.diff(edges) * both.shape[1]).astype(np.float32)
        power = (np.square(spectra.real) + np.square(spectra.imag)).sum(axis=1)
        return np.add.reduceat(power, edges[:-1], axis=-1) / widths

    def _take(self, both: Array) -> None:
        first = -(self.samples // self.frame) % self._stride
        if first * self.frame < both.shape[2]:
            self._frames.append(self.power(both, first, self._stride))
        if self.samples > 2 * MAX_FRAMES * self._stride * self.frame:  # The header understated it.
            self._frames = [np.concatenate(self._frames, axis=1)[:, ::2]]
            self._stride *= 2
        self._kept_energy += float(np.vecdot(both[1], both[1]).sum())
        for start in range(0, both.shape[2], self._cell):
            cell = both[..., start : start + self._cell]
            removed = cell[0] - cell[1]
            self._recent.append(cell)
            self._removed.append(np.vecdot(removed, removed))
            self.samples += cell.shape[2]
            if len(self._recent) == len(WEIGHTS):
                self._consider()

    def _consider(self) -> None:
        """Of moments that overlap, only the strongest stays."""
        removed = np.array(self._removed)
        weight = float((WEIGHTS[: len(removed)] @ removed).sum())
        start = (math.ceil(self.samples / self._cell) - len(removed)) * self._cell
        if self._best and start >= self._best[1] + len(WEIGHTS) * self._cell:
            self._commit()
        if weight > (self._best[0] if self._best else 0):
            self._best = weight, start, list(self._recent), removed.sum(axis=0)

    def _commit(self) -> None:
        best, self._best = self._best, None
        if not best or (len(self._moments) == MAX_MOMENTS and best[0] <= self._moments[-1].weight):
            return
        weight, start, cells, removed = best
        channel = int(removed.argmax())
        sound = np.concatenate([cell[:, channel] for cell in cells], axis=1)
        power = float(removed.mean()) / sound.shape[1]
        self._moments.append(Moment(start, channel, sound, power, weight))
        self._moments = sorted(self._moments, key=lambda one: -one.weight)[:MAX_MOMENTS]


@cache
def band_edges(frame: int, rate_hz: int) -> Array:
    """In bins: about even in mel, and each band at least a bin wide."""
    bins, steps = frame // 2 + 1, np.arange(BANDS + 1)
    share = np.expm1(np.log1p(rate_hz / 1400) * steps / BANDS) / (rate_hz / 1400)
    return steps + np.round(share * (bins - BANDS)).astype(int)


@cache
def _window(frame: int) -> Array:
    return np.hanning(frame).astype(np.float32)
