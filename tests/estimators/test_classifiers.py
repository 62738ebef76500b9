"""The mixtures against scikit-learn, and paper A's recipe from end to end."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import unmask
from unmask.corpus.mixing import mix
from unmask.corpus.noise import load_noise
from unmask.corpus.speech import draw_sentences, find_speech
from unmask.estimators.gmm import fit_gmm
from unmask.estimators.svm import best_thresholds
from unmask.learning import mixture
from unmask.metrics.classification import hit_fa
from unmask.stages import WithContext, join


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_and_posteriors_match_scikit_learn():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.normal(size=(333, 5)) @ rng.normal(size=(5, 5)) / 2 + c for c in range(4)])
    shares, means, identities = np.full(4, 0.25), x[::333], np.array([np.eye(5)] * 4)
    start = {"weights_init": shares, "means_init": means, "precisions_init": identities}
    oracle = GaussianMixture(4, max_iter=6, tol=0, reg_covar=mixture.REGULARISATION, **start).fit(x)
    samples = np.ascontiguousarray(x.T, np.float32)
    weights = mixture.refine(samples, mixture.quadratic_form(shares, means, identities), 6)
    expected = oracle.predict_proba(x)[:, 2:].sum(axis=1)
    np.testing.assert_allclose(
        mixture.posterior(samples[None], weights[None])[0], expected, atol=2e-3
    )


@pytest.mark.parametrize("speech_frames", [0, 1, 500])
def test_rare_classes_and_constant_features_stay_finite(speech_frames):
    features = np.ones((3, 500), np.float32)
    gmm = fit_gmm([(features, np.arange(500) < speech_frames)], components=4, seed=0)
    np.testing.assert_allclose(
        gmm.speech_probability(features[None]), speech_frames / 500, atol=1e-3
    )


@given(st.integers(0, 1000))
def test_thresholds_are_as_good_as_the_best_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(30) % [[2], [7]] == 0
    scores = np.float32(np.round(rng.normal(size=(2, 30)) + labels, 1))

    def merit(thresholds):
        kept = scores > np.array(thresholds)[:, None]
        return kept[labels].mean() - kept[~labels].mean()

    best = max(map(merit, product(*([-99, *band] for band in scores))))
    assert merit(best_thresholds(scores, labels)) == pytest.approx(best)


@given(st.lists(st.integers(0, 20), max_size=5))
def test_context_does_not_depend_on_blocks(cuts):
    x = np.arange(20.0)[None] ** 2
    runner = WithContext(lambda wide: wide[:, 5:] - wide[:, :-5], past=2, future=3)
    y = join(*map(runner.process, np.split(x, sorted(cuts), axis=1)), runner.flush())
    frames = np.arange(20)
    np.testing.assert_array_equal(
        y[0], np.minimum(frames + 3, 19) ** 2 - np.maximum(frames - 2, 0) ** 2
    )


def test_trained_system_segregates_unseen_talkers(cli, shared, tmp_path):
    corpus, path = shared / "corpus", tmp_path / "model.unmask"
    noise = corpus / "noise/train/icra1_like"
    options = ["--speech", corpus / "speech/train", "--noise", noise, "--sentences", 30]
    assert cli("train", "--recipe", "may2015", *options, "-o", path).returncode == 0
    masker, gains, scores = load_noise(noise, 16000).second_half(), [], []
    for sentence in draw_sentences(find_speech(corpus / "speech/test"), 8, 16000, seed=0):
        one = mix(sentence.samples, masker, 16000, -5)
        cleaned = unmask.enhance(one.noisy, 16000, model=path)
        before, after = (unmask.stoi(one.speech, y, 16000) for y in (one.noisy, cleaned))
        gains.append(after - before)
        ideal = unmask.ideal_binary_mask(one.speech, one.noise, 16000)
        scores.append(hit_fa(ideal, unmask.estimate_mask(one.noisy, 16000, path)).hit_fa)
    assert np.mean(gains) > 0.03
    assert np.mean(scores) > 60
    record = unmask.load_model(path).training
    assert (record["recipe"], len(record["sentences"])) == ("may2015", 50)


def test_unknown_recipes_and_options_are_named(tmp_path):
    with pytest.raises(unmask.UnmaskError, match="no recipe 'may2016'"):
        unmask.train("may2016", tmp_path, tmp_path)
    with pytest.raises(unmask.UnmaskError, match="no option windows_ms"):
        unmask.train("may2015", tmp_path, tmp_path, windows_ms=8)
