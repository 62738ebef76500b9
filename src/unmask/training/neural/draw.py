"""Random choices and random lines for one stretch of audio."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np
import soxr
from scipy import fft

from unmask.core.types import Array

Choice = TypeVar("Choice")


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(x: Array) -> float:
    return float(np.sqrt(np.dot(x, x) / len(x)))


def at_unit_rms(x: Array) -> Array:
    return x / (rms(x) + 1e-6)


@cache
def _frequencies_hz(length: int, rate_hz: int) -> Array:
    return fft.rfftfreq(length, 1 / rate_hz).astype(np.float32)


@dataclass(frozen=True)
class Draw:
    """Everything that it makes has `length` samples at `rate_hz`."""

    rng: np.random.Generator
    length: int
    rate_hz: int

    @property
    def frequencies_hz(self) -> Array:
        return _frequencies_hz(self.length, self.rate_hz)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def pick(self, shares: Mapping[Choice, float]) -> Choice:
        edges = np.cumsum(list(shares.values()))
        return list(shares)[np.searchsorted(edges, self.uniform(0, edges[-1]))]

    def white(self) -> Array:
        return (self.rng.random(self.length, np.float32) - 0.5) * 12**0.5

    def wander(self, turns_hz: float) -> Array:
        """A random line with about unit spread that changes course `turns_hz` times a second."""
        step = max(2, round(self.rate_hz / turns_hz))
        knots = self.rng.standard_normal(self.length // step + 3, np.float32)
        ramp = np.arange(step, dtype=np.float32) / step
        line = knots[:-1, None] + np.diff(knots)[:, None] * ramp
        return line.ravel()[self.rng.integers(step) :][: self.length]

    def at_speed(self, speed: float, make: Callable[["Draw"], Array]) -> Array:
        """What `make` gives, played faster or slower."""
        if (percent := round(speed * 100)) == 100:
            return make(self)
        source = make(replace(self, length=self.length * percent // 100 + 16))
        return soxr.resample(source, percent, 100, quality="MQ")[: self.length]
