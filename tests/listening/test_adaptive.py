import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit
from scipy.stats import binom

import unmask
from benchmarks.tracks import five_word_set, track_errors_db
from unmask import UnmaskError
from unmask.listening.adaptive import track_snr_db
from unmask.listening.running.session import Sessions
from unmask.listening.scoring.tracks import fit_track
from unmask.listening.simulation import simulate_listeners
from unmask.listening.stimulus_set import StimulusSet


@pytest.fixture(scope="module")
def one_track(tmp_path_factory):
    return five_word_set(tmp_path_factory.mktemp("track"))


def test_steps_follow_brand_and_kollmeier():
    def after(*scores):
        return track_snr_db(scores, 0, -20, 20)

    assert [after(1), after(1, 0.8), after(1, 0.8, 0.2)] == pytest.approx([-5, -8, -5])
    assert after(1, 0, 0.5, 1) == pytest.approx(-5 / 1.41)
    assert after(*[1, 0] * 10, 1) - after(*[1, 0] * 10) == pytest.approx(-0.1 * 0.5 / 0.15)
    assert [after(*[1] * 9), after(*[1] * 9, 0)] == [-20, -15]


def test_a_tracks_threshold_is_the_binomial_maximum():
    snrs_db, correct = np.array([0, -4, -8, -6]), np.array([5, 4, 1, 2])
    rows = [
        {"snr_db": x, "words_correct": k, "words": 5} for x, k in zip(snrs_db, correct, strict=True)
    ]
    best = minimize_scalar(
        lambda srt: -binom.logpmf(correct, 5, expit(0.6 * (snrs_db - srt))).sum()
    )
    assert fit_track(rows) == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("srt_db", [-14, -5, 9])
def test_one_track_of_20_sentences_finds_the_listeners_threshold(one_track, srt_db):
    errors_db = track_errors_db(one_track, srt_db, 100)
    assert abs(errors_db.mean()) < 0.3
    assert errors_db.std() <= 1


def test_tracks_beyond_the_snrs_or_unfinished_have_no_number(one_track):
    for srt_db, status in (-26, "below -20 dB"), (26, "above 20 dB"):
        results = unmask.listening_results(one_track, simulate_listeners(one_track, 2, srt_db))
        assert results.thresholds[0]["status"] == status
    *others, late = listeners = simulate_listeners(one_track, 3)
    late.answers = dict(list(late.answers.items())[:5])
    results = unmask.listening_results(one_track, listeners)
    assert [row["status"] for row in results.listeners] == ["measured", "measured", "unfinished"]
    assert (
        results.thresholds[0]["srt_db"]
        == unmask.listening_results(one_track, others).thresholds[0]["srt_db"]
    )


def test_interleaved_tracks_give_the_benefit_and_are_drawn(cli, make, tmp_path):
    choices = {"snrs_db": range(-16, 5, 4), "treatments": ["unprocessed", "quiet"]}
    stimuli = make(tmp_path, adaptive=True, fixed_level="noise", sentences=20, **choices)
    assert "fewer than 20" in stimuli.plan.notes[0]
    listeners = simulate_listeners(stimuli, 20, -3, {"quiet": -9})
    results = unmask.listening_results(stimuli, listeners)
    plain, quiet = results.thresholds
    assert plain["srt_low_db"] < -3 < plain["srt_high_db"] < plain["srt_low_db"] + 1.5
    assert quiet["benefit_db"] == pytest.approx(6, abs=0.6)
    assert {row["treatment"] for row in results.trials[:2]} == {"unprocessed", "quiet"}
    assert cli("results", tmp_path, "--simulate", 3).returncode == 0
    assert (tmp_path / "simulated-results/report.html").read_text("utf-8").count("<polyline") == 6


def test_a_track_ignores_interruptions_and_keeps_its_past_when_the_key_changes(adaptive_set, sit):
    stimuli = StimulusSet(adaptive_set)
    right = [stimuli.answer_key()[one.sentence] for one in stimuli.lists[1]]
    for trial, text in enumerate(right):  # Each call is a restart.
        sit(adaptive_set, "p1", [text], interrupted=[1] if trial == 1 else [])
    first = stimuli.lists[1][0].condition.treatment
    expected = [
        0,
        0,
        *(-5 if one.condition.treatment == first else 0 for one in stimuli.lists[1][2:]),
    ]
    assert [row["snr_db"] for row in unmask.listening_results(adaptive_set).trials] == expected
    table = adaptive_set / "transcripts.csv"
    table.write_text("file,transcript\ns001,x\ns002,x\ns003,x\ns004,x")
    assert [row["snr_db"] for row in unmask.listening_results(adaptive_set).trials] == expected
    table.write_text("file,transcript\ns001,x\ns002,\ns003,x\ns004,x")
    with pytest.raises(UnmaskError, match="type their words"):
        Sessions(stimuli)
