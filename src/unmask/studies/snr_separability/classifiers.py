"""The DBN against its controls, and two checks on what would make it better."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from unmask.core.types import Array, Row
from unmask.estimators.dbn import Labels, Schedule, Trainer, class_probabilities
from unmask.filterbanks.mel import MelBank
from unmask.learning.layers import one_hot
from unmask.learning.mixture import fit_mixture, posterior
from unmask.masks.local_snr import snr_classes
from unmask.metrics.summary import mean_interval
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.design import CHECK_BANDS, TASKS, Data, Samples, Task

COMPONENTS = 16
NEIGHBOURS = 101


def key(task: Task, classifier: str) -> str:
    """The name of a result's array of accuracies, (bands, sentences)."""
    return f"{task[0]}-{task[1]}-{classifier}"


def classify(data: Data, features: str, frames: int, schedule: Schedule) -> Result:
    """Every classifier on every task, for one kind of features."""
    samples = Samples(data, features, frames, slice(None))
    trainer = Trainer(samples.training, samples.validation, schedule, data.seed)
    neighbours = _nearest(samples)
    rows, arrays = [], {"test_db": samples.test_db}
    for task in TASKS:
        labels = samples.labels(task)
        truth = snr_classes(samples.test_db, samples.thresholds_db(task))
        for name, predicted in _predictions(samples, trainer, neighbours, labels):
            columns = {"classes": task[0], "features": features, "thresholds": task[1]}
            rows += _rows(data, columns | {"classifier": name}, predicted, truth, labels)
            arrays[key(task, name)] = data.by_sentence(predicted == truth).mean(axis=(1, 3))
            if (task, name) == (TASKS[0], "dbn"):
                arrays["called_high"] = predicted > 0
    return Result(rows, arrays)


def check(data: Data, features: str, frames: int | None, schedule: Schedule) -> Result:
    """A DBN on the first task, in a few bands."""
    samples = Samples(data, features, frames, CHECK_BANDS)
    trainer = Trainer(samples.training, samples.validation, schedule, data.seed)
    predicted = class_probabilities(trainer.fit(samples.labels(TASKS[0])), samples.test).argmax(1)
    right = predicted == snr_classes(samples.test_db, samples.thresholds_db(TASKS[0]))
    row = {"frames": samples.training.shape[-1]}
    return Result([row], {"accuracy": data.by_sentence(right).mean(axis=(1, 3))})


def _predictions(
    samples: Samples, trainer: Trainer, neighbours: list[Array], labels: Labels
) -> Iterator[tuple[str, Array]]:
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(trainer.seed)

    def network(known: Labels, pretrained: bool = True) -> Array:
        layers = trainer.fit(known, pretrained=pretrained)
        return class_probabilities(layers, samples.test).argmax(axis=1)

    bands = list(zip(samples.training, labels.training, samples.test, strict=True))
    logistic = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    votes = (known[near] for known, near in zip(labels.training, neighbours, strict=True))
    yield "dbn", network(labels)
    yield "mlp", network(labels, pretrained=False)
    yield "logistic", np.array([logistic.fit(x.T, y).predict(test.T) for x, y, test in bands])
    yield "knn", np.array([one_hot(one, labels.classes).sum(2).argmax(1) for one in votes])
    yield "gmm", np.array([_gmm(*band, labels.classes, rng) for band in bands])
    training, validation = (rng.permuted(known, axis=1) for known in labels[:2])
    yield "shuffled", network(Labels(training, validation, labels.classes))


def _nearest(samples: Samples) -> list[Array]:
    """For each band, the training frames nearest to each test frame. All tasks share them."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute")
    return [
        search.fit(known.T.copy()).kneighbors(test.T.copy(), return_distance=False).astype(np.int32)
        for known, test in zip(samples.training, samples.test, strict=True)
    ]


def _gmm(x: Array, labels: Array, test: Array, classes: int, rng: np.random.Generator) -> Array:
    """Paper A's classifier. The most probable of several classes is the one that beats all."""
    mixtures = []
    for members in one_hot(labels, classes):
        mixtures.append(fit_mixture(x.compress(members, axis=1), COMPONENTS, rng))
        mixtures[-1][:, 0] += np.log(members.mean())
    wins = np.zeros((classes, test.shape[1]), int)
    for first, second in combinations(range(classes), 2):
        pair = np.concatenate((mixtures[first], mixtures[second]))
        is_second = posterior(test[None], pair[None])[0] > 0.5
        wins[first] += ~is_second
        wins[second] += is_second
    return wins.argmax(axis=0)


def _rows(data: Data, columns: Row, predicted: Array, truth: Array, labels: Labels) -> list[Row]:
    rows = []
    for band, centre_hz in enumerate(MelBank(data.test.noise.rate_hz).centres_hz):
        right = predicted[band] == truth[band]
        by_snr = data.by_sentence(right).mean(axis=2)
        interval = mean_interval(by_snr.mean(axis=0))
        recalls = [right[truth[band] == label].mean() for label in np.unique(truth[band])]
        scores = {
            "accuracy": interval.mean,
            "accuracy_low": np.maximum(interval.low, 0),
            "accuracy_high": np.minimum(interval.high, 1),
            "balanced_accuracy": np.mean(recalls),
            "majority_accuracy": np.mean(
                truth[band] == np.bincount(labels.training[band]).argmax()
            ),
        }
        for snr_db, values in zip(data.test.snrs_db, by_snr, strict=True):
            scores[f"accuracy_at_{snr_db:g}_db"] = values.mean()
        rounded = {name: round(float(value), 5) for name, value in scores.items()}
        rows.append({"band": band + 1, "centre_hz": centre_hz} | columns | rounded)
    return rows
