import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gaitpipe.learning.patches import cut_patches, make_windows, merge_patches

shapes = st.tuples(st.integers(1, 12), st.integers(1, 12))


@given(shapes, shapes, st.booleans())
def test_merging_inverts_cutting(image, patch, overlap):
    images = np.random.default_rng(0).random((2, *image))
    windows = make_windows(image, patch, overlap)
    assert_allclose(merge_patches(cut_patches(images, windows), windows), images)


def test_patch_at_edge_moves_inward():
    patches = cut_patches(np.arange(5).reshape(1, 1, 5), make_windows((1, 5), (1, 2), False))
    assert_array_equal(patches[:, 0], [[0, 1], [2, 3], [3, 4]])


def test_overlapping_patches_are_averaged():
    patches = np.array([[[2.0, 2]], [[4, 4]]])
    assert_array_equal(merge_patches(patches, make_windows((3, 1), (2, 1), True)).flat, [2, 3, 4])
