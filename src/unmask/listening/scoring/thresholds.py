"""The row that reports a threshold, whichever method found it, and what STOI predicts for it."""

from collections import defaultdict
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

import numpy as np

from unmask.core.types import Array, Row
from unmask.listening.plan import Condition, Plan
from unmask.listening.scoring.psychometric import Threshold
from unmask.listening.stimulus_set import StimulusSet

IN_QUIET = Threshold("in quiet")


class Estimate(NamedTuple):
    """A value in dB, and half its 95 % confidence interval."""

    value: float = nan
    reach: float = nan


def has_no_threshold(plan: Plan, treatment: str) -> bool:
    """Speech in quiet at a fixed level is the same sound at every SNR."""
    return plan.is_quiet(treatment) and plan.fixed_level == "speech"


def mean_stois(stimuli: StimulusSet, noise: str) -> dict[str, Array]:
    """Each treatment's mean STOI at each SNR."""
    stois, plan = defaultdict(list), stimuli.plan
    for stimulus in stimuli.stimuli:
        stois[stimulus.condition].append(stimulus.stoi)
    return {
        name: np.array([fmean(stois[Condition(noise, snr_db, name)]) for snr_db in plan.snrs_db])
        for name in plan.treatments
    }


def predicted_benefit_db(plan: Plan, stoi: Array, baseline_stoi: Array, srt_db: float) -> float:
    """How far below the baseline's SRT a treatment has the same STOI; NaN outside the SNRs."""
    needed = np.interp(srt_db, plan.snrs_db, baseline_stoi)
    rising = np.maximum.accumulate(stoi)
    return srt_db - float(np.interp(needed, rising, plan.snrs_db, left=nan, right=nan))


def threshold_row(
    plan: Plan, found: Threshold, reach_db: float, benefit: Estimate, predicted_db: float
) -> Row:
    """An interval far wider than the tested SNRs says nothing, and is left empty."""
    span_db = plan.snrs_db[-1] - plan.snrs_db[0]
    low, high = ends(found.srt_db, reach_db if reach_db <= span_db else nan)
    gain_low, gain_high = ends(benefit.value, benefit.reach if benefit.reach <= span_db else nan)
    curve = None if isnan(found.srt_db) else found.curve
    return {
        "status": found.status,
        **rounded(2, srt_db=found.srt_db, srt_low_db=low, srt_high_db=high),
        **rounded(1, slope_percent_per_db=100 * curve.slope if curve else nan),
        **rounded(1, ceiling_percent=100 * curve.ceiling if curve else nan),
        **rounded(2, benefit_db=benefit.value, benefit_low_db=gain_low, benefit_high_db=gain_high),
        **rounded(2, predicted_benefit_db=predicted_db),
    }


def ends(value: float, reach: float) -> tuple[float, float]:
    return value - reach, value + reach


def rounded(digits: int, **values: float) -> Row:
    return {k: round(float(value), digits) for k, value in values.items()}
