"""The camera, rasteriser and skeleton, against naive references and physical constraints."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from gaitpipe.datasets.synthetic.camera import (
    FOCAL_LENGTH,
    PRINCIPAL_ROW,
    Camera,
    align_ellipses,
    project_figure,
)
from gaitpipe.datasets.synthetic.figure import Figure
from gaitpipe.datasets.synthetic.masks import THRESHOLD, render_masks
from gaitpipe.datasets.synthetic.motion import compute_skeleton
from gaitpipe.datasets.synthetic.traits import draw_trait_values, make_rng, make_traits

STRIDES = np.linspace(0, 2, 200, endpoint=False)


def project_points(points, camera):
    """A pinhole camera whose optical axis starts along −x, built from SciPy's rotations."""
    angles = [camera.azimuth, -camera.pitch, camera.roll]
    rotation = Rotation.from_euler("ZYX", angles, degrees=True)
    azimuth = np.radians(camera.azimuth)
    position = [camera.distance * np.cos(azimuth), camera.distance * np.sin(azimuth), camera.height]
    back, right, up = rotation.inv().apply(points - position).T
    return FOCAL_LENGTH * np.column_stack([right, -up]) / -back[:, None] + (160, PRINCIPAL_ROW)


@pytest.mark.parametrize(
    ("camera", "tolerance"),
    [
        *((Camera(azimuth), 0.4) for azimuth in (0, 36, 90, 162, 270)),
        # The ellipses' axes do not follow pitch and roll, so their radii are approximate.
        (Camera(54, distance=7, height=3, pitch=17, roll=2), 1.5),
    ],
)
def test_an_ellipse_bounds_the_pinhole_image_of_its_ellipsoid(camera, tolerance):
    rng = np.random.default_rng(camera.azimuth)
    centres = rng.uniform((-1.5, -0.3, 0), (1.5, 0.3, 1.8), (1, 5, 2, 3))
    radii = rng.uniform(0.03, 0.18, (5, 2, 3))
    sphere = rng.standard_normal((20_000, 3))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    ellipses = project_figure(Figure(centres, radii, np.zeros(5)), camera)[0]
    for end in np.ndindex(5, 2):
        pixels = project_points(centres[0][end] + radii[end] * sphere, camera)
        centre, half_size = ellipses[end].reshape(2, 2)
        np.testing.assert_allclose(pixels.min(axis=0), centre - half_size, atol=tolerance)
        np.testing.assert_allclose(pixels.max(axis=0), centre + half_size, atol=tolerance)


def rasterise_hull(ends, shape):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)[:, None, None]
    outline = ends[:, :2] + ends[:, 2:] * np.dstack([np.cos(angles), np.sin(angles)])
    pixels = np.dstack(np.indices(shape)[::-1]) + 0.5
    return Delaunay(outline.reshape(-1, 2)).find_simplex(pixels) >= 0


@pytest.mark.slow
def test_masks_are_thresholded_blurred_hulls_even_across_the_image_edge():
    rng = np.random.default_rng(0)
    ellipses = rng.uniform((-10, -10, 3, 3), (90, 70, 9, 9), (8, 3, 2, 4))
    contrasts = np.array([1, 0.8, 0.3])
    gains = np.ones((60, 80), np.float32)
    gains[20:26] = 0.45
    masks = render_masks(ellipses, contrasts, gains, 0.0, rng)
    for mask, solids in zip(masks, ellipses, strict=True):
        padded = solids + np.array([1, 1, 0, 0])
        hulls = np.array([rasterise_hull(ends, (62, 82)) for ends in padded])
        blurred = uniform_filter((contrasts[:, None, None] * hulls).max(axis=0))[1:-1, 1:-1]
        expected = blurred * gains > THRESHOLD
        assert (mask != 255 * expected).sum() <= 0.03 * expected.sum()


def test_aligned_figures_fill_the_height():
    ellipses = np.random.default_rng(0).uniform(2, (50, 90, 5, 5), (4, 9, 2, 4))
    aligned = align_ellipses(ellipses, (128, 88))
    rows, half_heights = aligned[..., 1], aligned[..., 3]
    np.testing.assert_allclose((rows - half_heights).min(axis=(1, 2)), 0, atol=1e-9)
    np.testing.assert_allclose((rows + half_heights).max(axis=(1, 2)), 128)


@pytest.fixture(params=[(1, 0.5), (2, 1.0), (3, 1.0), (4, 1.3)], ids=str)
def walker(request):
    subject, pace = request.param
    traits = make_traits(draw_trait_values(make_rng(subject), make_rng("take")))
    return traits, compute_skeleton(traits, STRIDES, pace, np.ones((2, len(STRIDES))))


def test_a_planted_foot_does_not_slide_and_the_lower_foot_is_on_the_floor(walker):
    _, joints = walker
    assert np.ptp(joints.heels[0, :30], axis=0).max() < 1e-9
    assert np.ptp(joints.toes[0, 10:60], axis=0).max() < 1e-9
    min_heights = np.minimum(joints.heels, joints.toes)[..., 2].min(axis=0)
    np.testing.assert_allclose(min_heights, 0, atol=1e-9)


def test_bones_keep_their_length(walker):
    traits, joints = walker
    for start, end, length in [
        (joints.hips, joints.knees, traits.leg_length / 2),
        (joints.knees, joints.ankles, traits.leg_length / 2),
        (joints.shoulders, joints.elbows, 0.55 * traits.arm_length),
        (joints.elbows, joints.wrists, 0.45 * traits.arm_length),
    ]:
        np.testing.assert_allclose(np.linalg.norm(end - start, axis=-1), length, rtol=0.05)


def test_knees_bend_forwards_and_arms_swing_in_antiphase_with_the_legs(walker):
    _, joints = walker
    assert (joints.knees > (joints.hips + joints.ankles) / 2)[..., 0].all()
    legs, arms = (joints.ankles - joints.hips)[..., 0], (joints.wrists - joints.shoulders)[..., 0]
    assert np.corrcoef(legs[0], arms[0])[0, 1] < -0.7
    assert np.corrcoef(legs[0], arms[1])[0, 1] > 0.7
