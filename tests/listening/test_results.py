import csv
from math import isnan

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import binom, sem, t

import unmask
from unmask import UnmaskError
from unmask.listening.answers import Answer, Listener
from unmask.listening.scoring.psychometric import (
    Curve,
    ceiling_slack_db,
    find_threshold,
    fit_curve,
    jackknife_reach,
)
from unmask.listening.simulation import simulate_listeners
from unmask.listening.stimulus_set import StimulusSet
from unmask.listening.words import words

SNRS_DB = np.array([-12.0, -8, -4, 0, 4])
TOTAL = np.full(5, 100.0)


def table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("correct", [[2, 21, 48, 80, 88], [0, 1, 9, 60, 97], [30, 45, 70, 71, 99]])
def test_the_fit_is_the_binomial_maximum(correct):
    def cost(p):
        return -binom.logpmf(correct, TOTAL, p[2] * expit(p[1] * (SNRS_DB - p[0]))).sum()

    bounds = (-20, 20), (0.01, 2), (0.8, 1)
    best = minimize(cost, (-4, 0.5, 0.9), method="Powell", bounds=bounds, tol=1e-9)
    curve = fit_curve(SNRS_DB, np.array(correct), TOTAL)
    assert cost([curve.midpoint, curve.steepness, curve.ceiling]) <= best.fun + 1e-4
    assert curve(curve.threshold) == pytest.approx(0.5)
    rise = curve(curve.threshold + 0.005) - curve(curve.threshold - 0.005)
    assert curve.slope == pytest.approx(100 * rise, rel=1e-4)


def test_the_jackknife_of_a_mean_is_students_interval():
    x = np.array([1.0, 4, 2, 8, 5])
    assert jackknife_reach((x.sum() - x) / 4) == pytest.approx(t.ppf(0.975, 4) * sem(x))


@pytest.mark.parametrize(
    ("correct", "total", "status"),
    [
        ([55, 80, 95, 99, 100], TOTAL, "below -12 dB"),
        ([100] * 5, TOTAL, "below -12 dB"),
        ([0, 0, 5, 20, 45], TOTAL, "above 4 dB"),
        ([0] * 5, TOTAL, "above 4 dB"),
        ([90, 70, 50, 30, 10], TOTAL, "not bracketed"),
        ([50] * 5, TOTAL, "not bracketed"),
        ([0, 0, 70, 0, 0], [0, 0, 100, 0, 0], "below -4 dB"),
        ([0] * 5, [0] * 5, "no answers"),
    ],
)
def test_a_threshold_that_is_not_bracketed_has_no_number(correct, total, status):
    found = find_threshold(SNRS_DB, np.array(correct), np.array(total))
    assert found.status == status
    assert isnan(found.srt_db)


@pytest.mark.parametrize("seed", range(3))
def test_known_thresholds_are_recovered_within_half_a_decibel(full_set, seed):
    listeners = simulate_listeners(full_set, 40, -2.7, {"ideal": -7.4}, seed=seed)
    plain, ideal = unmask.listening_results(full_set, listeners).thresholds
    for row, true_db in (plain, -2.7), (ideal, -7.4):
        assert row["srt_db"] == pytest.approx(true_db, abs=0.5)
        assert row["srt_low_db"] < true_db < row["srt_high_db"] < row["srt_low_db"] + 1.5
    assert ideal["benefit_db"] == pytest.approx(4.7, abs=0.5)


def listeners_who(stimuli, share_heard):
    """Three for each list, who catch each word with that probability."""
    key, rng, listeners = stimuli.answer_key(), np.random.default_rng(0), []
    for number, order in list(stimuli.lists.items()) * 3:
        listeners.append(Listener(str(len(listeners)), number, simulated=True))
        for trial, one in enumerate(order, len(stimuli.practice)):
            typed = [word for word in words(key[one.sentence]) if rng.random() < share_heard(one)]
            listeners[-1].answers[trial] = Answer(" ".join(typed))
    return listeners


def test_stoi_predicts_the_benefit_of_listeners_who_follow_it(full_set):
    stoi = {
        c: np.mean([o.stoi for o in full_set.stimuli if o.condition == c])
        for c in full_set.plan.conditions
    }
    middle = stoi["steady", 0, "unprocessed"]
    listeners = listeners_who(full_set, lambda one: expit(15 * (stoi[one.condition] - middle)))
    results = unmask.listening_results(full_set, listeners)
    for row in results.conditions[5:]:
        assert row["predicted_benefit"] == pytest.approx(row["benefit"], abs=10)
    assert max(row["benefit"] for row in results.conditions[5:]) > 25
    ideal = results.thresholds[1]
    assert ideal["predicted_benefit_db"] == pytest.approx(ideal["benefit_db"], abs=0.7)


def test_a_jump_between_two_snrs_is_not_mistaken_for_precision(full_set):
    listeners = listeners_who(full_set, lambda one: one.condition.snr_db > -6)
    row = unmask.listening_results(full_set, listeners).thresholds[0]
    assert row["srt_low_db"] <= -8 and row["srt_high_db"] >= -4


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("answers", [1, 3, 10])
@pytest.mark.parametrize("count", [1, 2])
def test_a_test_that_has_barely_begun_can_be_scored(full_set, tmp_path, answers, count):
    listeners = simulate_listeners(full_set, count)
    for listener in listeners:
        listener.answers = dict(list(listener.answers.items())[:answers])
    results = unmask.listening_results(full_set, listeners)
    assert f"answered {answers} of 20" in results.notes[0]
    assert all(isnan(row["percent"]) == (not row["trials"]) for row in results.conditions)
    if answers * count == 1:
        results.save(tmp_path)
        assert "no answers" in (tmp_path / "report.html").read_text("utf-8")


def test_simulated_results_say_so_everywhere(cli, full_set, tmp_path):
    options = "--simulate", 3, "--simulated-srt", "ideal=-30", "-o", tmp_path
    result = cli("results", full_set.folder, *options)
    assert "3 simulated listeners" in result.stdout and "below -12 dB" in result.stdout
    assert "No person gave these answers" in (tmp_path / "report.html").read_text("utf-8")
    assert {row["simulated"] for path in tmp_path.glob("*.csv") for row in table(path)} == {"True"}
    assert table(tmp_path / "thresholds.csv")[1]["srt_db"] == ""
    assert "--overwrite" in cli("results", full_set.folder, *options).stderr
    assert "no answers" in cli("results", full_set.folder).stderr


def test_typed_answers_stay_text_and_only_heard_test_sentences_count(cli, small_set, sit):
    stimuli = StimulusSet(small_set)
    key = stimuli.answer_key()
    right = [key[one.sentence] for one in stimuli.lists[1]]
    typed = ["practice", right[0].upper(), "=1+1", "<script>alert(1)</script>", right[3]]
    sit(small_set, "p1", typed, interrupted=[4])
    result = cli("results", small_set)
    assert "1 sentence(s) were interrupted" in result.stderr and "over sentences" in result.stdout
    trials = table(small_set / "results/trials.csv")
    assert [row["answer"] for row in trials] == [typed[1], "'=1+1", *typed[3:]]
    assert [row["words_correct"] for row in trials] == [str(len(words(right[0]))), "0", "0", ""]
    assert sum(int(row["trials"]) for row in table(small_set / "results/conditions.csv")) == 3
    page = (small_set / "results/report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "No person" not in page


@pytest.mark.parametrize("ceiling", [1, 0.9])
@pytest.mark.parametrize("snrs_db", [[-8, 0], [-20, -8, 0], [-8, -4]])
def test_few_snrs_give_an_unbiased_threshold_or_say_how_far_off_it_may_be(snrs_db, ceiling):
    x, total = np.array(snrs_db, float), np.full(len(snrs_db), 1000)
    truth = Curve(-5, 0.55, ceiling)
    found = find_threshold(x, np.round(total * truth(x)), total)
    slack_db = ceiling_slack_db(found.curve, x, np.round(total * truth(x)), total)
    assert found.srt_db == pytest.approx(truth.threshold, abs=0.05 if ceiling == 1 else slack_db)


def test_simulated_listeners_at_two_snrs_give_their_threshold(make, tmp_path):
    stimuli = make(tmp_path, snrs_db=[-8, 0], sentences=20)
    results = unmask.listening_results(stimuli, simulate_listeners(stimuli, 60, -5))
    (row,) = results.thresholds
    assert row["srt_db"] == pytest.approx(-5, abs=0.25)
    assert (
        row["srt_low_db"] < -5 < row["srt_high_db"] and "two SNRs cannot show" in results.notes[0]
    )


def test_a_leap_over_a_wide_gap_has_no_number():
    found = find_threshold(np.array([-12.0, 8]), np.array([2, 100]), TOTAL[:2])
    assert (found.status, isnan(found.srt_db)) == ("between -12 and 8 dB", True)


@pytest.mark.parametrize("count", [2, 6])
def test_a_listener_who_types_nothing_is_flagged_and_moves_nothing(full_set, tmp_path, count):
    *others, idle = listeners = simulate_listeners(full_set, count)
    idle.answers = dict.fromkeys(idle.answers, Answer(" "))
    results, without = (unmask.listening_results(full_set, own) for own in (listeners, others))
    np.testing.assert_equal(results.thresholds, without.thresholds)
    assert [row["flag"] for row in results.scores] == [""] * len(others) + ["typed no words"]
    assert f"{idle.code} typed no words, and is not in" in results.notes[0]
    assert all(30 < row["percent"] < 80 for row in results.scores[:-1])


def test_odd_listeners_are_flagged_and_can_be_excluded(full_set):
    *others, poor, absent = listeners = simulate_listeners(full_set, 6)
    poor.answers = {n: Answer(one.text if n % 4 == 0 else "") for n, one in poor.answers.items()}
    absent.answers = dict.fromkeys(absent.answers, Answer("asdf"))
    flags = [row["flag"] for row in unmask.listening_results(full_set, listeners).scores]
    assert flags == [""] * 4 + ["far below the others", "almost no word right"]
    results = unmask.listening_results(full_set, listeners, exclude=[poor.code, absent.code])
    np.testing.assert_equal(
        results.thresholds, unmask.listening_results(full_set, others).thresholds
    )
    for row in unmask.listening_results(full_set, [others[0], absent]).thresholds:
        assert isnan(row["srt_low_db"])
    with pytest.raises(UnmaskError, match="no listener 'x'"):
        unmask.listening_results(full_set, listeners, exclude=["x"])


def test_codes_that_look_alike_are_named(small_set, sit):
    for code in "m3", "m03", "m30":
        sit(small_set, code, ["", "a"])
    assert "m03 and m3 look alike" in " ".join(unmask.listening_results(small_set).notes)


def test_results_never_replace_a_table_that_was_changed(cli, small_set, sit):
    sit(small_set, "p1", ["", "a"])
    assert cli("results", small_set).returncode == 0
    assert cli("results", small_set, "--overwrite").returncode == 0
    (small_set / "results/trials.csv").write_text("my marks")
    assert "has changed" in cli("results", small_set, "--overwrite").stderr
    assert (small_set / "results/trials.csv").read_text() == "my marks"
