"""The verdicts, on made-up results whose truth is known."""

from itertools import product

import numpy as np
import pytest

from unmask.filterbanks.framing import WINDOWS_MS
from unmask.studies.window_duration.claims import claims
from unmask.studies.window_duration.figures import sentence_figure, window_figure
from unmask.studies.window_duration.scores import SPEECH, Modulation, Scores, ratio_interval

NOISES = ("ICRA_01", "icra5-250", "PSAM 8-Hz", "oak tree")
PEAKS = (None, 3, 4, 0, 3)


def as_in_the_paper(system, octave, noise):
    """STOI gain and HIT-FA."""
    best = 5 if (system, noise) == ("gmm", 2) else 3
    gain = {
        "ibm": 0.3 - 0.02 * octave,
        "gmm": 0.04 - 0.008 * abs(octave - best) + 0.02 * (noise % 2),
        "gmm-svm": 0.06 - 0.008 * abs(octave - best) + 0.02 * (noise % 2),
        "multiscale": 0.14,
        "logmmse": -0.01 if noise else 0.01,
    }[system]
    return gain, 20 + 5 * octave + 10 * (system == "gmm-svm")


def made_up(noises=NOISES, sign=1):
    rng, rows = np.random.default_rng(0), []
    cells = [*product(("ibm", "gmm", "gmm-svm"), range(7)), ("multiscale", 2), ("logmmse", 3)]
    for noise, _, snr_db, (system, octave) in product(range(len(noises)), range(9), (-5, 5), cells):
        gain, hit_fa = as_in_the_paper(system, octave, noise)
        rows.append(
            {
                "noise": noises[noise],
                "snr_db": snr_db,
                "system": system,
                "window_ms": WINDOWS_MS[octave],
                "stoi_noisy": 0.7 + snr_db / 50,
                "stoi_gain": sign * (gain - snr_db / 1000) + rng.normal(0, 0.001),
                "hit_fa": sign * hit_fa + rng.normal() if rng.random() > 0.01 else np.nan,
            }
        )
    spectra = {
        name: Modulation(
            rng.normal(0.1 if peak is None else 0.4 + (np.arange(7) == peak), 0.01, (5, 7))
        )
        for name, peak in [*zip(noises, PEAKS, strict=False), (SPEECH, 3)]
    }
    return Scores(rows), spectra


def test_the_papers_results_reproduce_every_claim():
    assert [claim.statement for claim in claims(*made_up()) if not claim.holds] == []


def test_opposite_results_reproduce_no_claim_about_the_systems():
    held = [claim for claim in claims(*made_up(sign=-1))[4:] if claim.verdict != "not reproduced"]
    # Reversed, the best window for STOI is still another than the best for HIT-FA.
    assert all("highest HIT-FA" in claim.statement for claim in held)


def test_claims_about_an_absent_noise_are_not_tested():
    verdicts = {claim.statement: claim for claim in claims(*made_up(["street", "icra15"]))}
    assert verdicts["The ideal mask gives the largest STOI gain"].verdict == "reproduced"
    for statement, claim in verdicts.items():
        if "ICRA" in statement or "8 Hz" in statement:
            assert claim.verdict == "not tested" and "named as" in claim.evidence[0]


def test_a_ratio_has_an_interval_only_if_its_divisor_is_clearly_positive():
    below = np.random.default_rng(0).uniform(1, 2, 30)
    assert ratio_interval(2 * below, below) == pytest.approx((2, 2, 2))
    assert np.isnan(ratio_interval(below, below - below.mean())).all()


def test_figures_draw_the_results_for_any_number_of_noises():
    scores, _ = made_up(["a", "b$^$", "c", "d", "e"])
    assert len(window_figure(scores).axes) == 10
    fit = sentence_figure(scores).axes[0].lines[0]
    np.testing.assert_allclose(fit.get_xydata(), [[0.6, 0.065], [0.8, 0.055]], atol=1e-3)
