"""The one rule by which both studies judge a claim.

A claim is a list of comparisons, each of a mean with a bound that was fixed beforehand. It is
reproduced if the data bear out every comparison, contradicted if they refute any, and otherwise
inconclusive.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
from scipy.special import stdtr

from unmask.core.types import Array
from unmask.metrics.summary import Interval, mean_interval
from unmask.reports.study import Claim, Verdict, interval_text

TAIL = 0.025  # On each side of a 95 % interval.
MOST_LINES = 8
RULE = (
    "A claim is reproduced if each of its comparisons has a 95 % interval wholly on the claimed "
    "side of its bound. It is contradicted if one lies wholly on the other side, even after "
    "Bonferroni's correction for their number. Otherwise it is inconclusive. Where the best of "
    "several candidates is picked, the same correction applies to its support."
)


class UntestableError(Exception):
    """The study lacks what a claim is about; the message says what."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The assertion that the mean of independent `values` lies above `bound`, or below it.

    NaN values are missing. `picked_from` counts the candidates of which this was the best.
    """

    label: str
    values: Array
    bound: float = 0
    below: bool = False
    form: str = "+.3f"
    picked_from: int = 1

    @property
    def interval(self) -> Interval:
        return interval_of(self.values)

    @property
    def text(self) -> str:
        return interval_text(self.interval, self.form)

    @property
    def doubt(self) -> float:
        """The one-sided p value of Student's test: near 0 if it holds, near 1 if it fails."""
        margins = (self.values[~np.isnan(self.values)] - self.bound) * (-1 if self.below else 1)
        if len(margins) < 2 or not margins.any():
            return 0.5
        error = margins.std(ddof=1) / np.sqrt(len(margins))
        return float(stdtr(len(margins) - 1, -margins.mean() / max(error, 1e-100)))

    def verdict(self, among: int = 1) -> Verdict:
        """`among` comparisons each have a chance to refute their claim."""
        if self.doubt < TAIL / self.picked_from:
            return Verdict.REPRODUCED
        return Verdict.CONTRADICTED if 1 - self.doubt < TAIL / among else Verdict.INCONCLUSIVE


def interval_of(values: Array) -> Interval:
    """As `mean_interval`, but NaN where no value is defined."""
    return Interval(nan, nan, nan) if np.isnan(values).all() else mean_interval(values)


def judge(
    statement: str, comparisons: Iterable[Comparison], rule: str = "", remarks: Sequence[str] = ()
) -> Claim:
    """The claim with its verdict and evidence. It has none if `comparisons` finds it untestable."""
    try:
        listed = list(comparisons)
    except UntestableError as lack:
        return Claim(statement, None, [f"It needs {lack}."])
    verdicts = {one.verdict(len(listed)) for one in listed}
    verdict = Verdict.REPRODUCED if verdicts == {Verdict.REPRODUCED} else Verdict.INCONCLUSIVE
    if Verdict.CONTRADICTED in verdicts:
        verdict = Verdict.CONTRADICTED
    return Claim(statement, verdict, [*_evidence(listed), *remarks], rule)


def _evidence(listed: Sequence[Comparison]) -> list[str]:
    """A line for each comparison; of many, only for those that do not hold and the narrowest."""

    def line(one: Comparison) -> str:
        mark = ""
        if (verdict := one.verdict(len(listed))) == Verdict.CONTRADICTED:
            mark = " (against)"
        elif verdict == Verdict.INCONCLUSIVE:
            mark = " (unclear)" if TAIL <= one.doubt <= 1 - TAIL else " (unclear after correction)"
        return f"{one.label}: {one.text}{mark}"

    held = [one for one in listed if one.verdict() == Verdict.REPRODUCED]
    if len(listed) <= MOST_LINES or len(held) < 2:
        return list(map(line, listed))
    narrowest = line(max(held, key=lambda one: one.doubt))
    summary = f"{len(held)} of {len(listed)} comparisons hold. The narrowest is {narrowest}"
    return [*(line(one) for one in listed if one not in held), summary]


def sentences(notes: Iterable[str]) -> list[str]:
    """Notes that were written to follow "note:", as sentences for a page."""
    return [f"{note[0].upper()}{note[1:].rstrip('.')}." for note in notes]


def tally(claims: Sequence[Claim]) -> str:
    """Such as "3 reproduced, 1 contradicted and 0 inconclusive"."""
    verdicts = [claim.verdict for claim in claims]
    counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict]
    untested = f"; {verdicts.count(None)} could not be tested" if None in verdicts else ""
    return f"{', '.join(counts[:-1])} and {counts[-1]}{untested}"
