"""The body, clothes and bags on a skeleton, as convex hulls of pairs of axis-aligned ellipsoids."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from gaitpipe.datasets.synthetic.clothing import Bag, Outfit
from gaitpipe.datasets.synthetic.motion import Skeleton
from gaitpipe.datasets.synthetic.traits import Traits

SKIN, HAIR, TOP, LEGWEAR, BAG, SHADOW = range(6)

# The centre in each frame, and the radii along x, y and z or one radius for all three.
type Ellipsoid = tuple[ndarray, float | tuple[float, float, float]]
# A surface label and ellipsoids, of which each consecutive pair forms a solid.
type Chain = tuple[int, list[Ellipsoid]]


class Figure(NamedTuple):
    """Solids in metres. Each is the convex hull of the ellipsoids at its two ends."""

    centres: ndarray  # (frames, solids, 2, 3)
    radii: ndarray  # (solids, 2, 3)
    surfaces: ndarray  # (solids,)


def build_figure(traits: Traits, joints: Skeleton, outfit: Outfit) -> Figure:
    """Build the solids of a dressed walker for every frame of `joints`."""
    chains = [*_build_head(traits, joints), *_build_trunk(traits, joints, outfit)]
    for side in (0, 1):
        chains += _build_limbs(traits, joints, outfit, side)
    if outfit.bag:
        chains += _build_bag(traits, joints, outfit.bag)
    solids = [(surface, ends) for surface, chain in chains for ends in pairwise(chain)]
    centres = np.array([[centre for centre, _ in ends] for _, ends in solids])
    radii = np.array(
        [[r if isinstance(r, tuple) else (r, r, r) for _, r in ends] for _, ends in solids]
    )
    surfaces = np.array([surface for surface, _ in solids])
    return Figure(traits.stature * centres.transpose(2, 0, 1, 3), traits.stature * radii, surfaces)


def _interpolate_points(start: ndarray, end: ndarray, fraction: float) -> ndarray:
    return start + fraction * (end - start)


def _build_head(traits: Traits, joints: Skeleton) -> Iterator[Chain]:
    scale, pitch = traits.head_scale, np.radians(traits.head_pitch)
    cos, sin = np.cos(pitch), np.sin(pitch)

    def locate_point(forward: float, up: float) -> ndarray:
        offset = np.array([cos * forward + sin * up, 0, cos * up - sin * forward])
        return joints.head + scale * offset

    depth, width = scale * traits.skull_depth_scale, scale * traits.skull_width_scale
    jaw = scale * traits.jaw_scale
    skull = locate_point(0, 0.018), (0.058 * depth, 0.049 * width, 0.052 * scale)
    chin = locate_point(0.028, -0.04), (0.024 * jaw, 0.028 * jaw, 0.024 * jaw)
    neck_radius = 0.03 * traits.limb_scale**0.5 * traits.neck_scale
    yield SKIN, [(joints.neck, 1.1 * neck_radius), (locate_point(-0.005, -0.02), neck_radius)]
    yield SKIN, [(locate_point(0.008, 0.005), 0.044 * jaw), chin]
    hair_drop = np.array([0.012, 0, 0.07]) * min(max(traits.hair_length, 0), 1.2)
    yield HAIR, [skull, (locate_point(-0.02, 0.01) - hair_drop, 0.038 * scale)]


def _build_trunk(traits: Traits, joints: Skeleton, outfit: Outfit) -> Iterator[Chain]:
    padding, hem_length, collar_radius = outfit.top
    chest_width = 0.9 * traits.shoulder_width * traits.chest_width_scale
    chest = joints.chest, (traits.chest_depth + padding, chest_width + padding, 0.07 + padding / 2)
    # Loose clothes hang from the chest, so they add more at the waist.
    waist_padding = 1.4 * padding
    waist_radii = traits.waist_depth + waist_padding, traits.waist_width + waist_padding, 0.05
    waist = joints.waist, waist_radii
    hip_centre = joints.pelvis + np.array([traits.hip_offset, 0, 0])
    hips = hip_centre, (traits.hip_depth, traits.hip_width, 0.06)
    scale = traits.nape_scale
    nape_radii = 0.036 * scale + padding, 0.05 * scale + padding, 0.026 + padding / 2
    nape = joints.neck - (0.004, 0, 0), nape_radii
    yield TOP, [nape, chest, waist]
    yield LEGWEAR, [waist, hips]
    shoulder_radius = 0.029 * traits.limb_scale * traits.shoulder_scale + 0.6 * padding
    left, right = ((shoulder, shoulder_radius) for shoulder in joints.shoulders)
    yield TOP, [left, nape, right]
    if collar_radius:
        yield TOP, [nape, (joints.neck + np.array([-0.5 * collar_radius, 0, 0.02]), collar_radius)]
    for surface, length in ((TOP, hem_length), (LEGWEAR, outfit.legwear.skirt_length)):
        if length:
            # The hem follows each thigh and spans the gap between the two.
            depth = traits.hip_depth + padding - 0.008 * length
            radii = depth, traits.hip_width - 0.046 + padding, 0.016
            points = _interpolate_points(joints.hips, joints.knees, length)
            yield surface, [waist, (points[0], radii), (points[1], radii), waist]


def _build_limbs(traits: Traits, joints: Skeleton, outfit: Outfit, side: int) -> Iterator[Chain]:
    shoulder, elbow, wrist, hip, knee, ankle, heel, toe = (pair[side] for pair in joints[5:])
    scale, padding = traits.limb_scale, outfit.legwear.padding
    arm_scale, sleeve_padding = scale * traits.arm_scale, 0.6 * outfit.top.padding
    arm = [(shoulder, 0.029), (elbow, 0.025), (wrist, 0.017)]
    yield TOP, [(joint, radius * arm_scale + sleeve_padding) for joint, radius in arm]
    hand_radii = 0.021 * traits.hand_scale, 0.014 * traits.hand_scale, 0.022
    yield SKIN, [(wrist, 0.015), (_interpolate_points(elbow, wrist, 1.42), hand_radii)]
    calf_scale = scale * traits.calf_scale
    leg: list[Ellipsoid] = [
        (hip, 0.053 * scale * traits.thigh_scale + padding / 3),
        (knee, 0.033 * calf_scale + padding),
        (_interpolate_points(knee, ankle, 0.35) - (0.004, 0, 0), 0.031 * calf_scale + padding),
        (_interpolate_points(knee, ankle, 0.93), 0.02 * scale * traits.ankle_scale + padding),
    ]
    yield LEGWEAR, leg
    heel_end = heel + np.array([0, 0, 0.018]), 0.018
    toe_end = toe + np.array([0, 0, 0.013]), (0.02, 0.024, 0.013)
    yield LEGWEAR, [heel_end, (ankle, 0.023), toe_end, heel_end]
    # The contact shadow of the foot, on the floor.
    yield SHADOW, [(point * (1, 1, -0.05), (0.05, 0.05, 0.003)) for point in (heel, toe)]


def _build_bag(traits: Traits, joints: Skeleton, bag: Bag) -> Iterator[Chain]:
    scale, side_sign = bag.scale, 1 - 2 * bag.side
    if bag.kind == "backpack":
        offset = np.array([-traits.chest_depth - 0.025 * scale, 0, 0.015 * bag.offset])
        centre = joints.chest + offset
        top = centre + np.array([0.008, 0, 0.03]), (0.035 * scale, 0.06 * scale, 0.04)
        base = centre - (0, 0, 0.13 * scale), (0.05 * scale, 0.085 * scale, 0.035)
        yield BAG, [top, base]
        return
    if bag.kind == "satchel":
        anchor = joints.shoulders[bag.side]
        offset = np.array([0.06 * bag.offset - 0.02, side_sign * traits.hip_width, 0.03])
        centre = joints.pelvis + offset
    else:
        anchor = _interpolate_points(joints.elbows, joints.wrists, 1.4)[bag.side]
        centre = anchor - (0, 0, 0.09 * scale)
    centre = centre + np.array([0, 0.018 * side_sign, 0])
    radii, half_height = (0.085 * scale, 0.03 * scale, 0.02), np.array([0, 0, 0.05 * scale])
    yield BAG, [(centre + half_height, radii), (centre - half_height, radii)]
    yield BAG, [(anchor, 0.007), (centre + half_height, 0.007)]
