from itertools import product
from math import isnan, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from unmask import UnmaskError, hit_fa, si_sdr
from unmask.metrics.classification import balanced_accuracy, fixed_mask_hit_fa
from unmask.metrics.summary import mean_interval

PHASE = 2 * np.pi * np.arange(8000) / 80


@given(st.floats(-60, 60), st.sampled_from([-3, 1e-6, 1, 32768]))
def test_si_sdr_is_the_ratio_to_an_orthogonal_error(ratio_db, gain):
    processed = gain * (np.sin(PHASE) + 10 ** (-ratio_db / 20) * np.cos(3 * PHASE) + 0.2)
    assert si_sdr(np.sin(PHASE), processed) == pytest.approx(ratio_db, abs=0.01)


def test_si_sdr_is_finite_for_a_copy_and_refuses_silence():
    x = np.sin(PHASE)
    assert si_sdr(x, x) == 150
    with pytest.raises(UnmaskError, match="processed is silent"):
        si_sdr(x, 0 * x)
    with pytest.raises(UnmaskError, match="clean is silent"):
        si_sdr(0 * x, x)


def test_hit_fa_pools_units_and_thresholds_soft_masks():
    ideal = [[1, 1, 1], [1, 0, 0]]
    assert hit_fa(ideal, [[0.9, 0.6, 0.5], [1, 0.7, 0.1]]) == (75, 50, 25)


@pytest.mark.parametrize(
    ("ideal", "estimated", "message"),
    [
        ([0, 0], [0, 1], "no speech units"),
        ([1, 1], [0, 1], "no noise units"),
        ([0, 1], [[0, 1]], "shaped"),
        ([0, 1], [0, nan], "finite"),
    ],
)
def test_hit_fa_says_why_it_is_undefined(ideal, estimated, message):
    with pytest.raises(UnmaskError, match=message):
        hit_fa(ideal, estimated)


def test_the_interval_is_students_and_skips_missing_values():
    values = [0.1, 0.5, 0.2, 0.9]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, nan, None]) == pytest.approx((0.425, *expected))
    assert isnan(mean_interval([3]).low)
    with pytest.raises(UnmaskError, match="no values"):
        mean_interval([nan])


def test_no_choice_of_whole_bands_beats_the_fixed_mask():
    rng = np.random.default_rng(0)
    ideals = [rng.random((5, frames)) < rng.random((5, 1)) for frames in (30, 40, 50)]
    scores = [
        [hit_fa(ideal, np.broadcast_to(np.c_[list(kept)], ideal.shape)).hit_fa for ideal in ideals]
        for kept in product((0, 1), repeat=5)
    ]
    *found, undefined = fixed_mask_hit_fa([*ideals, np.zeros((5, 9))])
    assert found == pytest.approx(max(scores, key=sum))
    assert np.isnan(undefined)


def test_balanced_accuracy_is_scikit_learns():
    from sklearn.metrics import balanced_accuracy_score

    truth, predicted = np.random.default_rng(0).choice(3, (2, 4, 50), p=[0.7, 0.2, 0.1])
    expected = balanced_accuracy_score(truth.ravel(), predicted.ravel())
    assert balanced_accuracy(truth, predicted) == pytest.approx(expected)
