import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

from gaitpipe.errors import GaitpipeError
from gaitpipe.learning import grassmann
from gaitpipe.learning.grassmann import Subspace, compute_kernels, compute_subspace

ranks = st.lists(st.integers(1, 6), min_size=1, max_size=6)


def make_sets(sizes, seed):
    """Make sets of vectors that, like GEIs, are similar and share some zero pixels."""
    generator = np.random.default_rng(seed)
    return [(2 + generator.standard_normal((size, 30))) * (np.arange(30) % 5 > 0) for size in sizes]


def compute_subspaces(sets):
    return [compute_subspace(vectors, len(vectors)) for vectors in sets]


def compute_naive_kernels(first, second):
    def compute_pair(a, b):
        cosines = np.cos(subspace_angles(a.T, b.T))
        (_, s, x), (_, t, y) = np.linalg.svd(a, False), np.linalg.svd(b, False)
        weights = np.outer(s / np.linalg.norm(s), t / np.linalg.norm(t))
        projection = cosines @ cosines / np.sqrt(len(a) * len(b))
        return projection, cosines.max(), (weights * (x @ y.T) ** 2).sum()

    return np.moveaxis([[compute_pair(a, b) for b in second] for a in first], -1, 0)


@given(ranks, ranks, st.integers(0, 999))
def test_kernels_agree_with_scipy_principal_angles(rows, columns, seed):
    first, second = make_sets(rows, seed), make_sets(columns, seed + 1)
    first[0][:, 0] = 1  # A pixel that is non-zero on one side only.
    actual = compute_kernels(compute_subspaces(first), compute_subspaces(second))
    assert_allclose(actual, compute_naive_kernels(first, second), atol=1e-7)


def test_blocking_and_symmetry_do_not_change_values(monkeypatch):
    monkeypatch.setattr(grassmann, "_VECTORS_PER_BLOCK", 7)
    monkeypatch.setattr(grassmann, "_ENTRIES_PER_BATCH", 20)
    sets = make_sets([3, 1, 3, 4, 3, 3, 4, 2, 3], 0)
    actual = compute_kernels(compute_subspaces(sets))
    assert_allclose(actual, compute_naive_kernels(sets, sets), atol=1e-7)
    assert_allclose(actual.diagonal(axis1=1, axis2=2), 1, atol=1e-7)


def test_correlations_of_similar_images_are_more_precise_than_float32():
    generator = np.random.default_rng(0)
    sets = list(generator.random(4096) + 0.01 * generator.standard_normal((4, 3, 4096)))
    expected = compute_naive_kernels(sets, sets)[1]
    assert expected.min() > 0.999
    assert_allclose(compute_kernels(compute_subspaces(sets))[1], expected, rtol=0, atol=5e-9)


@pytest.mark.parametrize("gap", [0, 1e-5, 1e-3, 1e-2, 3e-2, 0.1])
def test_smallest_angle_is_found_if_next_angle_nearly_ties(gap):
    angles, axes, energies = np.array([[0.5], [0.5 + gap], [1.2]]), np.eye(6), np.full(3, 1 / 3)
    rotated = np.cos(angles) * axes[:3] + np.sin(angles) * axes[3:]
    kernels = compute_kernels([Subspace(axes[:3], energies)], [Subspace(rotated, energies)])
    assert kernels[1, 0, 0] == pytest.approx(np.cos(0.5), abs=1e-7)


def test_unweighted_kernels_are_independent_of_basis():
    original = compute_subspaces(make_sets([4, 4, 4], 0))
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((4, 4)))[0]
    rotated = [Subspace(rotation @ basis, energies) for basis, energies in original]
    expected = compute_kernels(original)[:2]
    assert_allclose(compute_kernels(rotated, original)[:2], expected, atol=1e-7)


def test_basis_spans_leading_singular_vectors():
    [vectors] = make_sets([6], 0)
    basis, expected = compute_subspace(vectors, 3).basis, np.linalg.svd(vectors)[2][:3]
    assert_allclose(abs(basis @ expected.T), np.eye(3), atol=1e-5)


def test_duplicate_image_adds_no_direction():
    [vectors] = make_sets([2], 0)
    duplicated = np.float32([*vectors, vectors[0], vectors.mean(axis=0)])
    assert len(compute_subspace(duplicated, 4).basis) == 2


def test_blank_set_has_zero_kernels():
    blank, others = compute_subspaces([np.zeros((3, 30))]), compute_subspaces(make_sets([1, 3], 0))
    assert not compute_kernels(blank, others).any()
    assert not compute_kernels(others, blank).any()


def test_images_of_different_sizes_are_refused():
    with pytest.raises(GaitpipeError, match="30 and 40 pixels"):
        compute_kernels(compute_subspaces([np.ones((1, 40))]), compute_subspaces(make_sets([2], 0)))
