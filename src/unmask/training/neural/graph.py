"""Between PyTorch networks and the ONNX graphs that model files hold."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import nn

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.training.neural.bands import ROWS


def to_graph(network: Any) -> Array:
    """The graph's constants keep the weights' names and layouts, so training can resume from it."""
    state = {name: torch.zeros(1, *shape) for name, shape in network.state_shapes.items()}
    inputs = {"spectra": torch.rand(8, 1, ROWS, 2)} | state
    file = io.BytesIO()
    # The tracing exporter is deprecated, but it maps LSTMs of any length to ONNX's own operator.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network.cpu().eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            opset_version=17,
            input_names=list(inputs),
            output_names=["mask", *(f"next_{name}" for name in state)],
            dynamic_axes={name: {0: "frames"} for name in ("spectra", "mask")},
        )
    return np.frombuffer(file.getvalue(), np.uint8)


def load_weights(network: nn.Module, graph: Array) -> None:
    """Parts that an older graph lacks stay as they are: they start at zero, and change nothing."""
    try:
        constants = {
            constant.name: torch.tensor(onnx.numpy_helper.to_array(constant))
            for constant in onnx.load_from_string(graph.tobytes()).graph.initializer
        }
        if "stem.weight" in network.load_state_dict(constants, strict=False).missing_keys:
            raise KeyError("stem.weight")
    except (DecodeError, KeyError, RuntimeError) as error:
        raise UnmaskError("the model to adapt has another network than this recipe's") from error
