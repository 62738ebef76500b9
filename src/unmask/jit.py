"""How hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and cache the result where that is possible."""
    compiled: Any = numba.njit(
        nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "arcp"}
    )(function)
    with suppress(RuntimeError):  # A read-only install with no home folder has nowhere to cache.
        compiled.enable_caching()
    return compiled


@kernel
def clear_tiny(state: Any) -> None:
    """Zero filter states that have all but decayed: denormal numbers are slow to compute with."""
    flat = state.reshape(-1)
    for index in range(flat.size):
        if abs(flat[index]) < 1e-18:
            flat[index] = 0.0
