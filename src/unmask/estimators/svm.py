"""Spectro-temporal integration of GMM posteriors (May, Bentsen and Dau 2015, sections 2.2, 3.2).

The paper's plus-shaped window spans "8 adjacent frequency channels and 3 time frames". It is read
here as the unit itself, four bands on each side, and one frame on each side: eleven inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmask.core.types import Array
from unmask.estimators.gmm import Gmm
from unmask.stages import Chain, Grid, WithContext

SIDE_BANDS = 4
MOST_FRAMES = 20_000  # Ample for eleven weights; shorter windows give many more.


@dataclass(frozen=True, eq=False)
class GmmSvm:
    """A binary mask: 1 where `weights`, (bands, 11), on the window exceed `thresholds`."""

    gmm: Gmm
    weights: Array
    thresholds: Array
    lookahead_frames = 1
    binary = True

    def mask_grid(self, features: Grid) -> Grid:
        return self.gmm.mask_grid(features)

    def start(self) -> Chain:
        def decide(probabilities: Array) -> Array:
            scores = _scores(self.weights, _plus(probabilities))
            return (scores > self.thresholds[:, None]).astype(np.float32)

        return Chain(WithContext(self.gmm.speech_probability), WithContext(decide, 1, 1))


def _plus(probabilities: Array) -> list[Array]:
    """The window's inputs, each (bands, frames), for all but the first and last frames."""
    present = np.pad(probabilities[:, 1:-1], ((SIDE_BANDS, SIDE_BANDS), (0, 0)))
    across = [present[first : first + len(probabilities)] for first in range(2 * SIDE_BANDS + 1)]
    return [*across, probabilities[:, :-2], probabilities[:, 2:]]


def _scores(weights: Array, inputs: Sequence[Array]) -> Array:
    scores = np.zeros_like(inputs[0])
    for weight, values in zip(weights.T, inputs, strict=True):
        scores += weight[:, None] * values
    return scores


def fit_svm(
    gmm: Gmm, training: Sequence[tuple[Array, Array]], validation: Sequence[tuple[Array, Array]]
) -> GmmSvm:
    """Fit each band's SVM, then its threshold. Both sets hold (features, ideal mask) pairs."""
    from sklearn.svm import LinearSVC

    inputs, labels = _examples(gmm, training)
    step = -(-labels.shape[1] // MOST_FRAMES)
    weights = np.zeros((len(labels), len(inputs)), np.float32)
    weights[:, SIDE_BANDS] = 1  # A band with only one class keeps its own posterior.
    for band, is_speech in enumerate(labels[:, ::step]):
        if 0 < is_speech.mean() < 1:
            svm = LinearSVC(C=1, class_weight="balanced", dual=False, tol=1e-3)
            weights[band] = svm.fit(inputs[:, band, ::step].T, is_speech).coef_[0]
    inputs, labels = _examples(gmm, validation)
    return GmmSvm(gmm, weights, best_thresholds(_scores(weights, list(inputs)), labels))


def _examples(gmm: Gmm, pairs: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    inputs = [
        np.array(_plus(np.pad(gmm.speech_probability(features), ((0, 0), (1, 1)), "edge")))
        for features, _ in pairs
    ]
    return np.concatenate(inputs, axis=-1), np.concatenate([mask for _, mask in pairs], axis=-1)


def best_thresholds(scores: Array, is_speech: Array) -> Array:
    """Each band's threshold on `scores`, (bands, frames), for the best HIT - FA of all bands."""
    order = np.argsort(scores)
    scores, is_speech = (np.take_along_axis(x, order, axis=1) for x in (scores, is_speech))
    # What rejecting everything up to and including each score adds to HIT - FA.
    worth = np.where(is_speech, -1 / max(is_speech.sum(), 1), 1 / max(np.sum(~is_speech), 1))
    merit = np.cumsum(worth, axis=1)
    merit[:, :-1][scores[:, :-1] == scores[:, 1:]] = -np.inf
    best = scores[np.arange(len(scores)), merit.argmax(axis=1)]
    return np.where(merit.max(axis=1) > 0, best, np.finfo(np.float32).min).astype(np.float32)
