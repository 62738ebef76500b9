"""A causal network whose state is explicit, so that it runs on any number of frames at a time."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from unmask.core.types import Array
from unmask.estimators.network import Network
from unmask.estimators.onnx_runtime import open_session

MOST_FRAMES = 256  # The graph's running mean stays precise over so many.


@dataclass(frozen=True, eq=False)
class RecurrentNetwork(Network):
    """`graph` is ONNX, from `magnitudes` and `state` to `mask` and `next_state`.

    Magnitudes and mask are (frames, 1, bins). The state is (1, 1, size) and starts as zeros.
    Frames of digital silence are passed over, since a long run of them would make it drift.
    """

    @cached_property
    def one_frame_session(self) -> Any:
        return open_session(self.graph, frames=1)

    @property
    def initial_state(self) -> Array:
        return np.zeros(self.session.get_inputs()[1].shape, np.float32)

    def start(self) -> "_Runner":
        return _Runner(self)


class _Runner:
    def __init__(self, network: RecurrentNetwork) -> None:
        self._network, session = network, network.one_frame_session
        self._state, self._next_state = network.initial_state, network.initial_state
        self._magnitudes, self._mask = np.zeros((2, *session.get_inputs()[0].shape), np.float32)
        self._nothing = self._mask[0].T[:, :0]
        # Live audio comes a frame at a time, and bound buffers spare it every conversion.
        binding = session.io_binding()
        for bind, name, buffer in (
            (binding.bind_input, "magnitudes", self._magnitudes),
            (binding.bind_input, "state", self._state),
            (binding.bind_output, "mask", self._mask),
            (binding.bind_output, "next_state", self._next_state),
        ):
            bind(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
        self._run_one_frame = partial(session.run_with_iobinding, binding)

    def process(self, block: Array) -> Array:
        if block.shape[1] == 1 and np.count_nonzero(block):
            self._magnitudes[0] = block.T
            self._run_one_frame()
            self._state[:] = self._next_state
            return self._mask[0].T.copy()
        masks = np.zeros(block.T.shape, np.float32)
        sounding = np.flatnonzero(block.any(axis=0))
        for first in range(0, len(sounding), MOST_FRAMES):
            frames = sounding[first : first + MOST_FRAMES]
            inputs = {"magnitudes": block.T[frames][:, None], "state": self._state}
            mask, self._state[:] = self._network.session.run(["mask", "next_state"], inputs)
            masks[frames] = mask[:, 0]
        return masks.T

    def flush(self) -> Array:
        return self._nothing
