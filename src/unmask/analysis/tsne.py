"""A check of separability, for any features: a t-SNE map, and a held-out number beside it.

t-SNE draws clusters even where labels are random, and hides ones that a classifier would find.
The number comes from nearest neighbours among the features themselves, not on the map.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.metrics.classification import balanced_accuracy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLES, MOST_SAMPLES = 2000, 200_000
PERPLEXITY = 30
PCA_DIMENSIONS = 50
ITERATIONS = 300  # After the 250 of early exaggeration. More only swell the map.
FOLDS = 5
MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Separability:
    """The map, (samples, 2), of the features' `rows`, and those rows' labels.

    `accuracy` is held out and balanced: the mean recall of the classes, from 0 to 1. `chance` is
    that of guessing, 1 / classes, however unequal they are.
    """

    points: Array
    rows: Array
    labels: Array
    accuracy: float
    chance: float

    def figure(self) -> "Figure":
        """The map coloured by class, under its held-out accuracy."""
        from unmask.analysis.maps import class_map

        return class_map(self.points, self.labels, self.accuracy, self.chance)


def separability(
    features: ArrayLike,
    labels: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    samples: int = SAMPLES,
    perplexity: float = PERPLEXITY,
    seed: int = 0,
) -> Separability:
    """Map up to `samples` random rows of `features`, (rows, dimensions), and score their `labels`.

    Rows of one group, such as an utterance, are held out together. Without `groups`, runs of
    neighbouring rows are, since frames that overlap would flatter the score. Features are taken
    as they are, so scale them first if their units differ.

    `labels` and `groups` are (rows,). `perplexity` is about how many neighbours t-SNE keeps
    together, and `seed` fixes the rows that are drawn and the map.

    >>> labels = np.arange(60) % 2
    >>> features = np.random.default_rng(0).normal(8 * labels[:, None], 1, (60, 15))
    >>> result = separability(features, labels, perplexity=5)
    >>> result.points.shape, result.accuracy, result.chance
    ((60, 2), 1.0, 0.5)
    """
    check_installed()
    values, classes = np.asarray(features), np.asarray(labels)
    owners = classes if groups is None else np.asarray(groups)
    if values.ndim != 2 or not classes.shape == owners.shape == values.shape[:1]:
        raise UnmaskError(
            f"features shaped {values.shape} do not go with {classes.shape} labels"
            f"{'' if groups is None else f' and {owners.shape} groups'}; "
            "give (rows, dimensions), and one label for each row"
        )
    rows = draw_rows(len(values), samples, seed)
    values, classes = check_points(values[rows], perplexity), classes[rows]
    accuracy, chance = held_out_accuracy(values, classes, None if groups is None else owners[rows])
    return Separability(tsne_map(values, perplexity, seed), rows, classes, accuracy, chance)


def check_installed() -> None:
    if find_spec("openTSNE") is None:
        raise UnmaskError(
            "t-SNE needs openTSNE, which is left out where it has no wheels, as on ARM Linux; "
            "install a C++ compiler, then run: pip install opentsne"
        )


def check_samples(samples: int, perplexity: float = PERPLEXITY) -> None:
    if not 3 * perplexity < samples <= MOST_SAMPLES:
        raise UnmaskError(
            f"a map of {samples} samples cannot be drawn: at a perplexity of {perplexity:g}, "
            f"t-SNE takes from {int(3 * perplexity) + 1} to {MOST_SAMPLES}"
        )


def draw_rows(count: int, samples: int, seed: int) -> Array:
    check_samples(samples, perplexity=0)
    return np.sort(np.random.default_rng(seed).permutation(count)[:samples])


def check_points(values: Array, perplexity: float = PERPLEXITY) -> Array:
    """The rows as floats, if t-SNE can give each of them 3 x `perplexity` distinct neighbours."""
    if values.dtype.kind not in "fiub" or not values.shape[1] or not np.isfinite(values).all():
        raise UnmaskError("the features must be real numbers, with no NaN or infinite value")
    if not perplexity >= 1:
        raise UnmaskError(f"perplexity={perplexity:g} must be 1 or more; 30 is usual")
    if len(values) <= 3 * perplexity:
        raise UnmaskError(
            f"{len(values)} points are too few: a perplexity of {perplexity:g} needs more than "
            f"{3 * perplexity:g}. Give more points, or a lower perplexity"
        )
    copies = np.unique(values, axis=0, return_counts=True)[1].max()
    if copies > 3 * perplexity:
        raise UnmaskError(
            f"{copies} of the {len(values)} points are identical, so t-SNE cannot rank their "
            "neighbours. Remove the repeats; digital silence is the usual cause"
        )
    return values.astype(float)


def tsne_map(values: Array, perplexity: float = PERPLEXITY, seed: int = 0) -> Array:
    """PCA, then t-SNE, of checked points: (samples, 2)."""
    from openTSNE import TSNE
    from sklearn.decomposition import PCA

    seed %= 2**32  # Both libraries take no more.
    rotated = PCA(min(PCA_DIMENSIONS, *values.shape), random_state=seed).fit_transform(values)
    # The start takes two components, so a single feature gets a second, of zeros.
    rotated = np.pad(rotated / np.abs(rotated).max(), ((0, 0), (0, int(rotated.shape[1] == 1))))
    tsne = TSNE(perplexity=perplexity, n_iter=ITERATIONS, neighbors="exact", random_state=seed)
    return np.asarray(tsne.fit(rotated), np.float32)


def held_out_accuracy(values: Array, labels: Array, groups: Array | None) -> tuple[float, float]:
    """The cross-validated balanced accuracy of nearest neighbours, and that of guessing."""
    from sklearn.model_selection import StratifiedKFold

    names, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(names) < 2:
        raise UnmaskError(
            f"every point is of class {names[0]}, so the other class is empty and there is "
            "nothing to separate. Move the threshold, or give points of another class"
        )
    if len(names) > MOST_CLASSES:
        raise UnmaskError(f"the labels have {len(names)} values; divide them into a few classes")
    if counts.min() < FOLDS:
        raise UnmaskError(
            f"class {names[counts.argmin()]} is all but empty: it has {counts.min()} of the "
            f"{len(labels)} points, and {FOLDS} are needed. Use more samples, or merge it"
        )
    folds = StratifiedKFold(FOLDS) if groups is None else _grouped(groups)
    # A vote counts for less in a commoner class, which would otherwise win wherever they overlap.
    votes = np.eye(len(names))[classes] / counts
    predicted = _neighbour_means(values, votes, counts.min(), folds.split(values, classes, groups))
    return balanced_accuracy(classes, predicted.argmax(axis=1)), 1 / len(names)


def held_out_correlation(values: Array, targets: Array, groups: Array) -> float:
    """Pearson's r between the targets and the means of their neighbours' from other groups."""
    folds = _grouped(groups).split(values, groups=groups)
    return float(
        np.corrcoef(_neighbour_means(values, targets, len(values) // 2, folds), targets)[0, 1]
    )


def _grouped(groups: Array) -> Any:
    from sklearn.model_selection import GroupKFold

    if (count := len(np.unique(groups))) < 2:
        raise UnmaskError("all the points are in one group, so none can be held out; give more")
    return GroupKFold(min(FOLDS, count))


def _neighbour_means(
    values: Array, targets: Array, rarest: int, folds: Iterable[tuple[Array, Array]]
) -> Array:
    """For each point, the mean target of its neighbours in the other folds."""
    from sklearn.neighbors import KNeighborsRegressor

    neighbours = int(np.sqrt(rarest)) | 1  # Odd, and few enough for the rarest class to win.
    means = np.empty_like(targets)
    for known, unknown in folds:
        voters = KNeighborsRegressor(min(neighbours, len(known)))
        means[unknown] = voters.fit(values[known], targets[known]).predict(values[unknown])
    return means
