"""Linear AMS in its context: each unit against the 1.5 s on either side, and the bands beside it.

One frame cannot tell loud noise from soft speech. These inputs say how far a unit stands out from
its band's running level, so they are the same at any level and follow a noise that drifts.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmask.core.types import Array

REACH = 96  # Frames.
_SPANS = ((1, 1), (2, 2), (3, 4), (5, 8), (9, 16), (17, 32))  # Frames away, on each side.
_PIECE = 6  # The quantiles are of means over this many frames, about 0.1 s.
_QUANTILES = (0.1, 0.3, 0.6, 0.9)
_NEIGHBOURS = (-2, -1, 1, 2)
_SILENCE = 1e-5
OVER_TIME = [0, *range(15, 15 + 2 * len(_SPANS) + len(_QUANTILES))]
"""The inputs that come from the levels of the unit's own band alone."""


def has_sound(features: Array) -> Array:
    """The frames of linear AMS that are not digital silence."""
    return features[:, 0].max(axis=0) > _SILENCE


def context_inputs(features: Array) -> Array:
    """Linear AMS with REACH more frames at each end, to (bands, 37, frames) for those between.

    Silent frames, such as the padding at the ends of a recording, count towards nothing.
    """
    bands, frames = len(features), features.shape[-1] - 2 * REACH
    present = has_sound(features)
    sums = _running(np.log(features[:, 0] + np.float32(1e-6)) * present)
    counts = _running(present)

    def mean(first: int, last: int, length: int = frames) -> tuple[Array, Array]:
        """The mean log level from `first` to `last` frames away, and where there is one."""
        low = slice(REACH + first, REACH + first + length)
        high = slice(REACH + last + 1, REACH + last + 1 + length)
        count = counts[high] - counts[low]
        return ((sums[:, high] - sums[:, low]) / np.maximum(count, 1)).astype(np.float32), count > 0

    reference = mean(-REACH, REACH)[0]
    logs = np.log(features[..., REACH:-REACH] + np.float32(1e-6))
    level = logs[:, 0] - reference
    rows = [level, *(logs[:, 1:] - logs[:, :1]).swapaxes(0, 1)]
    for near, far in _SPANS:
        for span, is_known in mean(near, far), mean(-far, -near):
            rows.append((span - reference) * is_known)

    pieces, is_known = mean(-REACH, _PIECE - 1 - REACH, frames + 2 * REACH - _PIECE)
    pieces[:, ~is_known] = np.inf
    windows = sliding_window_view(pieces, 2 * REACH - _PIECE + 1, axis=1)[..., ::_PIECE]
    ordered = np.array(windows, order="C")
    ordered.sort()
    known = np.isfinite(ordered[0]).sum(axis=1)
    for share in _QUANTILES:
        quantile = ordered[:, np.arange(frames), (share * known).astype(int)]
        rows.append(np.where(known, quantile - reference, np.float32(0)))

    rows += [level[np.clip(np.arange(bands) + step, 0, bands - 1)] for step in _NEIGHBOURS]
    rows += [np.broadcast_to(level.mean(axis=0), level.shape), reference - reference.mean(axis=0)]
    return np.stack(rows, axis=1) * present[REACH:-REACH]


def _running(values: Array) -> Array:
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, dtype=float, out=sums[..., 1:])
    return sums
