"""ONNX Runtime on one thread, with its telemetry off."""

from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.types import Array


def open_session(graph: Array, frames: int | None = None) -> Any:
    """A session for the bytes of an ONNX graph. Fixing the number of frames makes it faster."""
    import onnxruntime

    # In case it was imported before this package could set ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if frames:
        options.add_free_dimension_override_by_name("frames", frames)
    try:
        return onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no other base class.
        raise UnmaskError(f"the model's network is damaged ({error})") from error
