"""How hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,  # Nothing calls them from C, and that wrapper is slow to compile.
}


def kernel_part(function: Function) -> Function:
    """Compile into the kernels that call it, with no cache or Python wrapper of its own.

    A function that takes vectors must be one: its cache would name their class, and could not be
    read after an upgrade that moves that class.
    """
    return register_jitable(**OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and cache the result where that is possible."""
    compiled: Any = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # A read-only install with no home folder has nowhere to cache.
        compiled.enable_caching()
    return compiled


@kernel_part
def clear_tiny(state: Any) -> None:
    """Zero filter states that have all but decayed: denormal numbers are slow to compute with."""
    flat = state.reshape(-1)
    for index in range(flat.size):
        if abs(flat[index]) < 1e-18:
            flat[index] = 0.0
