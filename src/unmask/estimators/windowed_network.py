"""A network that looks both ways in time, run on overlapping windows so that memory stays flat."""

from dataclasses import dataclass

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.estimators.network import Network
from unmask.stages import join

MAX_WINDOW_FRAMES = 4096


@dataclass(frozen=True, eq=False)
class WindowedNetwork(Network):
    """`graph` is ONNX, from `magnitudes` to `mask`, both (frames, 1, bins).

    Where windows overlap, their masks are cross-faded, so each counts least at its own edge.
    """

    window_frames: int = 704
    overlap_frames: int = 64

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
        return _Runner(self)


class _Runner:
    def __init__(self, network: WindowedNetwork) -> None:
        self._session = network.session
        self._size, self._overlap = network.window_frames, network.overlap_frames
        turn = (np.arange(self._overlap, dtype=np.float32) + 0.5) / self._overlap
        self._fade = np.sin(np.pi / 2 * turn) ** 2
        self._waiting = np.empty((0, 0), np.float32)
        self._past = 0  # Frames at the start of those waiting that serve only as context.
        self._unfaded: Array | None = None

    def process(self, block: Array) -> Array:
        self._waiting = join(self._waiting, block) if self._waiting.size else block
        masks, step = [block[:, :0]], self._size - self._overlap
        while self._waiting.shape[1] - self._past > self._size:
            window = self._waiting[:, self._past : self._past + self._size]
            mask = self._faded_in(self._estimate(window))
            masks.append(mask[:, :step])
            self._unfaded = mask[:, step:]
            self._waiting, self._past = self._waiting[:, self._past :], step
        return join(*masks)

    def flush(self) -> Array:
        if not self._waiting.size:
            return self._waiting
        fresh = self._waiting.shape[1] - self._past
        # A short last window reaches back, to have enough to judge the noise by.
        mask = self._estimate(self._waiting[:, -max(fresh, self._size // 2) :])
        return self._faded_in(mask[:, -fresh:])

    def _estimate(self, magnitudes: Array) -> Array:
        """Digital silence is cut out, since a long run of it harms the mask on either side."""
        mask, sounding = np.zeros(magnitudes.T.shape, np.float32), magnitudes.any(axis=0)
        if sounding.any():
            inputs = {"magnitudes": np.ascontiguousarray(magnitudes.T[sounding][:, None])}
            mask[sounding] = self._session.run(["mask"], inputs)[0][:, 0]
        return mask.T

    def _faded_in(self, mask: Array) -> Array:
        if self._unfaded is not None:
            mask[:, : self._overlap] *= self._fade
            mask[:, : self._overlap] += self._unfaded * (1 - self._fade)
        return mask
