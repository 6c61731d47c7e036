"""Perspective projection of solids in metres to ellipses (column, row, half width, half height)."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from gaitpipe.datasets.synthetic.figure import Figure

IMAGE_SIZE = 240, 320
FOCAL_LENGTH, PRINCIPAL_ROW = 550, 80  # Pixels.


class Camera(NamedTuple):
    """A pinhole camera that faces the z axis. Angles are in degrees and lengths in metres."""

    azimuth: float  # 0 looks from +x at the walker's front, and 90 at their left side.
    distance: float = 8.0  # Horizontal, from the origin.
    height: float = 1.5
    pitch: float = 0.0  # Positive looks down.
    roll: float = 0.0


def project_figure(figure: Figure, camera: Camera) -> ndarray:
    """Project the ellipsoids to axis-aligned ellipses (frames, solids, 2, 4), in pixels."""
    angles = np.radians([camera.azimuth, camera.pitch, camera.roll])
    (cos, cos_pitch, cos_roll), (sin, sin_pitch, sin_roll) = np.cos(angles), np.sin(angles)
    x, y, z = np.moveaxis(figure.centres, -1, 0)
    forward, right, drop = camera.distance - cos * x - sin * y, cos * y - sin * x, camera.height - z
    scale = FOCAL_LENGTH / (cos_pitch * forward + sin_pitch * drop)
    down = cos_pitch * drop - sin_pitch * forward
    column = IMAGE_SIZE[1] / 2 + scale * (cos_roll * right - sin_roll * down)
    row = PRINCIPAL_ROW + scale * (cos_roll * down + sin_roll * right)

    # The radii are projected along each ellipsoid's viewing ray, which turns as the walker passes.
    ray_xx, ray_yy = (x - camera.distance * cos) ** 2, (y - camera.distance * sin) ** 2
    squared_range = ray_xx + ray_yy
    radius_xx, radius_yy, radius_zz = np.moveaxis(figure.radii, -1, 0) ** 2
    horizontal = (radius_xx * ray_yy + radius_yy * ray_xx) / squared_range
    vertical = radius_zz + (radius_xx + radius_yy - horizontal) * drop**2 / squared_range
    return np.stack([column, row, scale * np.sqrt(horizontal), scale * np.sqrt(vertical)], axis=-1)


def align_ellipses(ellipses: ndarray, size: tuple[float, float]) -> ndarray:
    """Scale each frame's ellipses to the height of `size` (height, width) and centre the torso."""
    column, row, half_width, half_height = np.moveaxis(ellipses, -1, 0)
    top = (row - half_height).min(axis=(1, 2), keepdims=True)
    bottom = (row + half_height).max(axis=(1, 2), keepdims=True)
    weights = half_width * half_height * (row < (top + bottom) / 2)
    centre = np.average(column, axis=(1, 2), weights=weights, keepdims=True)
    aligned = np.stack([column - centre, row - top, half_width, half_height], axis=-1)
    aligned *= (size[0] / (bottom - top))[..., None]
    aligned[..., 0] += size[1] / 2
    return aligned
