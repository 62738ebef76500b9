"""Psychometric functions, and the threshold of 50 % words correct."""

from dataclasses import dataclass
from math import log, nan
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, stdtrit

from unmask.core.types import Array

LOWEST_CEILING = 0.8
# Per dB, in logits: a quarter of each is the steepest slope of the proportion correct.
_FLATTEST, _STEEPEST = 0.01, 2.0
_REACH_DB = 100
# Half of chi-squared at 5 %, one-sided: by how much a log-likelihood must be better to count.
_EVIDENCE = 1.35
_WIDEST_JUMP_DB = 4


@dataclass(frozen=True)
class Curve:
    """p = ceiling / (1 + exp(-steepness (x - midpoint))). Open-set words leave no guess rate."""

    midpoint: float
    steepness: float
    ceiling: float

    def __call__(self, x: Any) -> Any:
        return self.ceiling * expit(self.steepness * (np.asarray(x) - self.midpoint))

    def likelihood(self, x: Array, correct: Array, total: Array) -> float:
        """The log-likelihood of counts of words, less a constant."""
        p = np.clip(self(x), 1e-12, 1 - 1e-12)
        return float(correct @ np.log(p) + (total - correct) @ np.log1p(-p))

    @property
    def threshold(self) -> float:
        """Where half the words are right."""
        return self.midpoint - log(2 * self.ceiling - 1) / self.steepness

    @property
    def slope(self) -> float:
        """The rise in the proportion correct for each unit of x, at the threshold."""
        return self.steepness * (1 - 0.5 / self.ceiling) / 2

    @property
    def is_flat(self) -> bool:
        return self.steepness < 1.01 * _FLATTEST


@dataclass(frozen=True)
class Threshold:
    """`srt_db` is NaN unless `status` is "measured".

    `slack_db` is how far off it may be for reasons that more listeners would not mend: the
    scores jump from low to high between two SNRs, or do not show where the ceiling lies.
    """

    status: str
    curve: Curve | None = None
    srt_db: float = nan
    slack_db: float = 0


def fit_curve(
    x: Array, correct: Array, total: Array, ceilings: tuple[float, float] = (LOWEST_CEILING, 1)
) -> Curve:
    """Maximum binomial likelihood, for counts of words at each x, in dB or on a like scale."""
    hits, misses = correct / total.sum(), (total - correct) / total.sum()

    def cost(parameters: Array) -> tuple[float, Array]:
        midpoint, steepness, ceiling = parameters[0], np.exp(parameters[1]), parameters[2]
        logits = steepness * (x - midpoint)
        rise, fall = expit(logits), expit(-logits)
        wrong = 1 - ceiling + ceiling * fall + 1e-12
        likelihood = hits @ (log(ceiling) - np.logaddexp(0, -logits)) + misses @ np.log(wrong)
        by_logit = fall * (hits - misses * ceiling * rise / wrong)
        by_ceiling = hits.sum() / ceiling - misses @ (rise / wrong)
        return -likelihood, -np.array([-steepness * by_logit.sum(), by_logit @ logits, by_ceiling])

    seen = total > 0
    start = (
        x[seen][np.abs(correct[seen] / total[seen] - 0.5).argmin()],
        log(0.4),
        np.clip(0.95, *ceilings),
    )
    bounds = (
        (x.min() - _REACH_DB, x.max() + _REACH_DB),
        (log(_FLATTEST), log(_STEEPEST)),
        ceilings,
    )
    options = {"ftol": 1e-13, "gtol": 1e-8}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return Curve(float(best[0]), float(np.exp(best[1])), float(best[2]))


def plainest_curve(x: Array, correct: Array, total: Array) -> Curve:
    """The fit whose ceiling is 100 %, unless the scores show a lower one.

    Two SNRs fit every ceiling equally well, and each ceiling gives another threshold.
    """
    full, free = fit_curve(x, correct, total, (1, 1)), fit_curve(x, correct, total)
    gain = free.likelihood(x, correct, total) - full.likelihood(x, correct, total)
    return free if gain > _EVIDENCE else full


def ceiling_slack_db(curve: Curve, x: Array, correct: Array, total: Array) -> float:
    """How far the threshold moves under the other ceilings that the scores allow."""
    least = curve.likelihood(x, correct, total) - _EVIDENCE
    others = (fit_curve(x, correct, total, (c, c)) for c in np.linspace(LOWEST_CEILING, 1, 9))
    allowed = (one for one in others if one.likelihood(x, correct, total) >= least)
    return max((abs(one.threshold - curve.threshold) for one in allowed), default=0)


def find_threshold(snrs_db: Array, correct: Array, total: Array) -> Threshold:
    """The threshold, if scores below and above 50 % bracket it. `snrs_db` must ascend."""
    seen = total > 0
    if not seen.any():
        return Threshold("no answers")
    snrs_db, correct, total = snrs_db[seen], correct[seen], total[seen]
    scores = correct / total
    curve = plainest_curve(snrs_db, correct, total) if len(scores) > 1 else None
    if scores.min() > 0.5:
        return Threshold(f"below {snrs_db[0]:g} dB", curve)
    if scores.max() < 0.5:
        return Threshold(f"above {snrs_db[-1]:g} dB", curve)
    if curve is None or curve.is_flat or not snrs_db[0] <= curve.threshold <= snrs_db[-1]:
        return Threshold("not bracketed", curve)
    srt_db, slack_db = curve.threshold, 0.0
    if not np.any((scores > 0.1) & (scores < 0.9 * curve.ceiling)):
        after = max(int(np.searchsorted(snrs_db, srt_db)), 1)
        low_db, high_db = snrs_db[after - 1 : after + 1]
        if high_db - low_db > _WIDEST_JUMP_DB:
            return Threshold(f"between {low_db:g} and {high_db:g} dB", curve)
        slack_db = float(max(srt_db - low_db, high_db - srt_db))
    return Threshold("measured", curve, srt_db, slack_db)


def jackknife_reach(left_out: Array) -> float:
    """Half a 95 % interval, from an estimate made again without each unit in turn."""
    count = len(left_out)
    if count < 2:
        return nan
    return float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(left_out)))
