"""The DBN, in both layouts, against other classifiers of the same features."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from unmask.core.types import Array, Row
from unmask.estimators.dbn import Labels, Trainer, class_probabilities
from unmask.filterbanks.mel import MelBank
from unmask.learning.layers import one_hot
from unmask.learning.mixture import fit_mixture, posterior
from unmask.metrics.summary import mean_interval
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.design import TASKS, Data, Samples, Settings, Task

COMPONENTS = 16
NEIGHBOURS = 101


def key(task: Task, classifier: str) -> str:
    """The name of a result's array of balanced accuracies, (bands, sentences)."""
    return f"{task[0]}-{task[1]}-{classifier}"


def classify(data: Data, features: str, settings: Settings) -> Result:
    """Every classifier on every task, for one kind of features."""
    samples = Samples(data, features, settings.frames)
    trainers = [
        Trainer(samples.training, samples.validation, schedule, data.seed)
        for schedule in (settings.schedule, settings.all_bands)
    ]
    neighbours = _nearest(samples)
    rows, arrays = [], {"test_db": samples.test_db}
    for task in TASKS:
        labels, truth = samples.labels(task), samples.truth(task)
        for name, predicted in _predictions(samples, trainers, neighbours, labels):
            arrays[key(task, name)] = balanced = data.balanced_accuracy(truth, predicted)
            columns = {"classes": task[0], "features": features, "thresholds": task[1]}
            rows += _rows(data, columns | {"classifier": name}, predicted, truth, labels, balanced)
            if (task, name) == (TASKS[0], "dbn"):
                arrays["called_high"] = predicted > 0
    return Result(rows, arrays)


def _predictions(
    samples: Samples, trainers: list[Trainer], neighbours: list[Array], labels: Labels
) -> Iterator[tuple[str, Array]]:
    from sklearn.linear_model import LogisticRegression

    per_band, all_bands = trainers
    rng = np.random.default_rng(per_band.seed)

    def network(trainer: Trainer, known: Labels, pretrained: bool = True) -> Array:
        layers = trainer.fit(known, pretrained=pretrained)
        return class_probabilities(layers, samples.test).argmax(axis=1)

    bands = list(zip(samples.training, labels.training, samples.test, strict=True))
    logistic = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    votes = (known[near] for known, near in zip(labels.training, neighbours, strict=True))
    yield "dbn", network(per_band, labels)
    yield "dbn-all-bands", network(all_bands, labels)
    yield "mlp", network(per_band, labels, pretrained=False)
    yield "logistic", np.array([logistic.fit(x.T, y).predict(test.T) for x, y, test in bands])
    yield "knn", np.array([one_hot(one, labels.classes).sum(2).argmax(1) for one in votes])
    yield "gmm", np.array([_gmm(*band, labels.classes, rng) for band in bands])
    training, validation = (rng.permuted(known, axis=1) for known in labels[:2])
    yield "shuffled", network(per_band, Labels(training, validation, labels.classes))


def _nearest(samples: Samples) -> list[Array]:
    """For each band, the training frames nearest to each test frame. All tasks share them."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute")
    return [
        search.fit(known.T.copy()).kneighbors(test.T.copy(), return_distance=False).astype(np.int32)
        for known, test in zip(samples.training, samples.test, strict=True)
    ]


def _gmm(x: Array, labels: Array, test: Array, classes: int, rng: np.random.Generator) -> Array:
    """A mixture a class. The most probable of several classes is the one that beats all."""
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


def _rows(
    data: Data, columns: Row, predicted: Array, truth: Array, labels: Labels, balanced: Array
) -> list[Row]:
    rows = []
    for band, centre_hz in enumerate(MelBank(data.test.noise.rate_hz).centres_hz):
        right = predicted[band] == truth[band]
        by_snr = data.by_sentence(right).mean(axis=2)
        commonest = np.bincount(labels.training[band]).argmax()
        scores: Row = {}
        for name, values in ("balanced_accuracy", balanced[band]), ("accuracy", by_snr.mean(0)):
            interval = np.clip(mean_interval(values), 0, 1)
            scores |= zip((name, f"{name}_low", f"{name}_high"), interval, strict=True)
        scores["majority_accuracy"] = np.mean(truth[band] == commonest)
        for snr_db, values in zip(data.test.snrs_db, by_snr, strict=True):
            scores[f"accuracy_at_{snr_db:g}_db"] = values.mean()
        rounded = {name: round(float(value), 5) for name, value in scores.items()}
        rows.append({"band": band + 1, "centre_hz": centre_hz} | columns | rounded)
    return rows
