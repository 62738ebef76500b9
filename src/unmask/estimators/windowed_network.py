"""A network that looks both ways in time, run on overlapping windows so that memory stays flat."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.estimators.network import Network
from unmask.stages import join

MAX_WINDOW_FRAMES = 4096


@dataclass(frozen=True, eq=False)
class WindowedNetwork(Network):
    """`graph` is ONNX, from features to `mask`, and has no state.

    Where windows overlap, their masks are cross-faded, so each counts least at its own edge.
    """

    window_frames: int = 672
    overlap_frames: int = 32

    def __post_init__(self) -> None:
        if not 0 < 2 * self.overlap_frames <= self.window_frames <= MAX_WINDOW_FRAMES:
            raise UnmaskError(
                f"window_frames={self.window_frames} must be from twice the overlap "
                f"to {MAX_WINDOW_FRAMES}"
            )

    @property
    def lookahead_frames(self) -> int:
        return self.window_frames

    def start(self) -> "_Runner":
        return _Runner(self, lambda window: partial(self.estimate, window), 0)

    def start_threads(self, pool: Executor, threads: int) -> "_Runner":
        return _Runner(self, lambda window: pool.submit(self.estimate, window).result, threads)

    def estimate(self, window: Array) -> Array:
        """Digital silence is cut out, since a long run of it harms the mask on either side."""
        if (sounding := window.any(axis=0)).all():
            inputs = {self.port.name: self.as_input(window)}
            return self.rows_of(self.session.run(["mask"], inputs)[0])[: len(window)]
        mask = np.zeros_like(window, order="F")
        if sounding.any():
            mask[:, sounding] = self.estimate(window[:, sounding])
        return mask


class _Runner:
    """`begin` gives a function that waits for a window's mask. So many may be `under_way`."""

    def __init__(
        self,
        network: WindowedNetwork,
        begin: Callable[[Array], Callable[[], Array]],
        under_way: int,
    ) -> None:
        self._begin, self._most_begun = begin, under_way
        self._begun: deque[Callable[[], Array]] = deque()
        self._size, self._overlap = network.window_frames, network.overlap_frames
        turn = (np.arange(self._overlap, dtype=np.float32) + 0.5) / self._overlap
        self._fade = np.sin(np.pi / 2 * turn) ** 2
        self._waiting = np.empty((0, 0), np.float32)
        self._past = 0  # Frames at the start of those waiting that serve only as context.
        self._unfaded: Array | None = None

    def process(self, block: Array) -> Array:
        self._waiting = join(self._waiting, block) if self._waiting.size else block
        while self._waiting.shape[1] - self._past > self._size:
            end, half = self._past + self._size, self._size // 2
            self._begun.append(self._begin(self._waiting[:, self._past : end]))
            self._waiting, self._past = self._waiting[:, end - half :], half - self._overlap
        return join(block[:, :0], *self._finish(len(self._begun) - self._most_begun))

    def flush(self) -> Array:
        if not self._waiting.size:
            return self._waiting
        fresh = self._waiting.shape[1] - self._past
        # A short last window reaches back, to have enough to judge the noise by.
        last = self._begin(self._waiting[:, -max(fresh, self._size // 2) :])
        return join(*self._finish(len(self._begun)), self._faded_in(last()[:, -fresh:]))

    def _finish(self, count: int) -> list[Array]:
        masks = []
        for _ in range(count):
            mask = self._faded_in(self._begun.popleft()())
            masks.append(mask[:, : -self._overlap])
            self._unfaded = mask[:, -self._overlap :].copy()
        return masks

    def _faded_in(self, mask: Array) -> Array:
        if self._unfaded is not None:
            mask[:, : self._overlap] *= self._fade
            mask[:, : self._overlap] += self._unfaded * (1 - self._fade)
        return mask
