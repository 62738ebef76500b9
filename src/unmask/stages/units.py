"""Time-frequency units: where they lie, and values that travel with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from unmask.core.errors import UnmaskError
from unmask.core.types import Array

if TYPE_CHECKING:
    from unmask.stages.contract import Synthesis

# Besides the ufuncs, the functions and methods that leave every value on its unit.
_ELEMENTWISE = {
    *("around", "astype", "clip", "copy", "isclose", "nan_to_num", "round", "where"),
    *("empty_like", "full_like", "ones_like", "zeros_like"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """Where time-frequency units lie. Frame t is centred at `start_s + t * hop_s`.

    `centres_hz`, (bands,), rises. `rate_hz` is the rate at which the audio is analysed, if the
    stage is made for one. `synthesis` is the stage that rebuilds audio from these units, if known.

    >>> grid = Grid(np.array([500.0, 1000.0]), start_s=0.25, hop_s=0.5)
    >>> grid.times_s(3)
    array([0.25, 0.75, 1.25])
    """

    centres_hz: Array
    start_s: float
    hop_s: float
    rate_hz: int | None = None
    synthesis: "Synthesis | None" = None

    def times_s(self, frames: int) -> Array:
        """The centres of the first `frames` frames."""
        return self.start_s + self.hop_s * np.arange(frames)

    def has_frames_of(self, other: "Grid") -> bool:
        return abs(self.start_s - other.start_s) < 1e-7 and abs(self.hop_s - other.hop_s) < 1e-10

    def has_bands_of(self, other: "Grid") -> bool:
        own, theirs = np.asarray(self.centres_hz), np.asarray(other.centres_hz)
        return own.shape == theirs.shape and bool(np.all(np.abs(own - theirs) < 0.01))

    def matches(self, other: "Grid") -> bool:
        return self is other or (self.has_frames_of(other) and self.has_bands_of(other))

    def describe_bands(self) -> str:
        hz = self.centres_hz
        return f"{len(hz)} bands from {hz[0]:.0f} to {hz[-1]:.0f} Hz" if len(hz) else "no bands"

    def describe_frames(self) -> str:
        return f"a frame every {1000 * self.hop_s:.4g} ms from {1000 * self.start_s:.4g} ms"

    def __repr__(self) -> str:
        return f"<Grid: {self.describe_bands()}, {self.describe_frames()}>"


@dataclass(frozen=True, eq=False, repr=False)
class TimeFrequency(NDArrayOperatorsMixin):
    """A mask, SNR map or feature array, shaped (bands, ..., frames), with its axes.

    It acts as the array `values`, on the units of `grid`. Arithmetic, comparisons, `np.where` and
    slices keep the axes, `centres_hz` and `times_s`. What drops or reorders an axis gives a plain
    array. `floor` is the lowest gain of the model that estimated a mask, which `apply_mask` uses.

    >>> mask = TimeFrequency(np.eye(2, 4), Grid(np.array([500.0, 1000.0]), 0.25, 0.5))
    >>> (1 - mask > 0.5)[:, 1:]
    <TimeFrequency (2, 3) bool: 2 bands from 500 to 1000 Hz, a frame every 500 ms from 750 ms>
    >>> mask.mean(axis=1)
    array([0.25, 0.25])
    """

    values: Array
    grid: Grid
    floor: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        if self.values.ndim < 2 or len(self.values) != len(self.grid.centres_hz):
            raise UnmaskError(
                f"values shaped {self.values.shape} do not lie on {self.grid.describe_bands()}; "
                "give (bands, frames)"
            )

    @property
    def centres_hz(self) -> Array:
        return self.grid.centres_hz

    @property
    def times_s(self) -> Array:
        return self.grid.times_s(self.values.shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def on(self, grid: Grid, frames: int) -> "TimeFrequency":
        """The values on `frames` frames of another grid, as floats.

        They are interpolated linearly, and held beyond the first and last band and frame.
        """
        in_time = _interpolate(self.values, self.times_s, grid.times_s(frames))
        values = _interpolate(in_time.T, self.centres_hz, grid.centres_hz).T
        return replace(self, values=values, grid=grid)

    def __repr__(self) -> str:
        axes = f"{self.grid.describe_bands()}, {self.grid.describe_frames()}"
        return f"<TimeFrequency {self.shape} {self.values.dtype}: {axes}>"

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.values)

    def __bool__(self) -> bool:
        return bool(self.values)

    def __getitem__(self, key: Any) -> Any:
        values = self.values[_plain(key)]
        parts = key if isinstance(key, tuple) else (key,)
        if not all(part is ... or isinstance(part, slice | int | np.integer) for part in parts):
            return values
        place = parts.index(...) if ... in parts else len(parts)
        before, after = parts[:place], parts[place + 1 :]
        whole = [slice(None)] * (self.values.ndim - len(before) - len(after))
        axes = [*before, *whole, *after]
        bands, frames = axes[0], axes[-1]
        if not all(isinstance(one, slice) and (one.step or 1) > 0 for one in (bands, frames)):
            return values
        first, _, step = frames.indices(self.shape[-1])
        start_s, hop_s = self.grid.start_s + first * self.grid.hop_s, step * self.grid.hop_s
        grid = replace(self.grid, centres_hz=self.centres_hz[bands], start_s=start_s, hop_s=hop_s)
        return replace(self, values=values, grid=grid)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[_plain(key)] = _plain(value)

    def __getattr__(self, name: str) -> Any:
        """The rest of an array's attributes and methods."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a TimeFrequency has no attribute {name!r}")
        found = getattr(self.values, name)
        if name not in _ELEMENTWISE:
            return found
        return wraps(found)(lambda *args, **kwargs: self._elementwise(found, args, kwargs))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__" and ufunc.signature is None:
            return self._elementwise(ufunc, args, kwargs)
        return getattr(ufunc, method)(*_plain(args), **_plain(kwargs))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function.__name__ in _ELEMENTWISE:
            return self._elementwise(function, args, kwargs)
        return function(*_plain(args), **_plain(kwargs))

    def _elementwise(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        for other in args:
            if isinstance(other, TimeFrequency) and not other.grid.matches(self.grid):
                raise UnmaskError(
                    f"{self} and {other} lie on different units; "
                    "move one with b.on(a.grid, a.shape[-1]), or use their .values"
                )
        result = function(*_plain(args), **_plain(kwargs))
        if isinstance(result, np.ndarray) and result.shape == self.shape:
            return replace(self, values=result)
        return result


def _plain(value: Any) -> Any:
    """Arguments, with the values of each `TimeFrequency` in its place."""
    if isinstance(value, TimeFrequency):
        return value.values
    if isinstance(value, list | tuple):
        return [*map(_plain, value)] if isinstance(value, list) else (*map(_plain, value),)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


def _interpolate(values: Array, known: Array, wanted: Array) -> Array:
    """Along the last axis."""
    place = np.interp(wanted, known, np.arange(len(known)))
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    share = (place - below).astype(np.float32)
    return values[..., below] * (1 - share) + values[..., above] * share
