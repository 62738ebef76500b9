from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmask
from unmask.corpus.speech import draw_sentences, find_speech
from unmask.estimators.multiscale import Combiner
from unmask.features.multiscale_ams import MultiscaleAms
from unmask.learning.layers import sigmoid
from unmask.stages import Chain, join, run_whole
from unmask.studies.trial import Trial
from unmask.training import may2015, multiscale
from unmask.training.analysed_mixture import Analysis

SPEECH = Path(unmask.__file__).parent / "demo/speech"
NOISE = unmask.generate_noise("modulated-pink", 30, 16000)


@pytest.fixture(scope="module")
def sentences():
    return draw_sentences(find_speech(SPEECH / "train"), 9, 16000, 0)


@pytest.fixture(scope="module")
def model(sentences):
    mixed = [
        unmask.mix(one.samples, NOISE.first_half(), 16000, 0, seed=n)
        for n, one in enumerate(sentences[:8])
    ]
    return multiscale.fit_analyses(list(map(Analysis, mixed)), multiscale.Settings(steps=200), 0)


@pytest.fixture(scope="module")
def mixture(sentences):
    return unmask.mix(sentences[8].samples, NOISE.second_half(), 16000, 0)


def test_each_window_has_the_papers_features_about_the_same_instant(mixture):
    stage = MultiscaleAms()
    features = Analysis(mixture).features(stage)
    for window_ms, span, rows in zip(stage.windows_ms, stage.spans, stage.rows, strict=True):
        alone = unmask.ams(mixture.noisy, 16000, window_ms)
        frames = np.arange(alone.shape[-1]) * span + 2 * (span - 1)
        np.testing.assert_allclose(features[:, rows][..., frames], alone, rtol=1e-3)
        times_s = unmask.LogAms(window_ms=window_ms).grid(16000).times_s(len(frames))
        np.testing.assert_allclose(stage.grid(16000).times_s(frames[-1] + 1)[frames], times_s)


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    combiner = Combiner.random(3, 2, rng)
    inputs = rng.standard_normal((3, 2, 5))  # Float64 inputs keep the differences precise.
    gains, importance = rng.random((2, 2, 5))

    def loss():
        p = sigmoid(combiner(inputs))
        return -np.mean(importance * (gains * np.log(p) + (1 - gains) * np.log(1 - p)))

    gradients = combiner.gradients(inputs.astype(np.float32), *np.float32([gains, importance]))
    for parameter, gradient in zip(combiner.parameters, gradients, strict=True):
        index, before = np.abs(gradient).argmax(), loss()
        parameter.flat[index] += 2**-13
        assert (loss() - before) * 2**13 == pytest.approx(gradient.flat[index], rel=0.02)


def test_it_beats_the_papers_system_on_unheard_speech_and_noise(model, mixture, sentences):
    few = may2015.Settings(snrs_db=(0,), svm_sentences=1, validation_sentences=1, components=2)
    paper = may2015.fit(sentences[:8], NOISE.first_half(), few)
    ours, theirs = (Trial(mixture).score_model(one) for one in (model, paper))
    assert ours["stoi_gain"] > max(theirs["stoi_gain"], 0.05)
    assert ours["hit_fa"] > 50


@settings(max_examples=5)
@given(cuts=st.lists(st.integers(0, 12000), max_size=4))
def test_blocks_equal_the_whole(model, mixture, cuts):
    def start():
        return Chain(model.features.start(16000), model.estimator.start())

    x, runner = 100 * mixture.noisy[:12000], start()
    blocks = [runner.process(block) for block in np.split(x, sorted(cuts))]
    np.testing.assert_allclose(join(*blocks, runner.flush()), run_whole(start(), x), atol=2e-3)


def test_it_looks_ahead_as_far_as_it_declares(model, mixture):
    features = Analysis(mixture).features(model.features)[..., :300]
    ready = model.estimator.start().process(features).shape[1]
    assert ready == 300 - model.estimator.lookahead_frames
    assert multiscale.Settings(context=(-2, 0)).taps[:, 1].max() == 0


def test_a_saved_model_gives_the_same_sound(model, mixture, tmp_path):
    unmask.save_model(model, tmp_path / "model")
    loaded, own = (unmask.enhance(mixture.noisy, 16000, one) for one in (tmp_path / "model", model))
    np.testing.assert_array_equal(loaded, own)


def test_the_binary_mask_is_the_soft_one_rounded(model, mixture):
    binary = replace(model, estimator=replace(model.estimator, soft=False))
    soft, hard = (unmask.estimate_mask(mixture.noisy, 16000, one).values for one in (model, binary))
    assert len(np.unique(soft)) > 100
    np.testing.assert_array_equal(hard, soft > 0.5)


@pytest.mark.parametrize("length", [0, 1, 257, 5003])
def test_short_stereo_and_silent_input_keep_their_shape(model, mixture, length):
    stereo = np.stack([mixture.noisy[:length], np.zeros(length)])
    for x in stereo[1], stereo[0], *([stereo] * (length > 2)):
        cleaned = unmask.enhance(x, 22050, model)
        assert cleaned.shape == x.shape and np.isfinite(cleaned).all()
        assert x.any() or not cleaned.any()


def test_the_recipe_runs_from_the_command(cli, tmp_path):
    assert cli("noise", "crackling", "-o", tmp_path / "noise.wav").returncode == 0
    data = "--speech", SPEECH / "train", "--noise", tmp_path / "noise.wav"
    small = "--sentences", 1, "--snr", 0
    done = cli("train", "--recipe", "multiscale", *data, *small, "-o", tmp_path / "model")
    assert done.returncode == 0, done.stderr
    assert unmask.load_model(tmp_path / "model").training["recipe"] == "multiscale"


@pytest.mark.parametrize(
    "options",
    [
        {"windows_ms": (16, 48)},
        {"windows_ms": (32, 16)},
        {"windows_ms": ()},
        {"context": ()},
        {"steps": 0},
    ],
)
def test_impossible_settings_are_named(options):
    with pytest.raises(unmask.UnmaskError, match=next(iter(options))):
        multiscale.Settings(**options)
