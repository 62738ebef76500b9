"""Running and composing runners."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from unmask.core.types import Array
from unmask.stages.contract import Runner


def join(*blocks: Array) -> Array:
    """Join blocks along time."""
    return np.concatenate(blocks, axis=-1)


def run_blocks(runner: Runner, blocks: Iterable[Array]) -> Iterator[Array]:
    """Pass one input through a fresh runner, a block at a time."""
    for block in blocks:
        yield runner.process(block)
    yield runner.flush()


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


class Each:
    """Applies a function to each block, empty ones included, and holds nothing back."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self._function = function
        self._nothing = np.empty((0, 0), np.float32)

    def process(self, block: Array) -> Array:
        output = self._function(block)
        self._nothing = output[..., :0]
        return output

    def flush(self) -> Array:
        return self._nothing


class WithContext:
    """Runs a function that looks `past` frames back and `future` frames ahead.

    The function gets its input extended by that many frames, the first and last ones repeated at
    the ends of the recording, and returns (bands, ..., frames) for the frames in between.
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
