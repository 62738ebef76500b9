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
    """`graph` is ONNX, from features and `state` to `mask` and `next_state`.

    The state is (1, 1, size) and starts as zeros. Frames of digital silence are passed over, since
    a long run of them would make it drift.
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
        self._buffers = np.zeros((2, *session.get_inputs()[0].shape), np.float32)
        self._features, self._mask = map(network.rows_of, self._buffers)
        self._rows = len(self._mask)
        # Live audio comes a frame at a time, and bound buffers spare it every conversion.
        binding = session.io_binding()
        for bind, name, buffer in (
            (binding.bind_input, network.port.name, self._buffers[0]),
            (binding.bind_input, "state", self._state),
            (binding.bind_output, "mask", self._buffers[1]),
            (binding.bind_output, "next_state", self._next_state),
        ):
            bind(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
        self._run_one_frame = partial(session.run_with_iobinding, binding)

    def process(self, block: Array) -> Array:
        network, rows = self._network, len(block)
        self._rows = rows
        if block.shape[1] == 1 and block.dtype == self._mask.dtype and block.any():
            self._features[:rows] = block
            self._run_one_frame()
            self._state[:] = self._next_state
            return self._mask[:rows].copy()
        masks = np.zeros(block.shape, self._mask.dtype, "F")
        sounding = np.flatnonzero(block.any(axis=0))
        for first in range(0, len(sounding), MOST_FRAMES):
            frames = sounding[first : first + MOST_FRAMES]
            inputs = {network.port.name: network.as_input(block[:, frames]), "state": self._state}
            mask, self._state[:] = network.session.run(["mask", "next_state"], inputs)
            masks[:, frames] = network.rows_of(mask)[:rows]
        return masks

    def flush(self) -> Array:
        return self._mask[: self._rows, :0]
