"""Logarithmic AMS at several window durations at once, all at the shortest window's frame step.

The modulation filters run once. A window twice as long is the mean power of two shorter ones that
lie end to end, so every window is centred on the same instant.
"""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import log2

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.features.log_ams import LogAms, ModulationRms
from unmask.filterbanks.framing import HOPS_PER_WINDOW, hop_samples
from unmask.filterbanks.gammatone import GammatoneBank
from unmask.stages import Chain, Grid, Replay, WithContext


@dataclass(frozen=True)
class MultiscaleAms:
    """Features shaped (bands, features, frames): those of `LogAms` for each window in turn."""

    bank: GammatoneBank = field(default_factory=GammatoneBank)
    windows_ms: tuple[float, ...] = (16, 64, 256)

    def __post_init__(self) -> None:
        windows_ms = [stream.window_ms for stream in self.streams]
        octaves = [log2(longer / shorter) for shorter, longer in pairwise(windows_ms)]
        if not windows_ms or not all(step >= 1 and step.is_integer() for step in octaves):
            raise UnmaskError(
                f"windows_ms={self.windows_ms} must be one or more windows, "
                "each 2, 4, 8... times as long as the one before"
            )

    @property
    def streams(self) -> list[LogAms]:
        return [LogAms(self.bank, window_ms) for window_ms in self.windows_ms]

    @property
    def spans(self) -> list[int]:
        """How many of the shortest windows make up each window."""
        return [round(window_ms / self.windows_ms[0]) for window_ms in self.windows_ms]

    @property
    def rows(self) -> list[range]:
        """Where each window's features lie, the low-pass first."""
        ends = accumulate((len(stream.modulation_hz) for stream in self.streams), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    @property
    def lookahead_frames(self) -> int:
        return reach(self.spans[-1])

    def grid(self, rate_hz: int) -> Grid:
        return self.streams[0].grid(rate_hz)

    def divisor(self, replay: Replay, rate_hz: int) -> Array:
        return self.streams[0].divisor(replay, rate_hz)

    def start(self, rate_hz: int) -> Chain:
        filters_hz = [stream.modulation_hz for stream in self.streams]
        cutoffs_hz, centres_hz = np.array([hz[0] for hz in filters_hz]), filters_hz[-1][1:]
        filters = len(cutoffs_hz) + len(centres_hz)
        rows = [[low, *range(filters - len(hz) + 1, filters)] for low, hz in enumerate(filters_hz)]
        margin = self.lookahead_frames

        def each_window(rms: Array) -> Array:
            power, span, parts = rms**2, 1, []
            for wanted, own in zip(self.spans, rows, strict=True):
                power, span = lengthen(power, span, wanted), wanted
                spare = margin - reach(span)
                parts.append(power[:, own, spare : power.shape[-1] - spare])
            return np.sqrt(np.concatenate(parts, axis=1))

        hop = hop_samples(self.windows_ms[0], rate_hz)
        return Chain(
            ModulationRms(self.bank, hop, cutoffs_hz, centres_hz),
            WithContext(each_window, margin, margin, inner=(self.rows[-1].stop,)),
        )


def reach(span: int) -> int:
    """The frames on each side that a window of `span` shortest windows draws on."""
    return HOPS_PER_WINDOW * (span - 1) // 2


def lengthen(power: Array, span: int, wanted: int) -> Array:
    """Mean powers, (..., frames), over windows of `span` to those over `wanted`, less the ends."""
    while span < wanted:
        shift = HOPS_PER_WINDOW * span
        power, span = (power[..., shift:] + power[..., :-shift]) * np.float32(0.5), 2 * span
    return power
