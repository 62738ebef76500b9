"""Running a path at its own rate without losing the sound above that rate's range.

With g the gain for that sound, the output is g x + up(masked - g down(x)). The path
decides everything below its Nyquist frequency, what lies above follows g, with no crossover.
"""

import numpy as np

from unmask.audio.resampling import Resampler
from unmask.core.types import Array
from unmask.stages import Grid, join, run_whole


class OtherRate:
    def __init__(self, rate_hz: int, working_hz: int, channels: int, grid: Grid) -> None:
        self._grid = grid
        self._down = Resampler(rate_hz, working_hz, channels)
        self._up = Resampler(working_hz, rate_hz, channels)
        self._original, self._low = _Waiting(rate_hz, channels), _Waiting(working_hz, channels)
        self._gains = np.empty((channels, 0), np.float32)
        self._first_frame = 0

    def down(self, block: Array, last: bool = False) -> Array:
        low = run_whole(self._down, block) if last else self._down.process(block)
        self._original.add(block)
        self._low.add(low)
        return low

    def up(self, masked: Array, treble: Array, last: bool = False) -> Array:
        """`treble`, (channels, frames), has the next values of g."""
        self._gains = join(self._gains, np.broadcast_to(treble, (len(masked), treble.shape[1])))
        difference = masked - self._follow(self._low, masked.shape[1])
        if last:  # Rounding in the resamplers may leave the end a few samples short.
            padded = run_whole(self._up, np.pad(difference, ((0, 0), (0, 32))))
            difference = padded[:, : self._original.audio.shape[1]]
        else:
            difference = self._up.process(difference)
        output = difference + self._follow(self._original, difference.shape[1])
        spent = int(self._frame(self._original, 0)) - 1
        if 0 < spent < self._gains.shape[1]:
            self._gains, self._first_frame = self._gains[:, spent:], self._first_frame + spent
        return output

    def _frame(self, waiting: "_Waiting", offset: Array | int) -> Array:
        time_s = (waiting.position + np.asarray(offset)) / waiting.rate_hz
        return (time_s - self._grid.start_s) / self._grid.hop_s - self._first_frame

    def _follow(self, waiting: "_Waiting", samples: int) -> Array:
        """The next waiting samples, times g."""
        gains = self._gains if self._gains.size else np.ones((1, 1))
        frames, known = self._frame(waiting, np.arange(samples)), np.arange(gains.shape[1])
        return waiting.take(samples) * np.array([np.interp(frames, known, g) for g in gains], "f")


class _Waiting:
    """Audio that waits for its processed counterpart."""

    def __init__(self, rate_hz: int, channels: int) -> None:
        self.rate_hz, self.position = rate_hz, 0
        self.audio = np.empty((channels, 0), np.float32)

    def add(self, block: Array) -> None:
        self.audio = join(self.audio, block)

    def take(self, samples: int) -> Array:
        taken, self.audio = self.audio[:, :samples], self.audio[:, samples:]
        self.position += samples
        return taken
