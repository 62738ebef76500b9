"""The contract that every step from audio to audio follows.

    audio -> features -> estimator -> mask -> synthesis -> audio

A stage is a frozen dataclass of settings. Its `start` returns a runner, which holds all running
state. Blocks have time on the last axis and may have any length, zero included; the joined outputs
of `process` and `flush` do not depend on how the input was cut.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unmask.core.types import Array

Replay = Callable[[], Iterable[Array]]
"""Gives the blocks of one recording, from its start, each time it is called."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Where time-frequency units lie. Frame t is centred at `start_s + t * hop_s`."""

    centres_hz: Array
    start_s: float
    hop_s: float

    def times_s(self, frames: int) -> Array:
        return self.start_s + self.hop_s * np.arange(frames)


@dataclass(frozen=True, eq=False)
class TimeFrequency:
    """A mask, SNR map or feature array, shaped (bands, ..., frames), with its axes."""

    values: Array
    grid: Grid

    @property
    def centres_hz(self) -> Array:
        return self.grid.centres_hz

    @property
    def times_s(self) -> Array:
        return self.grid.times_s(self.values.shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)


class Runner(Protocol):
    """The running state of a feature stage or an estimator."""

    def process(self, block: Array, /) -> Array:
        """Take the next block and return the output that is now final."""

    def flush(self) -> Array:
        """End the input and return the output that was held back."""


class Features(Protocol):
    """Turns one channel, (samples,), into magnitudes, (bands, ..., frames)."""

    def grid(self, rate_hz: int) -> Grid: ...

    def start(self, rate_hz: int) -> Runner: ...


@runtime_checkable
class Normalised(Protocol):
    """Features that are divided by a statistic of the whole recording, found in a first pass."""

    def divisor(self, replay: Replay, rate_hz: int) -> Array:
        """The statistic of one channel, shaped to divide that channel's features."""


class Estimator(Protocol):
    """Turns features into a mask, (bands, frames), with one frame out for each frame in."""

    @property
    def lookahead_frames(self) -> int:
        """How many later frames a decision may wait for."""

    def start(self) -> Runner: ...


class SynthesisRunner(Protocol):
    """Weights audio, (channels, samples), by a mask whose frames may arrive later than it."""

    def process(self, audio: Array, mask: Array, /) -> Array: ...

    def flush(self) -> Array: ...


class Synthesis(Protocol):
    """Rebuilds masked audio, aligned with the input to the sample and of the same length."""

    def working_rate_hz(self, rate_hz: int) -> int:
        """The rate at which the path runs on a recording of this rate."""

    def grid(self, rate_hz: int) -> Grid:
        """The units of the mask that it takes."""

    def lookahead(self, rate_hz: int) -> int:
        """How many later samples an output sample may wait for, given a prompt estimator."""

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        """The energy of one whole channel in each unit, (bands, frames), for ideal masks."""

    def start(self, rate_hz: int, channels: int) -> SynthesisRunner: ...


def join(*blocks: Array) -> Array:
    """Join blocks along time."""
    return np.concatenate(blocks, axis=-1)


def run_whole(runner: Runner, whole: Array) -> Array:
    """Pass one whole input through a fresh runner."""
    return join(runner.process(whole), runner.flush())


class Chain:
    """Two runners, one after the other."""

    def __init__(self, first: Runner, second: Runner) -> None:
        self._first, self._second = first, second

    def process(self, block: Array) -> Array:
        return self._second.process(self._first.process(block))

    def flush(self) -> Array:
        return run_whole(self._second, self._first.flush())


class WithContext:
    """Runs a function that looks `past` frames back and `future` frames ahead.

    The function gets its input extended by that many frames, the first and last ones repeated at
    the ends of the recording, and returns (bands, *inner, frames) for the frames in between.
    With `zeros`, the ends are extended by zeros instead.
    """

    def __init__(
        self,
        function: Callable[[Array], Array],
        past: int = 0,
        future: int = 0,
        inner: tuple[int, ...] = (),
        *,
        zeros: bool = False,
    ) -> None:
        self._function, self._past, self._future = function, past, future
        self._kept: Array | None = None
        self._inner, self._zeros = inner, zeros
        self._nothing = np.empty((0, *inner, 0), np.float32)

    def process(self, block: Array) -> Array:
        self._nothing = np.empty((len(block), *self._inner, 0), np.float32)
        if not block.shape[-1]:
            return self._nothing
        if self._kept is None:
            self._kept = self._padding(block[..., :1], self._past)
        extended = join(self._kept, block) if self._kept.size else block
        ready = max(0, extended.shape[-1] - self._past - self._future)
        self._kept = extended[..., ready:].copy()
        return self._function(extended) if ready else self._nothing

    def flush(self) -> Array:
        if self._kept is None:
            return self._nothing
        return self.process(self._padding(self._kept[..., -1:], self._future))

    def _padding(self, edge: Array, frames: int) -> Array:
        return np.repeat(np.zeros_like(edge) if self._zeros else edge, frames, axis=-1)


def top_gain(mask: Array) -> Array:
    """The gain that sound above a mask's range follows: the mean of its top eighth of bands."""
    bands = max(1, len(mask) // 8)
    return np.add.reduce(mask[-bands:]) / bands
