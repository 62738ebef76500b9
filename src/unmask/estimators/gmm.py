"""Two Gaussian mixtures a band, for speech and noise (May, Bentsen and Dau 2015, Eqs. 1 to 3).

Covariances are full and features logarithmic: diagonal covariances, or a power law in place of the
logarithm, turn the gain in modulated noise into a loss.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.learning.mixture import fit_mixture, posterior
from unmask.stages import Grid, WithContext, check_bands


def compress(features: Array) -> Array:
    return np.log(features + np.float32(1e-6))


@dataclass(frozen=True, eq=False)
class Gmm:
    """A binary mask from features, (bands, dimensions, frames).

    `mean` and `scale`, (bands, dimensions), standardise the log features. `weights`, (bands,
    2 x components, terms), gives each component's log joint probability as a quadratic in them,
    those of noise first.
    """

    mean: Array
    scale: Array
    weights: Array
    binary = True

    def __post_init__(self) -> None:
        bands, dimensions = self.mean.shape
        terms = (dimensions + 1) * (dimensions + 2) // 2
        if self.scale.shape != self.mean.shape or self.weights.shape[::2] != (bands, terms):
            raise UnmaskError("the GMM's arrays do not fit one another")

    def mask_grid(self, features: Grid) -> Grid:
        check_bands("the GMM", len(self.mean), features)
        return features

    def speech_probability(self, features: Array) -> Array:
        """The posterior probability of speech, (bands, frames)."""
        if features.shape[:-1] != self.mean.shape:
            raise UnmaskError(
                f"the GMM takes {self.mean.shape} features a frame, not {features.shape[:-1]}"
            )
        standard = compress(features)
        standard -= self.mean[..., None]
        standard /= self.scale[..., None]
        return posterior(standard, self.weights)

    def start(self) -> WithContext:
        return WithContext(lambda block: (self.speech_probability(block) > 0.5).astype(np.float32))


def fit_gmm(bands: Iterable[tuple[Array, Array]], components: int, seed: int) -> Gmm:
    """Fit to each band's features, (dimensions, frames), and boolean labels, (frames,)."""
    rng = np.random.default_rng(seed)
    means, scales, weights = [], [], []
    for features, is_speech in bands:
        standard = compress(features)
        means.append(standard.mean(axis=1))
        scales.append(standard.std(axis=1) + np.float32(1e-3))
        standard -= means[-1][:, None]
        standard /= scales[-1][:, None]
        classes = []
        for members in (~is_speech, is_speech):
            classes.append(fit_mixture(standard.compress(members, axis=1), components, rng))
            classes[-1][:, 0] += np.log(max(members.mean(), 1e-30))
        weights.append(np.concatenate(classes))
    return Gmm(np.array(means), np.array(scales), np.array(weights))
