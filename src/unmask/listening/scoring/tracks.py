"""Thresholds in one noise from adaptive tracks: each listener's own, and their mean."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf, isnan, nan

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from unmask.core.types import Row
from unmask.listening.adaptive import SLOPE_PER_DB
from unmask.listening.plan import Plan
from unmask.listening.scoring.psychometric import Threshold, jackknife_reach
from unmask.listening.scoring.thresholds import (
    IN_QUIET,
    Estimate,
    has_no_threshold,
    mean_stois,
    predicted_benefit_db,
    rounded,
    threshold_row,
)
from unmask.listening.scoring.trials import grouped, scored
from unmask.listening.stimulus_set import StimulusSet
from unmask.metrics.summary import mean_interval

SETTLED_SENTENCES = 10
_BEYOND_DB = 2


def fit_track(rows: Sequence[Row]) -> float:
    """The likeliest threshold of a logistic function with the rule's slope; infinite if none is.

    A track stays near one point of the function, so it says too little to fit the slope as well.
    """
    columns = [[row["snr_db"], row["words_correct"], row["words"]] for row in rows]
    snrs_db, correct, total = np.reshape(columns, (-1, 3)).T
    if not 0 < correct.sum() < total.sum():
        return -inf if correct.any() else inf

    def surplus(srt_db: float) -> float:
        return correct.sum() - total @ expit(4 * SLOPE_PER_DB * (snrs_db - srt_db))

    return brentq(surplus, snrs_db.min() - 100, snrs_db.max() + 100)


def track_threshold(plan: Plan, rows: Sequence[Row]) -> Threshold:
    """From one listener's answers in one noise and treatment."""
    planned = max(len(plan.sentences) // len(plan.listed_conditions), 1)
    if not (own := scored(rows)):
        return Threshold("no answers")
    if has_no_threshold(plan, own[0]["treatment"]):
        return IN_QUIET
    if len(own) < SETTLED_SENTENCES and len(rows) < planned:
        return Threshold("unfinished")
    srt_db, heard_db = fit_track(own), [row["snr_db"] for row in own]
    if srt_db < max(min(heard_db) - _BEYOND_DB, plan.snrs_db[0]):
        return Threshold(f"below {min(heard_db):g} dB")
    if srt_db > min(max(heard_db) + _BEYOND_DB, plan.snrs_db[-1]):
        return Threshold(f"above {max(heard_db):g} dB")
    return Threshold("measured", srt_db=srt_db)


class TrackAnalysis:
    """Confidence intervals are over listeners or, where there is one, over sentences."""

    def __init__(self, stimuli: StimulusSet, noise: str, trials: Sequence[Row], unit: str) -> None:
        self._plan, self.noise, self._unit = stimuli.plan, noise, unit
        self._stoi = mean_stois(stimuli, noise)
        own = grouped((row for row in trials if row["noise"] == noise), "treatment")
        self._tracks = {name: grouped(own[name], "listener") for name in self._plan.treatments}
        self._found = {
            name: {code: track_threshold(self._plan, rows) for code, rows in tracks.items()}
            for name, tracks in self._tracks.items()
        }
        self.thresholds = {name: _mean(found.values()) for name, found in self._found.items()}

    def condition_rows(self) -> list[Row]:
        """Counts alone: the listeners differ from SNR to SNR, so percentages would mislead."""
        rows = []
        for name, tracks in self._tracks.items():
            heard = grouped(scored(row for own in tracks.values() for row in own), "snr_db")
            rows += [
                {"noise": self.noise, "snr_db": snr_db, "treatment": name}
                | {"trials": len(heard[snr_db])}
                | {k: sum(row[k] for row in heard[snr_db]) for k in ("words", "words_correct")}
                | rounded(4, stoi=stoi)
                for snr_db, stoi in zip(self._plan.snrs_db, self._stoi[name], strict=True)
            ]
        return rows

    def threshold_rows(self) -> list[Row]:
        rows = []
        for name, found in self.thresholds.items():
            benefit, predicted_db = Estimate(), nan
            if (baseline := self._plan.baseline(name)) and self._is_measured(baseline):
                stois, srt_db = (
                    (self._stoi[name], self._stoi[baseline]),
                    self.thresholds[baseline].srt_db,
                )
                predicted_db = predicted_benefit_db(self._plan, *stois, srt_db)
                if self._is_measured(name):
                    benefit = self._benefit(name, baseline)
            reach_db = self._reach_db(name) if self._is_measured(name) else nan
            rows.append(
                {"noise": self.noise, "treatment": name}
                | threshold_row(self._plan, found, reach_db, benefit, predicted_db)
                | {"trials": sum(len(scored(own)) for own in self._tracks[name].values())}
            )
        return rows

    def listener_rows(self) -> list[Row]:
        return [
            {"listener": code, "noise": self.noise, "treatment": name, "status": one.status}
            | rounded(2, srt_db=one.srt_db)
            for name, found in self._found.items()
            for code, one in found.items()
        ]

    def notes(self) -> list[str]:
        return [
            f"{code} has no threshold for {name} in {self.noise} ({one.status}), and is not in "
            "that mean"
            for name, found in self._found.items()
            for code, one in found.items()
            if isnan(one.srt_db) and self._is_measured(name)
        ]

    def _is_measured(self, name: str) -> bool:
        return not isnan(self.thresholds[name].srt_db)

    def _reach_db(self, name: str) -> float:
        if self._unit == "listener":
            return _estimate([one.srt_db for one in self._found[name].values()]).reach
        own = scored(row for rows in self._tracks[name].values() for row in rows)
        each = np.array([fit_track(own[:n] + own[n + 1 :]) for n in range(len(own))])
        return jackknife_reach(each) if np.isfinite(each).all() else nan

    def _benefit(self, name: str, baseline: str) -> Estimate:
        before, after = self._found[baseline], self._found[name]
        paired = _estimate([before[c].srt_db - after[c].srt_db for c in before if c in after])
        if self._unit == "listener":
            return paired
        return Estimate(paired.value, np.hypot(self._reach_db(name), self._reach_db(baseline)))


def _mean(tracks: Iterable[Threshold]) -> Threshold:
    """Without most of the finished tracks, a mean would be that of the wrong listeners."""
    found = list(tracks)
    finished = [one for one in found if one.status not in ("unfinished", "no answers")]
    values = [one.srt_db for one in finished if not isnan(one.srt_db)]
    if 2 * len(values) > len(finished):
        return Threshold("measured", srt_db=float(np.mean(values)))
    statuses = Counter(one.status for one in finished or found if isnan(one.srt_db))
    return Threshold(max(statuses, key=statuses.__getitem__, default="no answers"))


def _estimate(values: Sequence[float]) -> Estimate:
    if np.isnan(values).all():
        return Estimate()
    mean, _, high = mean_interval(values)
    return Estimate(mean, high - mean)
