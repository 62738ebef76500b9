"""Full-covariance Gaussian mixtures, fitted and evaluated 32 samples at a time.

A component's log density is linear in the terms z_i z_j (i <= j) of z = (1, x). The same terms,
weighted by responsibility, are its sufficient statistics, so one pass does both steps of EM.
"""

from functools import cache

import numpy as np

from unmask.core.jit import kernel, kernel_part
from unmask.core.lanes import LANES, aligned_empty, dot, ldexp, load, maximum, round_down, store
from unmask.core.types import Array

KMEANS_ITERATIONS = 15
EM_ITERATIONS = 25
KMEANS_SAMPLES = 8192  # They only start EM, so a sample serves.
SAMPLES_PER_PARAMETER = 10
REGULARISATION = 1e-4
_ABSENT = -1e30
_TILE = 4 * LANES
_pairs = cache(np.triu_indices)  # Making them anew would cost as much as a small step of EM.


def fit_mixture(x: Array, components: int, rng: np.random.Generator) -> Array:
    """Fit standardised samples, (dimensions, samples); gives weights, (components, terms).

    Components that the samples are too few to support get no probability.
    """
    dimensions, samples = x.shape
    terms = (dimensions + 1) * (dimensions + 2) // 2
    weights = np.zeros((components, terms), np.float32)
    weights[:, 0] = _ABSENT
    if samples:
        used = int(np.clip(samples // (SAMPLES_PER_PARAMETER * terms), 1, components))
        subset = x.take(rng.choice(samples, min(samples, KMEANS_SAMPLES), replace=False), axis=1)
        if used == 1:  # One Gaussian is fitted in one step, from any start.
            weights[:1] = refine(x, np.zeros_like(weights[:1]), 1)
        else:
            weights[:used] = refine(x, _kmeans(subset, used), EM_ITERATIONS)
    return weights


def refine(x: Array, weights: Array, iterations: int) -> Array:
    """Run EM from the given weights."""
    for _ in range(iterations):
        weights = quadratic_form(*_parameters(_statistics(x, weights), len(x)))
    return weights


def quadratic_form(shares: Array, means: Array, covariances: Array) -> Array:
    """Weights on the terms that give log(share x Gaussian density) for each component."""
    components, dimensions = means.shape
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("kij,kj->ki", precisions, means)
    form = np.zeros((components, dimensions + 1, dimensions + 1))
    form[:, 1:, 1:] = -precisions * (1 - np.eye(dimensions) / 2)
    form[:, 0, 1:] = linear
    spread = np.linalg.slogdet(2 * np.pi * covariances)[1]
    form[:, 0, 0] = np.log(shares) - (spread + np.sum(linear * means, axis=1)) / 2
    return np.ascontiguousarray(form[:, *_pairs(dimensions + 1)], np.float32)


def _parameters(statistics: Array, dimensions: int) -> tuple[Array, Array, Array]:
    counts = statistics[:, 0] + 1e-10
    moments = np.empty((len(counts), dimensions + 1, dimensions + 1))
    rows, columns = _pairs(dimensions + 1)
    moments[:, rows, columns] = moments[:, columns, rows] = statistics / counts[:, None]
    means = moments[:, 0, 1:]
    covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
    return counts / counts.sum(), means, covariances + REGULARISATION * np.eye(dimensions)


def _kmeans(x: Array, components: int) -> Array:
    """Lloyd's algorithm from the first samples, as EM with narrow round components."""
    dimensions, sharpness = len(x), 1e3
    means = x[:, :components].T.astype(float)
    weights = np.zeros((components, (dimensions + 1) * (dimensions + 2) // 2), np.float32)
    for _ in range(KMEANS_ITERATIONS):
        weights[:, 0] = -sharpness / 2 * np.sum(means**2, axis=1)
        weights[:, 1 : dimensions + 1] = sharpness * means
        statistics = _statistics(x, weights)
        means = statistics[:, 1 : dimensions + 1] / (statistics[:, :1] + 1e-10)
    return quadratic_form(*_parameters(statistics, dimensions))


def _statistics(x: Array, weights: Array) -> Array:
    return _sum_statistics(x, weights, *_scratch(weights))


def posterior(x: Array, weights: Array) -> Array:
    """The summed responsibility of the later half of each band's components, (bands, samples)."""
    x, weights = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(weights, np.float32)
    return _later_half(x, weights, *_scratch(weights[0]))


def _scratch(weights: Array) -> tuple[Array, Array]:
    return aligned_empty(weights.shape[1], _TILE), aligned_empty(len(weights), _TILE)


@kernel_part
def _exp(x: Array) -> Array:
    """For x <= 0, to 4e-6. It stops at 2 ** -60, which keeps later products from denormals."""
    power = maximum(x * 1.4426950408889634, -60.0)
    whole = round_down(power + 0.5, 1.0)
    f = power - whole
    series = 0.0555041 + f * (0.0096181 + f * 0.0013334)
    return ldexp(1.0 + f * (0.6931472 + f * (0.2402265 + f * series)), whole)


@kernel_part
def _respond(x: Array, start: int, weights: Array, terms: Array, shares: Array) -> int:
    """Fill in the terms and responsibilities of one tile; gives its number of samples."""
    dimensions, count = len(x), min(_TILE, x.shape[1] - start)
    if count < _TILE:
        terms[:] = 0  # So the padding adds nothing to any sum.
    for n in range(count):
        terms[0, n] = 1
    for i in range(dimensions):
        source, target = x[i, start:], terms[i + 1]
        for n in range(count):
            target[n] = source[n]
    for lane in range(0, _TILE, LANES):
        row = dimensions + 1
        for i in range(1, dimensions + 1):
            for j in range(i, dimensions + 1):
                store(terms, row, lane, load(terms, i, lane) * load(terms, j, lane))
                row += 1
        zero = load(terms, 0, lane) * 0.0
        largest, last = zero - np.inf, len(weights) - 1
        for k in range(0, len(weights), 2):  # Two at once, so that each load serves both.
            one, other, second = zero, zero, min(k + 1, last)
            for row in range(len(terms)):
                term = load(terms, row, lane)
                one += weights[k, row] * term
                other += weights[second, row] * term
            store(shares, k, lane, one)
            store(shares, second, lane, other)
            largest = maximum(largest, maximum(one, other))
        total = zero
        for k in range(len(weights)):
            share = _exp(load(shares, k, lane) - largest)
            store(shares, k, lane, share)
            total += share
        inverse = 1.0 / total
        for k in range(len(weights)):
            store(shares, k, lane, load(shares, k, lane) * inverse)
    return count


@kernel
def _sum_statistics(x: Array, weights: Array, terms: Array, shares: Array) -> Array:
    statistics = np.zeros(weights.shape)
    for start in range(0, x.shape[1], _TILE):
        _respond(x, start, weights, terms, shares)
        for k in range(len(weights)):
            for row in range(len(terms)):
                total = load(shares, k, 0) * load(terms, row, 0)
                for lane in range(LANES, _TILE, LANES):
                    total += load(shares, k, lane) * load(terms, row, lane)
                statistics[k, row] += dot(total, 1.0)
    return statistics


@kernel
def _later_half(x: Array, weights: Array, terms: Array, shares: Array) -> Array:
    result = np.zeros((len(x), x.shape[2]), np.float32)
    for band in range(len(x)):
        for start in range(0, x.shape[2], _TILE):
            count = _respond(x[band], start, weights[band], terms, shares)
            target = result[band, start:]
            for k in range(len(shares) // 2, len(shares)):
                for n in range(count):
                    target[n] += shares[k, n]
    return result
