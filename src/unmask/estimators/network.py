"""What the neural estimators share."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.estimators.onnx_runtime import open_session
from unmask.filterbanks.stft import TREBLE_BANDS
from unmask.stages import Export, Grid, check_bands


@dataclass(frozen=True, eq=False)
class Network:
    """An ONNX `graph` from features, and perhaps states, to `mask`.

    Both are (frames, 1, rows) if the input is `magnitudes`, and (frames, 1, rows, 2) for complex
    values if it is `spectra`. A rate may lack the rows above 8 kHz, which are then zero.
    """

    graph: Array = field(repr=False)

    @cached_property
    def session(self) -> Any:
        return open_session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        """The settings alone. A session cannot be copied, and is opened again when needed."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def mask_grid(self, features: Grid) -> Grid:
        rows = self.port.shape[2]
        if not 0 < rows - len(features.centres_hz) <= TREBLE_BANDS * self.is_complex:
            check_bands("the network", rows, features)
        return features

    @cached_property
    def port(self) -> Any:
        return self.session.get_inputs()[0]

    @cached_property
    def is_complex(self) -> bool:
        return len(self.port.shape) == 4

    def as_input(self, features: Array) -> Array:
        """Features, (rows, frames), laid out as the graph takes them."""
        if features.size and np.iscomplexobj(features) != self.is_complex:
            raise UnmaskError(f"this network takes Spectrum(phase={self.is_complex})")
        tensor = np.zeros((features.shape[1], *self.port.shape[1:]), np.float32)
        self.rows_of(tensor)[: len(features)] = features
        return tensor

    def rows_of(self, tensor: Array) -> Array:
        """A view of the graph's input or mask as (rows, frames)."""
        return (tensor.view(np.complex64)[:, 0, :, 0] if self.is_complex else tensor[:, 0]).T

    def export(self, rate_hz: int, features: Array) -> Export:
        ports, names = self.session.get_inputs(), [one.name for one in self.session.get_outputs()]
        inputs = {self.port.name: self.as_input(features)}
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
