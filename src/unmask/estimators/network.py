"""What the neural estimators share."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from unmask.core.types import Array
from unmask.estimators.onnx_runtime import open_session
from unmask.stages import Export, Grid, check_bands


@dataclass(frozen=True, eq=False)
class Network:
    """An ONNX `graph` from `magnitudes`, and perhaps states, to `mask`: both (frames, 1, bins)."""

    graph: Array = field(repr=False)

    @cached_property
    def session(self) -> Any:
        return open_session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        """The settings alone. A session cannot be copied, and is opened again when needed."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def mask_grid(self, features: Grid) -> Grid:
        check_bands("the network", self.session.get_inputs()[0].shape[-1], features)
        return features

    def export(self, rate_hz: int, features: Array) -> Export:
        ports, names = self.session.get_inputs(), [one.name for one in self.session.get_outputs()]
        inputs = {"magnitudes": np.ascontiguousarray(features.T[:, None])}
        inputs |= {state.name: np.zeros(state.shape, np.float32) for state in ports[1:]}
        outputs = dict(zip(names, self.session.run(names, inputs), strict=True))
        shapes: dict[str, list[Any]] = {name: list(one.shape) for name, one in outputs.items()}
        shapes["mask"][0] = "frames"
        settings = {
            "inputs": {port.name: port.shape for port in ports},
            "outputs": shapes,
            "network": {key: value for key, value in self.__getstate__().items() if key != "graph"},
        }
        return Export(settings, inputs | outputs, {"model.onnx": self.graph.tobytes()})
