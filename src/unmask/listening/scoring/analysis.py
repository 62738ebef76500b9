"""Scores, thresholds and benefits at fixed SNRs in one noise, and what STOI predicts."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from math import isnan, nan

import numpy as np

from unmask.core.types import Array, Row
from unmask.listening.scoring.psychometric import (
    LOWEST_CEILING,
    Curve,
    Threshold,
    ceiling_slack_db,
    find_threshold,
    fit_curve,
    jackknife_reach,
    plainest_curve,
)
from unmask.listening.scoring.thresholds import (
    IN_QUIET,
    Estimate,
    ends,
    has_no_threshold,
    mean_stois,
    predicted_benefit_db,
    rounded,
    threshold_row,
)
from unmask.listening.stimulus_set import StimulusSet

# Spreads STOI over about the range that the fit expects of decibels.
_STOI_SCALE = 40


class NoiseAnalysis:
    """Confidence intervals leave out each `unit` in turn: a listener, or else a sentence.

    Counts are shaped (2, units, SNRs): the words correct, and the words spoken.
    """

    def __init__(self, stimuli: StimulusSet, noise: str, trials: Sequence[Row], unit: str) -> None:
        plan = self._plan = stimuli.plan
        self.noise, self.treatments = noise, plan.treatments
        self.snrs_db = np.array(plan.snrs_db)
        own = [row for row in trials if row["noise"] == noise and not row["interrupted"]]
        self.units = {name: n for n, name in enumerate(dict.fromkeys(row[unit] for row in own))}
        shape = len(self.units), len(self.snrs_db)
        self._counts = {name: np.zeros((2, *shape)) for name in self.treatments}
        self._trials = {name: np.zeros(len(self.snrs_db), int) for name in self.treatments}
        for row in own:
            name, column = row["treatment"], plan.snrs_db.index(row["snr_db"])
            self._counts[name][:, self.units[row[unit]], column] += (
                row["words_correct"],
                row["words"],
            )
            self._trials[name][column] += 1
        self._stoi = mean_stois(stimuli, noise)

    @cached_property
    def thresholds(self) -> dict[str, Threshold]:
        return {name: self._threshold(name, self._pooled(name)) for name in self.treatments}

    def condition_rows(self) -> list[Row]:
        """Percentages of words correct, and benefits in points over the unprocessed mixture."""
        mapped = cache(self._map_of_stoi)
        return [
            self._score(name, column) | self._benefit(name, column, mapped)
            for name in self.treatments
            for column in range(len(self.snrs_db))
        ]

    def threshold_rows(self) -> list[Row]:
        """Thresholds, and by how many dB each treatment lowers the unprocessed one."""
        each = {name: self._thresholds_left_out(name) for name in self.treatments}
        slack = {name: self._slack_db(name) for name in self.treatments}
        rows = []
        for name, found in self.thresholds.items():
            heard = self._heard(name)
            reach = np.hypot(jackknife_reach(each[name][heard]), slack[name])
            benefit, predicted_db = Estimate(), nan
            baseline = self._plan.baseline(name)
            if baseline and not isnan(srt_db := self.thresholds[baseline].srt_db):
                paired = (each[baseline] - each[name])[heard | self._heard(baseline)]
                # The ceiling is the listeners', so it moves both thresholds alike.
                jumps_db = found.slack_db + self.thresholds[baseline].slack_db
                least_db = max(jumps_db, abs(slack[name] - slack[baseline]))
                gain_reach = np.hypot(jackknife_reach(paired), least_db)
                benefit = Estimate(srt_db - found.srt_db, gain_reach)
                stois = self._stoi[name], self._stoi[baseline]
                predicted_db = predicted_benefit_db(self._plan, *stois, srt_db)
            rows.append(
                {"noise": self.noise, "treatment": name}
                | threshold_row(self._plan, found, reach, benefit, predicted_db)
                | {"trials": int(self._trials[name].sum())}
            )
        return rows

    def listener_rows(self) -> list[Row]:
        """Each listener's own thresholds. The unit must be the listener."""
        return [
            {"listener": unit, "noise": self.noise, "treatment": name, "status": found.status}
            | rounded(2, srt_db=found.srt_db)
            for unit, number in self.units.items()
            for name in self.treatments
            for found in [self._threshold(name, self._counts[name][:, number])]
        ]

    def notes(self) -> list[str]:
        return [
            f"{name} in {self.noise}: two SNRs cannot show whether scores level off below 100 %. "
            "The threshold takes it that they do not, and its interval allows for that"
            for name, found in self.thresholds.items()
            if np.count_nonzero(self._trials[name]) == 2 and not isnan(found.srt_db)
        ]

    def _threshold(self, name: str, counts: Array) -> Threshold:
        if has_no_threshold(self._plan, name):
            return IN_QUIET
        return find_threshold(self.snrs_db, *counts)

    def _slack_db(self, name: str) -> float:
        found = self.thresholds[name]
        if found.curve is None or isnan(found.srt_db):
            return 0
        return max(found.slack_db, ceiling_slack_db(found.curve, self.snrs_db, *self._pooled(name)))

    def _score(self, name: str, column: int) -> Row:
        correct, total = self._pooled(name)[:, column]
        percent, each, heard = self._percents(name, column)
        low, high = np.clip(ends(percent, jackknife_reach(each[heard])), 0, 100)
        return {
            "noise": self.noise,
            "snr_db": float(self.snrs_db[column]),
            "treatment": name,
            "trials": int(self._trials[name][column]),
            "words": int(total),
            "words_correct": int(correct),
            **rounded(2, percent=percent, percent_low=low, percent_high=high),
            **rounded(4, stoi=self._stoi[name][column]),
        }

    def _benefit(self, name: str, column: int, mapped: Callable[[str], Curve | None]) -> Row:
        gain = reach = stoi_gain = expected = nan
        if baseline := self._plan.baseline(name):
            after, each_after, heard_after = self._percents(name, column)
            before, each_before, heard_before = self._percents(baseline, column)
            gain = after - before
            reach = jackknife_reach((each_after - each_before)[heard_after | heard_before])
            stois = np.array([self._stoi[name][column], self._stoi[baseline][column]])
            stoi_gain = stois @ (1, -1)
            if curve := mapped(baseline):
                expected = 100 * curve(_STOI_SCALE * stois) @ (1, -1)
        low, high = np.clip(ends(gain, reach), -100, 100)
        return rounded(4, stoi_gain=stoi_gain) | rounded(
            2, benefit=gain, benefit_low=low, benefit_high=high, predicted_benefit=expected
        )

    def _percents(self, name: str, column: int) -> tuple[float, Array, Array]:
        """A condition's score, its score without each unit, and which units heard it."""
        heard = self._counts[name][1, :, column] > 0
        each = _percent(self._left_out(name))[:, column]
        return _percent(self._pooled(name))[column], each, heard

    def _pooled(self, name: str) -> Array:
        return self._counts[name].sum(axis=1)

    def _left_out(self, name: str) -> Array:
        return self._pooled(name)[:, None] - self._counts[name]

    def _heard(self, name: str) -> Array:
        return self._counts[name][1].any(axis=1)

    def _thresholds_left_out(self, name: str) -> Array:
        found = self.thresholds[name]
        each = np.full(len(self.units), found.srt_db)
        if found.curve and not isnan(found.srt_db):
            left_out = self._left_out(name)
            ceilings = 1 if found.curve.ceiling == 1 else LOWEST_CEILING, 1
            for unit in np.flatnonzero(self._heard(name)):
                correct, total = left_out[:, unit]
                each[unit] = nan
                if np.count_nonzero(total) > 1:
                    each[unit] = fit_curve(self.snrs_db, correct, total, ceilings).threshold
        return each

    def _map_of_stoi(self, baseline: str) -> Curve | None:
        """STOI mapped to words correct (Taal et al., 2011), by unprocessed answers alone."""
        if np.count_nonzero(self._trials[baseline]) < 2:
            return None
        curve = plainest_curve(_STOI_SCALE * self._stoi[baseline], *self._pooled(baseline))
        return None if curve.is_flat else curve


def _percent(counts: Array) -> Array:
    correct, total = counts
    return np.divide(100 * correct, total, out=np.full(total.shape, nan), where=total > 0)
