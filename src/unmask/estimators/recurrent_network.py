"""A causal network whose state is explicit, so that it runs on any number of frames at a time."""

import math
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
    """`graph` is ONNX, from features and the parts of a state to `mask` and those parts again.

    A part such as `cell` comes back as `next_cell`, and starts as zeros. Frames of digital silence
    are passed over, since a long run of them would make the state drift.
    """

    @cached_property
    def one_frame_session(self) -> Any:
        return open_session(self.graph, frames=1)

    def start(self) -> "_Runner":
        return _Runner(self)


class _Runner:
    def __init__(self, network: RecurrentNetwork) -> None:
        self._network, session = network, network.one_frame_session
        shapes = {port.name: port.shape for port in session.get_inputs()[1:]}
        self._state, self._next_state = np.zeros((2, sum(map(math.prod, shapes.values()))), "f")
        self._parts = _views(self._state, shapes)
        self._next_parts = _views(self._next_state, {f"next_{n}": s for n, s in shapes.items()})
        self._buffers = np.zeros((2, *session.get_inputs()[0].shape), np.float32)
        self._features, self._mask = map(network.rows_of, self._buffers)
        self._rows = len(self._mask)
        # Live audio comes a frame at a time, and bound buffers spare it every conversion.
        binding = session.io_binding()
        for bind, buffers in (
            (binding.bind_input, {network.port.name: self._buffers[0]} | self._parts),
            (binding.bind_output, {"mask": self._buffers[1]} | self._next_parts),
        ):
            for name, buffer in buffers.items():
                bind(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
        self._run_one_frame = partial(session.run_with_iobinding, binding)

    def process(self, block: Array) -> Array:
        network, rows = self._network, len(block)
        self._rows = rows
        if block.shape[1] == 1 and block.dtype == self._mask.dtype and np.count_nonzero(block):
            self._features[:rows] = block
            self._run_one_frame()
            self._state[:] = self._next_state
            return self._mask[:rows].copy()
        masks = np.zeros(block.shape, self._mask.dtype, "F")
        sounding = np.flatnonzero(block.any(axis=0))
        for first in range(0, len(sounding), MOST_FRAMES):
            frames = sounding[first : first + MOST_FRAMES]
            inputs = {network.port.name: network.as_input(block[:, frames])} | self._parts
            mask, *parts = network.session.run(["mask", *self._next_parts], inputs)
            np.concatenate(parts, axis=None, out=self._state)
            masks[:, frames] = network.rows_of(mask)[:rows]
        return masks

    def flush(self) -> Array:
        return self._mask[: self._rows, :0]


def _views(flat: Array, shapes: dict[str, list[int]]) -> dict[str, Array]:
    parts = np.split(flat, np.cumsum([*map(math.prod, shapes.values())], dtype=int))
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=False)}
