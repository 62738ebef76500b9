"""Putting the input back, over the ranges of time that are to stay as they are."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from unmask.batch.comparison import Pair
from unmask.batch.ranges import Range

FADE_S = 0.05


def with_kept(pairs: Iterable[Pair], ranges: Sequence[Range], rate_hz: int) -> Iterator[Pair]:
    """Inside a range the output is the input exactly. The fades lie outside it."""
    bounds = np.round(np.reshape(ranges, (-1, 2)) * rate_hz)
    fade, position = FADE_S * rate_hz, 0
    for x, y in pairs:
        end = position + x.shape[1]
        near = bounds[(bounds[:, 0] - fade < end) & (bounds[:, 1] + fade > position)]
        if len(near):
            samples = np.arange(position, end)
            distance = np.full(len(samples), fade)
            for first, stop in near:
                distance = np.minimum(distance, np.maximum(first - samples, samples + 1 - stop))
            # Both signals hold the same speech in phase, so the gains add up to 1.
            cleaned = np.sin(np.pi / 2 * distance.clip(0) / fade).astype(np.float32) ** 2
            y = np.where(cleaned == 1, y, x + cleaned * (y - x))
        yield x, y
        position = end
