"""ONNX Runtime on one thread, with its telemetry off."""

import os
from typing import Any

from unmask.errors import UnmaskError
from unmask.stages import Array


def open_session(graph: Array) -> Any:
    """A session for the bytes of an ONNX graph."""
    # It reports use to its makers unless this is set before its first import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no other base class.
        raise UnmaskError(f"the model's network is damaged ({error})") from error
