"""ONNX Runtime on one thread, within a limit of memory, with its telemetry off."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from threading import Lock, Semaphore
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.core.workers import MAX_WORKERS
from unmask.estimators.onnx_graph import check_structure, with_outputs

MAX_MEMORY_BYTES = 512 << 20
"""What networks may compute with, besides their weights. All in one process share it."""
TRIAL_FRAMES = 8

_trusted: WeakValueDictionary[int, Array] = WeakValueDictionary()
_turns, _alone, _starting = Semaphore(MAX_WORKERS), Lock(), Lock()


def trust(graph: Array) -> Array:
    """Spare a graph that ships with this package the checks, and start-up their time."""
    _trusted[id(graph)] = graph
    return graph


def open_session(graph: Array, frames: int | None = None) -> "Session":
    """A session for the bytes of an ONNX graph. Fixing the number of frames makes it faster."""
    content = graph.tobytes()
    if id(graph) not in _trusted:
        _check(content, frames or TRIAL_FRAMES)
    return Session(content, frames)


class Session:
    """An `onnxruntime.InferenceSession` whose failures are clear errors."""

    def __init__(self, graph: bytes, frames: int | None = None, *, optimise: bool = True) -> None:
        with _starting:
            runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.use_env_allocators", "1")
        if frames:
            options.add_free_dimension_override_by_name("frames", frames)
        if not optimise:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = runtime.InferenceSession(
                graph, options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # Its errors share no other base class.
            raise _failure(error) from error
        self._session, self.io_binding = session, session.io_binding
        self.get_inputs, self.get_outputs = session.get_inputs, session.get_outputs

    def run(self, names: list[str] | None, inputs: dict[str, Array]) -> Any:
        with suppress(Exception), _turns:
            return self._session.run(names, inputs)
        return _run_alone(lambda: self._session.run(names, inputs))

    def run_with_iobinding(self, binding: Any) -> None:
        try:
            self._session.run_with_iobinding(binding)
        except Exception:
            _run_alone(lambda: self._session.run_with_iobinding(binding))


@cache
def _runtime() -> Any:
    import onnxruntime as runtime

    # In case it was imported before this package could set ORT_DISABLE_TELEMETRY.
    runtime.disable_telemetry_events()
    kind = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = runtime.OrtMemoryInfo("Cpu", kind, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(memory, runtime.OrtArenaCfg(MAX_MEMORY_BYTES, -1, -1, -1))
    return runtime


def _check(graph: bytes, frames: int) -> None:
    """Run a few frames with every value kept.

    The optimiser works out constant values ahead, outside the limit. This shows that they all fit.
    """
    trial = Session(with_outputs(graph, check_structure(graph)), optimise=False)
    shapes = {
        port.name: [size if isinstance(size, int) else frames for size in port.shape]
        for port in trial.get_inputs()
    }
    if sum(4 * abs(math.prod(shape)) for shape in shapes.values()) > MAX_MEMORY_BYTES // 16:
        raise _too_large()
    trial.run(None, {name: np.ones(shape, np.float32) for name, shape in shapes.items()})


def _run_alone(run: Callable[[], Any]) -> Any:
    """Try again once no other thread is running a network, since they may have held the memory."""
    with _alone, ExitStack() as held:
        for _ in range(MAX_WORKERS):
            held.enter_context(_turns)
        try:
            return run()
        except Exception as error:
            raise _failure(error) from error


def _failure(error: Exception) -> UnmaskError:
    if any(words in str(error) for words in ("Available memory of", "Failed to allocate")):
        return _too_large()
    return UnmaskError(f"the model's network is damaged ({error})")


def _too_large() -> UnmaskError:
    return UnmaskError(
        f"the model's network needs more than the limit of {MAX_MEMORY_BYTES >> 20} MB of memory"
    )
