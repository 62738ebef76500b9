from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from unmask.estimators.dbn import Labels, Schedule, Trainer, class_probabilities
from unmask.estimators.snr_network import CLASSES, SnrNetwork, _median_db
from unmask.learning.layers import Layers, one_hot, softmax
from unmask.training.local_snr import MOST_REPEATS, draws_per_unit, outliers


def assert_slopes(parameters, gradients, loss, rng):
    """Each gradient predicts the loss's change along a random direction."""
    for parameter, gradient in zip(parameters, gradients, strict=True):
        step, before = 1e-6 * rng.standard_normal(parameter.shape), parameter.copy()
        parameter[:] = before + step
        above = loss()
        parameter[:] = before - step
        assert (above - loss()) / 2 == pytest.approx(np.sum(gradient * step), rel=2e-3)
        parameter[:] = before


def in_float64(layers):
    doubled = (tuple(one.astype(float) for one in part) for part in (layers.weights, layers.biases))
    return Layers(*doubled, layers.rectified)


def test_sigmoid_layers_back_propagate():
    rng = np.random.default_rng(0)
    layers, x = in_float64(Layers.random((4, 6, 5, 3), rng, (2,))), rng.standard_normal((2, 4, 9))
    targets, values = one_hot(rng.integers(3, size=(2, 9)), 3), layers.activations(x)
    gradients, _ = layers.gradients(values, softmax(values[-1]) - targets)
    assert_slopes(
        layers.parameters, gradients, lambda: -log_softmax(layers(x), 1)[targets].sum(), rng
    )


def test_the_snr_network_back_propagates_through_the_drawn_units():
    rng = np.random.default_rng(0)
    x, classes, counts = rng.standard_normal((3, 5, 7)), *rng.integers(3, size=(2, 3, 7))
    new = SnrNetwork.untrained(x, np.zeros((CLASSES, 1)), rng)
    parts = map(in_float64, (new.encoder, new.trunk, new.head))
    network = SnrNetwork(new.standardise, *parts, new.log_prior)

    def loss():
        logs = log_softmax(network._activations(x, slice(None))[-1][-1], 0)
        return -np.sum(counts.ravel() * logs[classes.ravel(), np.arange(21)])

    assert_slopes(network.parameters, network.gradients(x, classes, counts), loss, rng)


@pytest.fixture(scope="module")
def problem():
    """Eight inputs that two hidden causes drive; the class is the exclusive or of their signs."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((2, 2, 9000))
    x = rng.standard_normal((2, 8, 2)) @ causes + 0.05 * rng.standard_normal((2, 8, 9000))
    x = (x / x.std(axis=2, keepdims=True)).astype(np.float32)
    y = (causes.prod(axis=1) > 0).astype(np.uint8)
    trainer = Trainer(x[..., :8000], x[..., 8000:], Schedule((24, 24), 6, 8), 0)
    return trainer, Labels(y[:, :8000], y[:, 8000:], 2)


def test_each_machine_learns_to_rebuild_its_input(problem):
    data = problem[0].validation
    assert [machine.gaussian for machine in problem[0].stack] == [True, False]
    for machine in problem[0].stack:
        hidden = machine.hidden(data)
        assert np.mean((machine.visible(hidden) - data) ** 2) < 0.2 * data.var(axis=2).mean()
        data = hidden


@pytest.mark.parametrize("pretrained", [True, False])
def test_fine_tuning_solves_what_no_line_can(problem, pretrained):
    trainer, labels = problem
    shares = class_probabilities(trainer.fit(labels, pretrained=pretrained), trainer.validation)
    assert np.mean(shares.argmax(axis=1) == labels.validation) > 0.93


def test_only_the_all_bands_layout_can_use_another_band(problem):
    trainer, labels = problem
    crossed = Labels(labels.training[::-1], labels.validation[::-1], 2)
    joint = replace(trainer, schedule=Schedule((48, 48), 6, 8, layout="all-bands"))
    for one, networks, accuracy in (trainer, 2, 0.5), (joint, 1, 0.95):
        layers = one.fit(crossed)
        assert layers.weights[0].shape[::2] == (networks, 16 // networks)
        right = class_probabilities(layers, one.validation).argmax(axis=1) == crossed.validation
        assert right.mean() == pytest.approx(accuracy, abs=0.05)


def test_fine_tuning_starts_from_the_machines(problem):
    trainer, labels = problem
    frozen = Trainer(trainer.training, trainer.validation, Schedule((8, 8), 1, 1, rate=0), 0)
    np.testing.assert_array_equal(frozen.fit(labels).weights[1], frozen.stack[1].weights)


def test_the_median_is_interpolated_and_clipped():
    shares = np.full((CLASSES, 3), 1e-9, np.float32)
    shares[0, 0] = shares[-1, 1] = 1
    shares[7:9, 2] = 0.25, 0.75  # The intervals from 0 to 5 dB and from 5 to 10 dB.
    np.testing.assert_allclose(_median_db(shares), [-30, 30, 5 + 5 / 3], atol=1e-4)


def test_intervals_are_drawn_equally_and_outliers_never():
    counts = np.array([*range(100, 1400, 100), 1])
    drawn = counts * draws_per_unit(np.repeat(np.arange(CLASSES), counts), equal_counts=True)
    np.testing.assert_allclose(drawn[:-1], drawn[0], rtol=1e-5)
    assert drawn[-1] == MOST_REPEATS
    assert np.flatnonzero(outliers(np.array([[-156, *range(-20, 20), 90]]))).tolist() == [0, 41]
