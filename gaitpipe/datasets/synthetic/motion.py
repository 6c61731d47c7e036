"""A skeleton that walks along x, with y to its left and z up, in units of its stature.

The foot trajectories are prescribed: heel strike, flat foot, toe-off and swing. The knees follow by
inverse kinematics, so a planted foot does not slide.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from gaitpipe.datasets.synthetic.traits import Traits

SIDE_SIGNS = np.array([[1.0], [-1.0]])  # Left, right.
TOE_OFF_PHASE = 0.61  # The cycle starts at heel strike.
ANKLE_HEIGHT = 0.046
SHOULDER_HEIGHT = 0.822

# The sole's angle to the floor through the cycle, in degrees; positive is toes up.
_FOOT_PHASES = (0, 0.04, 0.09, 0.3, 0.4, 0.5, 0.56, 0.61, 0.66, 0.72, 0.8, 0.88, 0.96, 1)
_FOOT_PITCHES = (20, 9, 0, 0, -6, -20, -37, -58, -68, -56, -29, -3, 19, 20)


class Skeleton(NamedTuple):
    """Joints of shape (frames, 3), then pairs (left, right) of shape (2, frames, 3)."""

    pelvis: ndarray
    waist: ndarray
    chest: ndarray
    neck: ndarray
    head: ndarray
    shoulders: ndarray
    elbows: ndarray
    wrists: ndarray
    hips: ndarray
    knees: ndarray
    ankles: ndarray
    heels: ndarray
    toes: ndarray


def compute_skeleton(
    traits: Traits, strides: ndarray, pace: float, swing_gains: ndarray
) -> Skeleton:
    """Compute the joint positions in each frame.

    Parameters
    ----------
    traits : Traits
    strides : ndarray of shape (frames,)
        Gait cycles walked. The left heel strikes at whole numbers.
    pace : float
        Speed relative to the walker's normal speed. The stride grows with its square root.
    swing_gains : ndarray of shape (2, frames)
        A factor on each arm's swing.
    """
    stride_scale = pace**0.5
    stride = traits.stride_length * stride_scale
    cycles = strides + np.array([[0], [0.5]])
    ankles, heels, toes = _compute_feet(traits, cycles, stride_scale)

    # Inverted pendulum: the pelvis is lowest where the leading heel just reaches the floor.
    leg = traits.leg_length
    max_height = ANKLE_HEIGHT + leg * np.cos(np.radians(traits.stance_flexion / 2))
    heel_distance = traits.foot_lead * stride - 0.012
    min_height = max_height + 0.006 - leg + np.sqrt(leg**2 - heel_distance**2)
    rise = 0.5 + 0.5 * np.cos(4 * np.pi * (strides - 0.28))
    sway = traits.pelvis_sway / stride_scale * np.sin(2 * np.pi * (strides - 0.05))
    pelvis = _stack_xyz(stride * strides, sway, min_height + (max_height - min_height) * rise)
    yaw = np.radians(traits.pelvis_yaw * stride_scale) * np.cos(2 * np.pi * cycles)
    hips = pelvis + _stack_xyz(0.05 * yaw, 0.048 * SIDE_SIGNS, 0)

    trunk_length = SHOULDER_HEIGHT - ANKLE_HEIGHT - leg
    pitch = traits.trunk_pitch + 3 * (pace - 1) + 0.7 * np.cos(4 * np.pi * (strides - 0.1))
    spine = trunk_length * _stack_xyz(np.radians(pitch), np.radians(traits.trunk_roll) + sway, 1)
    neck = pelvis + spine
    width = traits.shoulder_width
    shoulders = neck + _stack_xyz(-width * yaw, width * SIDE_SIGNS, -traits.shoulder_drop)
    elbows, wrists = _compute_arms(traits, shoulders, cycles, swing_gains * stride_scale)
    return Skeleton(
        pelvis=pelvis,
        waist=pelvis + traits.waist_level * spine + (traits.lumbar_offset, 0, 0),
        chest=pelvis + traits.chest_level * spine + (traits.chest_offset, 0, 0),
        neck=neck,
        head=neck + _stack_xyz(traits.head_offset, 0, traits.neck_length),
        shoulders=shoulders,
        elbows=elbows,
        wrists=wrists,
        hips=hips,
        knees=_compute_knees(traits, hips, ankles),
        ankles=ankles,
        heels=heels,
        toes=toes,
    )


def _compute_feet(
    traits: Traits, cycles: ndarray, stride_scale: float
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the ankles, and the points of the soles under the heels and the toes."""
    cycle_index, phase = np.divmod(cycles, 1)
    pitch = np.radians(np.interp(phase, _FOOT_PHASES, _FOOT_PITCHES))
    pitch *= np.where(
        pitch > 0,
        traits.heel_strike_scale * stride_scale,
        traits.push_off_scale * stride_scale**0.5,
    )
    swing_phase = np.clip((phase - TOE_OFF_PHASE) / (1 - TOE_OFF_PHASE), 0, 1)
    travel = 0.5 - 0.5 * np.cos(np.pi * swing_phase**0.92)
    strides = cycle_index + travel + traits.foot_lead - np.array([[0], [0.5]])
    arc = np.sin(np.pi * swing_phase)
    footprint = _stack_xyz(
        traits.stride_length * stride_scale * strides,
        SIDE_SIGNS * (traits.step_width + 0.012 * arc),
        traits.foot_clearance * arc**0.7,
    )

    heading = SIDE_SIGNS * np.radians(traits.toe_out)
    forward, up = _stack_xyz(np.cos(heading), np.sin(heading), 0), np.array([0, 0, 1])
    cos, sin = np.cos(pitch)[..., None], np.sin(pitch)[..., None]
    sole, normal = cos * forward + sin * up, cos * up - sin * forward
    heel, toe = -0.022 * traits.foot_scale, 0.098 * traits.foot_scale
    pivot = np.where(sin > 0, heel, toe)
    arch = footprint + pivot * (forward - sole)
    return arch + ANKLE_HEIGHT * normal, arch + heel * sole, arch + toe * sole


def _compute_knees(traits: Traits, hips: ndarray, ankles: ndarray) -> ndarray:
    """Solve two-link inverse kinematics for a thigh and a shank of equal length."""
    leg = ankles - hips
    length = np.linalg.norm(leg, axis=-1, keepdims=True)
    squared_offset = (traits.leg_length**2 - length**2) / 4
    # A smooth max(x, 0) keeps the knee's velocity continuous as the leg straightens.
    offset = np.sqrt((squared_offset + np.hypot(squared_offset, 2e-4)) / 2)
    lateral = SIDE_SIGNS * traits.leg_length * np.radians(traits.knee_abduction)
    return hips + leg / 2 + offset * _stack_xyz(-leg[..., 2], lateral, leg[..., 0]) / length


def _compute_arms(
    traits: Traits, shoulders: ndarray, cycles: ndarray, gains: ndarray
) -> tuple[ndarray, ndarray]:
    """Return the elbows and wrists. An arm is in antiphase with the leg of its side."""
    gains = gains * (1 + SIDE_SIGNS * traits.arm_asymmetry)
    upper = traits.arm_swing_bias - gains * traits.arm_swing * np.cos(2 * np.pi * cycles)
    elbow_swing = gains * traits.elbow_swing * np.cos(2 * np.pi * (cycles - 0.04))
    lower = upper + traits.elbow_flexion - elbow_swing
    elbows = shoulders + 0.55 * traits.arm_length * _compute_direction(upper, traits.arm_abduction)
    forearms = 0.45 * traits.arm_length * _compute_direction(lower, traits.forearm_abduction)
    return elbows, elbows + forearms


def _compute_direction(flexion: ndarray, abduction: float) -> ndarray:
    """Return unit vectors rotated from −z by these angles in degrees."""
    flexion, abduction = np.radians(flexion), np.radians(abduction)
    sagittal = np.cos(abduction)
    return _stack_xyz(
        sagittal * np.sin(flexion), SIDE_SIGNS * np.sin(abduction), -sagittal * np.cos(flexion)
    )


def _stack_xyz(x: ndarray | float, y: ndarray | float, z: ndarray | float) -> ndarray:
    vectors = np.empty((*np.broadcast(x, y, z).shape, 3))
    vectors[..., 0], vectors[..., 1], vectors[..., 2] = x, y, z
    return vectors
