"""A TimeFrequency acts as an array, and keeps its axes where they still hold."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

from unmask import Grid, TimeFrequency, UnmaskError

GRID = Grid(np.array([100.0, 500.0, 1000.0, 4000.0]), start_s=0.05, hop_s=0.1)
VALUES = np.random.default_rng(0).random((4, 6), np.float32)
MASK = TimeFrequency(VALUES, GRID, floor=0.03)


@pytest.mark.parametrize(
    "operation",
    [
        lambda m: m > 0.5,
        lambda m: 1 - m,
        lambda m: m * m**2,
        lambda m: VALUES / m,
        lambda m: ~(m > 0.2) | (m == 1),
        lambda m: 20 * np.log10(m),
        lambda m: np.where(m > 0.5, 1, 0.1),
        lambda m: np.clip(m, 0.2, 0.8),
        lambda m: m.clip(0.2).astype(float).round(1),
        lambda m: np.ones_like(m),
        lambda m: m / m.max(axis=1, keepdims=True),
        lambda m: pickle.loads(pickle.dumps(copy.deepcopy(m))),
    ],
)
def test_elementwise_results_keep_their_units(operation):
    result = operation(MASK)
    assert result.grid.matches(GRID) and result.floor == 0.03
    np.testing.assert_array_equal(result.values, operation(VALUES), strict=True)


@pytest.mark.parametrize(
    "operation",
    [
        lambda m: m.mean(),
        lambda m: m.T,
        lambda m: np.median(m, axis=0),
        lambda m: np.concatenate([m, m], axis=1),
        lambda m: np.add.reduce(m),
        lambda m: np.eye(4) @ m,
        lambda m: m[m > 0.5],
        lambda m: m[[0, 2]],
        lambda m: np.where(m > 0.5),
        lambda m: [*m],
        lambda m: (len(m), m.ndim, m.size, m.dtype.itemsize, *m.shape),
        np.asarray,
    ],
)
def test_other_results_are_plain(operation):
    result = operation(MASK)
    assert type(result) is type(operation(VALUES))
    np.testing.assert_array_equal(result, operation(VALUES))


@given(basic_indices((4, 2, 6), allow_newaxis=True))
def test_any_index_gives_the_arrays_values_at_their_own_times_and_bands(key):
    places = GRID.centres_hz[:, None, None] + np.zeros((2, 1)) + 1j * GRID.times_s(6)
    part = TimeFrequency(places, GRID)[key]
    np.testing.assert_array_equal(np.asarray(part), places[key], strict=True)
    if isinstance(part, TimeFrequency):
        assert np.allclose(part.values.imag, part.times_s)
        assert np.allclose(part.values.real.T, part.centres_hz)


def test_slices_keep_their_axes():
    for part in MASK[1:3, 2::2], MASK[1:3][..., 2::2]:
        assert part.centres_hz.tolist() == [500, 1000]
        np.testing.assert_allclose(part.times_s, [0.25, 0.45])


def test_it_can_be_changed_in_place():
    mask = MASK.copy()
    mask[mask < 0.5] = 0
    mask *= 2
    np.testing.assert_array_equal(mask.values, np.where(VALUES < 0.5, 0, 2 * VALUES))
    assert VALUES.all()


def test_values_on_different_units_are_not_combined():
    with pytest.raises(UnmaskError, match="different units"):
        MASK[:, 1:] * MASK[:, :-1]
    with pytest.raises(UnmaskError, match=r"\(6, 4\) do not lie on 4 bands"):
        TimeFrequency(VALUES.T, GRID)


def test_a_plane_is_the_same_on_another_grid():
    def plane(grid, frames):
        return grid.centres_hz[:, None] / 1000 + grid.times_s(frames)

    other = Grid(np.array([300.0, 2000.0, 3000.0]), 0.1, 0.07)
    moved = TimeFrequency(plane(GRID, 6), GRID).on(other, 5)
    np.testing.assert_allclose(moved.values, plane(other, 5), rtol=1e-6)
