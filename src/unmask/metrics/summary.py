"""Means with confidence intervals."""

from collections.abc import Iterable
from math import nan
from typing import NamedTuple

import numpy as np

from unmask.core.errors import UnmaskError


class Interval(NamedTuple):
    """A mean and the ends of its 95 % confidence interval."""

    mean: float
    low: float
    high: float


def mean_interval(values: Iterable[float | None]) -> Interval:
    """The mean of independent values, with Student's t interval.

    Missing values (None or NaN) are left out. One value has no interval: its ends are NaN.
    """
    from scipy.special import stdtrit

    present = np.array(list(values), dtype=float)
    present = present[~np.isnan(present)]
    if len(present) == 0:
        raise UnmaskError("there are no values to average; give at least one that is not missing")
    mean = float(present.mean())
    if len(present) == 1:
        return Interval(mean, nan, nan)
    reach = float(stdtrit(len(present) - 1, 0.975) * present.std(ddof=1) / np.sqrt(len(present)))
    return Interval(mean, mean - reach, mean + reach)
