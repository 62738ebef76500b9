"""The window study's verdicts, on made-up results whose truth is known."""

from itertools import product

import numpy as np
import pytest

from unmask.filterbanks.framing import WINDOWS_MS
from unmask.studies.window_duration import figures
from unmask.studies.window_duration.claims import claims, questions
from unmask.studies.window_duration.noise_checks import SPEECH, Modulation, noise_checks
from unmask.studies.window_duration.report import lead
from unmask.studies.window_duration.scores import FIXED_HIT_FA, Scores

NOISES = ("ICRA_01", "icra5-250", "PSAM 8-Hz", "oak tree")
CELLS = [
    *product(("ibm", "gmm", "gmm-svm"), range(7)),
    *product(("irm", "multiscale", "one-window"), [2]),
    *product(("logmmse", "one-window"), [3]),
]


def as_in_the_paper(system, octave, noise, snr_db):
    """STOI gain and HIT-FA."""
    best = 5 if (system, noise) == ("gmm", 2) else 3.4
    gain = {
        "ibm": 0.3 - 0.02 * octave,
        "gmm": 0.04 - 0.008 * abs(octave - best) + 0.02 * (noise % 2),
        "gmm-svm": 0.07 - 0.008 * abs(octave - best) + 0.02 * (noise % 2),
        "irm": 0.3,
        "multiscale": 0.14,
        "one-window": 0.12,
        "logmmse": -0.02 if noise else 0.01,
    }[system]
    return gain - snr_db / 1000, 20 + 5 * octave + 10 * (system == "gmm-svm")


def the_opposite(system, octave, noise, snr_db):
    """Here the best window for HIT-FA, the shortest, is also the best for STOI."""
    gain, hit_fa = as_in_the_paper(system, octave, noise, snr_db)
    if system == "gmm":
        return -gain - 0.1 * (octave != 1) - 0.01 * octave, -hit_fa + 20 * (octave == 1)
    if system in ("multiscale", "one-window"):
        return -gain - 0.2, -hit_fa
    return -gain - 0.05 * octave * (system == "gmm-svm"), -hit_fa


def made_up(truth=as_in_the_paper, noises=NOISES, spread=0.001):
    """Each pair of sentences errs in opposite ways, so the means are exactly the truth."""
    rng, rows = np.random.default_rng(0), []
    for noise, (system, octave) in product(range(len(noises)), CELLS):
        errors = spread * rng.normal(size=(5, 2))
        for sentence in (*errors, *-errors):
            for snr_db, error in zip((-5, 5), sentence, strict=True):
                gain, hit_fa = truth(system, octave, noise, snr_db)
                rows.append(
                    {"noise": noises[noise], "snr_db": snr_db, "system": system}
                    | {"window_ms": WINDOWS_MS[octave], "stoi_noisy": 0.7 + snr_db / 50}
                    | {"stoi_gain": gain + error, "hit_fa": hit_fa + 300 * error, FIXED_HIT_FA: 15}
                )
    return Scores(rows)


def spectra(peaks=(None, 3, 4, 0), noises=NOISES, spread=0.01):
    errors = np.random.default_rng(0).normal(0, spread, (3, 7))
    return {
        name: Modulation(
            (0.1 if peak is None else 0.4 + (np.arange(7) == peak)) + np.vstack([errors, -errors])
        )
        for name, peak in [*zip(noises, peaks, strict=False), (SPEECH, 3)]
    }


def judged(scores, checks=None):
    listed = [*claims(scores, checks or noise_checks(spectra())), *questions(scores)]
    return {claim.statement: claim for claim in listed}


def find(verdicts, words):
    (claim,) = (one for statement, one in verdicts.items() if words in statement)
    return claim


@pytest.mark.parametrize(
    ("truth", "spread", "verdict", "prose"),
    [
        (as_in_the_paper, 0.001, "reproduced", "raise the STOI gain on their own"),
        (the_opposite, 0.001, "contradicted", "do worse than a single window"),
        (as_in_the_paper, 2, "inconclusive", "are not shown to add anything"),
    ],
)
def test_every_claim_gets_the_verdict_that_its_data_deserve(truth, spread, verdict, prose):
    scores = made_up(truth, spread=spread)
    verdicts = judged(scores)
    assert [statement for statement, one in verdicts.items() if one.verdict != verdict] == []
    summary = lead(scores, claims(scores, noise_checks(spectra())), questions(scores)[0])
    assert "Of 18 claims" in summary and f"18 {verdict}" in summary and prose in summary


def test_every_check_of_a_noise_can_give_each_answer():
    def answers(spectra):
        return {check.answer for check in noise_checks(spectra).values()}

    assert answers(spectra()) == {"yes"}
    assert answers(spectra((0, 0, 0, None))) == {"no"}
    unclear = spectra(spread=5)
    unclear[SPEECH] = Modulation(np.full((2, 7), 2 * np.ptp(unclear["ICRA_01"].pieces, 1).mean()))
    assert answers(unclear) == {"inconclusive"}


def test_a_claim_says_when_its_noise_is_unlike_the_papers():
    verdicts = judged(made_up(), noise_checks(spectra((None, 3, 4, None))))
    assert "crackling noise was not shown" in find(verdicts, "It gains more in").evidence[-1]


def test_a_better_network_is_not_credited_to_the_time_constants():
    def one_window_does_as_well(system, *cell):
        return as_in_the_paper("multiscale" if system == "one-window" else system, *cell)

    verdicts = judged(made_up(one_window_does_as_well))
    assert find(verdicts, "several time constants").answer == "inconclusive"
    assert find(verdicts, "beat GMM-SVM").answer == "yes"


@pytest.mark.parametrize(("fall", "verdict"), [(0.5, "reproduced"), (4, "contradicted")])
def test_every_fall_of_hit_fa_is_named(fall, verdict):
    def falling(*cell):
        gain, hit_fa = as_in_the_paper(*cell)
        return gain, hit_fa - (5 + fall) * (cell[:3] == ("gmm-svm", 6, 1))

    claim = find(judged(made_up(falling)), "HIT-FA rises")
    assert claim.verdict == verdict
    assert (
        f"1 of 48 doublings: GMM-SVM, icra5-250, 128 to 256 ms (-{fall:.1f})" in claim.evidence[-1]
    )


def test_a_share_of_an_uncertain_gain_is_given_and_not_held_against_the_paper():
    def small_gains(system, octave, *cell):
        return 0.0091 if octave == 3 else 0.01, as_in_the_paper(system, octave, *cell)[1]

    claim = find(judged(made_up(small_gains, spread=0.05)), "good compromise")
    assert claim.verdict == "inconclusive" and "it keeps 91%" in claim.evidence[0]


def test_claims_about_an_absent_noise_are_not_tested():
    noises = "street", "icra15"
    verdicts = judged(made_up(noises=noises), noise_checks(spectra(noises=noises)))
    assert verdicts["The ideal mask gives the largest STOI gain"].verdict == "reproduced"
    for statement, claim in verdicts.items():
        if "ICRA" in statement or "8 Hz" in statement:
            assert claim.outcome == "not tested" and "named as" in claim.evidence[0]


def test_figures_draw_the_results_for_any_number_of_noises():
    scores = made_up(noises=["a", "b$^$", "c", "d", "e"])
    windows = figures.window_figure(scores)
    assert len(windows.axes) == 10
    assert {"Ideal ratio mask", "Fixed mask"} < {t.get_text() for t in windows.legends[0].texts}
    fit = figures.sentence_figure(scores).axes[0].lines[0]
    np.testing.assert_allclose(fit.get_xydata(), [[0.6, 0.0718], [0.8, 0.0618]], atol=1e-4)
    assert fit.get_marker() == "None"
