"""The rule that both studies share, against SciPy's t test and on data built for each answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from unmask.studies.verdicts import Comparison, UntestableError, judge, tally


def sample(mean, reach, count=30):
    """Values whose 95 % interval is exactly mean ± reach."""
    unit = stats.zscore(np.arange(count), ddof=1) * np.sqrt(count) / stats.t.ppf(0.975, count - 1)
    return mean + reach * unit


def verdict(*samples, **options):
    return judge("claim", [Comparison("label", one, **options) for one in samples]).verdict


@pytest.mark.parametrize(
    ("mean", "reach", "above", "below"),
    [
        (0.021, 0.02, "reproduced", "contradicted"),
        (-0.021, 0.02, "contradicted", "reproduced"),
        (0.019, 0.02, "inconclusive", "inconclusive"),
        (-0.003, 0.0215, "inconclusive", "inconclusive"),
        (1, 0, "reproduced", "contradicted"),
        (0, 0, "inconclusive", "inconclusive"),
    ],
)
def test_the_interval_decides(mean, reach, above, below):
    assert verdict(sample(mean, reach)) == above
    assert verdict(sample(mean, reach), below=True) == below
    assert verdict(sample(mean + 4, reach), bound=4) == above


@given(st.integers(0, 1000), st.integers(2, 40))
def test_doubt_is_students_p_value(seed, count):
    values = np.random.default_rng(seed).normal(0.5, 1, count)
    expected = stats.ttest_1samp(values, 0.2, alternative="greater").pvalue
    assert Comparison("", np.append(values, np.nan), 0.2).doubt == pytest.approx(expected)


def test_every_comparison_must_hold_and_one_can_contradict():
    holds, unclear, fails = sample(1, 0.1), sample(0, 1), sample(-1, 0.1)
    assert verdict(holds, holds) == "reproduced"
    assert verdict(holds, unclear) == "inconclusive"
    assert verdict(holds, unclear, fails) == "contradicted"


def test_too_few_values_decide_nothing():
    for values in [], [np.nan], [5.0], [5.0, np.nan]:
        assert verdict(np.array(values)) == "inconclusive"
    assert verdict() == "inconclusive"


def test_chance_seldom_contradicts_a_claim_of_many_comparisons():
    noise = np.random.default_rng(0).normal(size=(100, 20, 10))
    # Uncorrected, 40 of these would be.
    assert [verdict(*claim) for claim in noise].count("contradicted") <= 7


def test_the_best_of_several_needs_more():
    assert verdict(sample(0.021, 0.02), picked_from=6) == "inconclusive"
    assert verdict(sample(0.03, 0.02), picked_from=6) == "reproduced"


def test_long_evidence_keeps_what_does_not_hold():
    listed = [Comparison(f"n{n}", sample(n, 0.5)) for n in range(-1, 11)]
    assert judge("claim", listed).evidence == [
        "n-1: -1.000 [-1.500, -0.500] (against)",
        f"n0: {listed[1].text} (unclear)",
        "10 of 12 comparisons hold. The narrowest is n1: +1.000 [+0.500, +1.500]",
    ]


def test_an_untestable_claim_has_no_verdict_and_is_counted_apart():
    def lacking():
        raise UntestableError("pink noise")
        yield

    claims = [judge("one", lacking()), judge("two", [Comparison("", sample(1, 0.1))])]
    assert claims[0].evidence == ["It needs pink noise."]
    assert tally(claims) == "1 reproduced, 0 contradicted and 0 inconclusive; 1 could not be tested"
