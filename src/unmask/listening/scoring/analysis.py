"""Scores, thresholds and benefits in one noise, measured and as STOI predicts them."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan, nan
from statistics import fmean

import numpy as np

from unmask.core.types import Array, Row
from unmask.listening.plan import UNPROCESSED, Condition
from unmask.listening.scoring.psychometric import (
    Threshold,
    find_threshold,
    fit_curve,
    jackknife_reach,
)
from unmask.listening.stimulus_set import StimulusSet

# Spreads STOI over about the range that the fit expects of decibels.
_STOI_SCALE = 40


class NoiseAnalysis:
    """Confidence intervals leave out each `unit` in turn: a listener, or else a sentence.

    Counts are shaped (2, units, SNRs): the words correct, and the words spoken.
    """

    def __init__(self, stimuli: StimulusSet, noise: str, trials: Sequence[Row], unit: str) -> None:
        plan = stimuli.plan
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
        stois = defaultdict(list)
        for stimulus in stimuli.stimuli:
            stois[stimulus.condition].append(stimulus.stoi)
        self._stoi = {
            name: np.array(
                [fmean(stois[Condition(noise, snr_db, name)]) for snr_db in plan.snrs_db]
            )
            for name in self.treatments
        }
        self.thresholds = {
            name: find_threshold(self.snrs_db, *self._pooled(name)) for name in self.treatments
        }

    def condition_rows(self) -> list[Row]:
        """Percentages of words correct, and benefits in points over the unprocessed mixture."""
        predicted = self._predicted_percent()
        return [
            self._score(name, column) | self._benefit(name, column, predicted)
            for name in self.treatments
            for column in range(len(self.snrs_db))
        ]

    def threshold_rows(self) -> list[Row]:
        """Thresholds, and by how many dB each treatment lowers the unprocessed one."""
        each = {name: self._thresholds_left_out(name) for name in self.treatments}
        baseline = self.thresholds.get(UNPROCESSED, Threshold("no answers"))
        rows = []
        for name, found in self.thresholds.items():
            heard = self._heard(name)
            reach = np.maximum(jackknife_reach(each[name][heard]), found.slack_db)
            low, high = _ends(found.srt_db, reach)
            gain = gain_reach = predicted = nan
            if name != UNPROCESSED and not isnan(baseline.srt_db):
                gain = baseline.srt_db - found.srt_db
                paired = (each[UNPROCESSED] - each[name])[heard | self._heard(UNPROCESSED)]
                gain_reach = np.maximum(jackknife_reach(paired), found.slack_db + baseline.slack_db)
                predicted = baseline.srt_db - self._snr_of_equal_stoi(name, baseline.srt_db)
            gain_low, gain_high = _ends(gain, gain_reach)
            curve = None if isnan(found.srt_db) else found.curve
            rows.append(
                {
                    "noise": self.noise,
                    "treatment": name,
                    "status": found.status,
                    **_rounded(2, srt_db=found.srt_db, srt_low_db=low, srt_high_db=high),
                    **_rounded(1, slope_percent_per_db=100 * curve.slope if curve else nan),
                    **_rounded(1, ceiling_percent=100 * curve.ceiling if curve else nan),
                    **_rounded(2, benefit_db=gain, benefit_low_db=gain_low),
                    **_rounded(2, benefit_high_db=gain_high, predicted_benefit_db=predicted),
                    "trials": int(self._trials[name].sum()),
                }
            )
        return rows

    def listener_rows(self) -> list[Row]:
        """Each listener's own thresholds. The unit must be the listener."""
        return [
            {"listener": unit, "noise": self.noise, "treatment": name, "status": found.status}
            | _rounded(2, srt_db=found.srt_db)
            for unit, number in self.units.items()
            for name in self.treatments
            for found in [find_threshold(self.snrs_db, *self._counts[name][:, number])]
        ]

    def _score(self, name: str, column: int) -> Row:
        correct, total = self._pooled(name)[:, column]
        percent, each, heard = self._percents(name, column)
        low, high = np.clip(_ends(percent, jackknife_reach(each[heard])), 0, 100)
        return {
            "noise": self.noise,
            "snr_db": float(self.snrs_db[column]),
            "treatment": name,
            "trials": int(self._trials[name][column]),
            "words": int(total),
            "words_correct": int(correct),
            **_rounded(2, percent=percent, percent_low=low, percent_high=high),
            **_rounded(4, stoi=self._stoi[name][column]),
        }

    def _benefit(self, name: str, column: int, predicted: dict[str, Array]) -> Row:
        gain = reach = stoi_gain = expected = nan
        if name != UNPROCESSED and UNPROCESSED in self.treatments:
            after, each_after, heard_after = self._percents(name, column)
            before, each_before, heard_before = self._percents(UNPROCESSED, column)
            gain = after - before
            reach = jackknife_reach((each_after - each_before)[heard_after | heard_before])
            stoi_gain = (self._stoi[name] - self._stoi[UNPROCESSED])[column]
            expected = (predicted[name] - predicted[UNPROCESSED])[column]
        low, high = np.clip(_ends(gain, reach), -100, 100)
        return _rounded(4, stoi_gain=stoi_gain) | _rounded(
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
        each = np.full(len(self.units), self.thresholds[name].srt_db)
        if not isnan(self.thresholds[name].srt_db):
            left_out = self._left_out(name)
            for unit in np.flatnonzero(self._heard(name)):
                correct, total = left_out[:, unit]
                can_fit = np.count_nonzero(total) > 1
                each[unit] = fit_curve(self.snrs_db, correct, total).threshold if can_fit else nan
        return each

    def _predicted_percent(self) -> dict[str, Array]:
        """STOI mapped to words correct (Taal et al., 2011), by unprocessed answers alone."""
        unknown = dict.fromkeys(self.treatments, np.full(len(self.snrs_db), nan))
        if UNPROCESSED not in self.treatments or np.count_nonzero(self._trials[UNPROCESSED]) < 2:
            return unknown
        curve = fit_curve(_STOI_SCALE * self._stoi[UNPROCESSED], *self._pooled(UNPROCESSED))
        if curve.is_flat:
            return unknown
        return {name: 100 * curve(_STOI_SCALE * stoi) for name, stoi in self._stoi.items()}

    def _snr_of_equal_stoi(self, name: str, srt_db: float) -> float:
        """Where a treatment has the STOI of the mixture at `srt_db`; NaN outside the SNRs."""
        needed = np.interp(srt_db, self.snrs_db, self._stoi[UNPROCESSED])
        rising = np.maximum.accumulate(self._stoi[name])
        return float(np.interp(needed, rising, self.snrs_db, left=nan, right=nan))


def _percent(counts: Array) -> Array:
    correct, total = counts
    return np.divide(100 * correct, total, out=np.full(total.shape, nan), where=total > 0)


def _ends(value: float, reach: float) -> tuple[float, float]:
    return value - reach, value + reach


def _rounded(digits: int, **values: float) -> Row:
    return {k: round(float(value), digits) for k, value in values.items()}
