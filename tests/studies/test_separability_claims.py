"""The separability study's scores and verdicts, on made-up results whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from unmask.estimators.dbn import whole_inputs
from unmask.features.context import OVER_TIME
from unmask.metrics.summary import mean_interval
from unmask.studies.conditions import Result
from unmask.studies.snr_separability import controls
from unmask.studies.snr_separability.claims import answer, claims, questions
from unmask.studies.snr_separability.classifiers import key
from unmask.studies.snr_separability.design import (
    CLASSIFIERS,
    FEATURES,
    TASKS,
    TEST_FRAMES,
    Data,
    Settings,
    sentence_shares,
)
from unmask.studies.snr_separability.distribution import Distribution
from unmask.studies.snr_separability.findings import Findings
from unmask.training.snr_data import Material

SENTENCES = 10
MEDIANS_DB = np.linspace(-25, -10, 25)


def made_up(
    base=80, shuffled=50, training=0, layout=0, features=0, parts=None, medians_db=None, spread=0.1
):
    """Each kind of change gains so many points. Sentences err in pairs, so the means are exact."""
    rng = np.random.default_rng(0)
    parts = parts or {"shape": 0, "bands": layout, "frames": features}
    medians_db = MEDIANS_DB if medians_db is None else medians_db

    def errors(*shape):
        half = rng.normal(0, spread, (*shape, SENTENCES // 2))
        return np.concatenate([half, -half], axis=-1)

    def scored(percent):
        return np.broadcast_to(percent + errors(), (25, SENTENCES)) / 100

    def percent(kind, classifier):
        own = {"dbn": base, "shuffled": shuffled, "dbn-all-bands": base + layout}
        return own.get(classifier, base + training) + features * (kind != "linear")

    within_db = np.linspace(-20, 20, TEST_FRAMES)
    test_db = (medians_db[:, None, None] + errors(25)[..., None] + within_db).reshape(25, -1)
    classified = {
        kind: Result(
            [],
            {key(task, one): scored(percent(kind, one)) for task in TASKS for one in CLASSIFIERS}
            | {"test_db": test_db},
        )
        for kind in FEATURES
    }
    varied = {
        controls.name_of(one): scored(base - parts["shape"] + sum(map(parts.get, one)))
        for one in controls.COMBINATIONS
    }
    test = Material((), None, (0,))
    return Findings(
        Settings(),
        Data(test, test, test, {TASKS[0]: medians_db[:, None]}, 0),
        Distribution(medians_db[:, None] + within_db, None, None),
        classified,
        Result([], varied | {"context": scored(base)}),
        Result([{"frames": 1}], {"accuracy": scored(base + training)}),
        Result([], {"accuracy": scored(base)}),
        {},
    )


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (
            {"training": 5, "layout": 8, "features": 3, "parts": dict.fromkeys(controls.PARTS, 3)},
            "reproduced",
        ),
        (
            {
                "base": 45,
                "training": -3,
                "layout": -3,
                "medians_db": np.repeat([-8, -12], [15, 10]) - 1.5,
            },
            "contradicted",
        ),
        ({"base": 70, "spread": 200}, "inconclusive"),
    ],
)
def test_every_claim_gets_the_verdict_that_its_data_deserve(truth, verdict):
    findings = made_up(**truth)
    listed = [*claims(findings), *questions(findings)]
    assert [(one.statement, one.evidence) for one in listed if one.verdict != verdict] == []


@pytest.mark.parametrize(
    ("truth", "opening"),
    [
        ({"features": 6}, "The classification is limited by the features. Nothing useful"),
        ({"layout": 6}, "The classification is limited by the network's layout. Nothing useful"),
        (
            {"layout": 6, "features": 6},
            "The classification is limited by the network's layout and the features.",
        ),
        ({"training": 6}, "The classification is limited by the network's training."),
        ({}, "Nothing useful was gained"),
        ({"features": 6, "spread": 100}, "These data cannot say"),
    ],
)
def test_the_answer_follows_from_the_numbers(truth, opening):
    assert answer(made_up(**truth)).startswith(opening)


def test_each_part_is_credited_with_what_it_adds():
    worth = {"shape": 0.5, "bands": 6, "frames": 3}
    findings = made_up(parts=worth)
    for part, points in worth.items():
        np.testing.assert_allclose(findings.contributions(part).mean(axis=1), [points] * 4)


@pytest.mark.parametrize("parts", controls.COMBINATIONS, ids=controls.name_of)
def test_a_control_sees_its_parts_and_no_others(parts):
    ams = np.random.default_rng(0).uniform(1, 2, (25, 15, 40)).astype(np.float32)

    def unit(features):
        both = (whole_inputs(kind, features) for kind in ("linear", "context"))
        return controls.inputs(*both, parts, slice(7, 8))[0, :, 20]

    for part, place in {"shape": (7, 5, 20), "bands": (8, 0, 20), "frames": (7, 0, 22)}.items():
        changed = ams.copy()
        changed[place] *= 3
        assert np.array_equal(unit(changed), unit(ams)) == (part not in parts)
    size = (15 if "shape" in parts else 1) * (25 if "bands" in parts else 1)
    assert len(unit(ams)) == size + len(OVER_TIME) * ("frames" in parts)


@given(st.integers(0, 1000))
def test_the_sentences_mean_is_the_pooled_balanced_accuracy(seed):
    truth, predicted = np.random.default_rng(seed).choice(3, (2, 30, 1, 4), p=[0.7, 0.2, 0.1])
    expected = balanced_accuracy_score(truth.ravel(), predicted.ravel())
    assert sentence_shares(truth, predicted).mean() == pytest.approx(expected)


def test_guessing_the_commonest_class_scores_a_half():
    truth = np.random.default_rng(0).random((20, 3, 16)) < 0.8
    np.testing.assert_allclose(sentence_shares(truth, np.ones_like(truth)), 0.5)


def test_the_interval_covers_the_truth_where_sentences_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        shares, skills = rng.uniform((0, 0.5), (0.5, 0.9), (40, 1, 1, 2)).transpose(3, 0, 1, 2)
        truth = rng.random((40, 3, 16)) < shares
        interval = mean_interval(sentence_shares(truth, truth ^ (rng.random(truth.shape) > skills)))
        covered += interval.low < 0.7 < interval.high
    assert 0.91 < covered / 300 < 0.98
