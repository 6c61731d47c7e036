"""Domain-randomised walks for pretraining: subjects, outfits, cameras and segmentation errors."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from gaitpipe.datasets.synthetic.camera import Camera, align_ellipses, project_figure
from gaitpipe.datasets.synthetic.clothing import BAG_KINDS, Bag, Legwear, Outfit, Top
from gaitpipe.datasets.synthetic.figure import SHADOW, Figure, build_figure
from gaitpipe.datasets.synthetic.masks import draw_smooth_field, render_masks
from gaitpipe.datasets.synthetic.motion import compute_skeleton
from gaitpipe.datasets.synthetic.traits import (
    DETAIL_DEFAULTS,
    DETAIL_DEVIATIONS,
    DETAIL_TRAITS,
    TRAITS,
    draw_take_effects,
    draw_trait_values,
    draw_truncated_normal,
    make_rng,
    make_traits,
    perturb_trait_values,
)

# A prime, so that evenly spaced frames have distinct phases for any smaller number of cycles.
FRAME_COUNT = 13
OUTFIT_CHANGE_PROBABILITY = 0.35
BAG_PROBABILITY = 0.25
MAX_ELEVATION = 20  # Degrees.
ROLL_DEVIATION = 1.5  # Degrees.
SEGMENTATION_ERROR_PROBABILITY = 0.5
_MARGIN = 5  # Pixels above and below the figure.
_GAIN_FIELD_SIZE = 512

# Offsets from the means in `traits`, which bring the mean GEI of each view closer to real ones.
MEAN_OFFSETS = {
    "leg_length": -0.008,
    "arm_length": -0.012,
    "neck_length": -0.003,
    "head_scale": 0.07,
    "hair_length": -0.3,
    "waist_width": 0.005,
    "limb_scale": 0.06,
    "trunk_pitch": -1,
    "head_offset": 0.004,
    "stride_length": 0.03,
    "foot_lead": 0.015,
    "push_off_scale": -0.1,
    "foot_clearance": -0.004,
    "toe_out": -3,
    "arm_swing": 2.5,
    "elbow_flexion": -3,
    "arm_abduction": 4,
    "forearm_abduction": -3,
    "shoulder_scale": -0.1,
    "jaw_scale": 0.1,
    "chest_offset": -0.003,
    "ankle_scale": 0.2,
}
# How a top's cut changes traits: the change per unit of padding, and the deviation between tops.
_CUT_EFFECTS = {
    "shoulder_width": (0.25, 0.003),
    "chest_depth": (0, 0.004),
    "waist_depth": (0, 0.004),
    "hip_depth": (0, 0.004),
    "lumbar_offset": (0, 0.005),
    "arm_abduction": (100, 1.2),
    "forearm_abduction": (0, 2),
    "shoulder_drop": (0, 0.005),
    "shoulder_scale": (0, 0.1),
    "nape_scale": (-8, 0.12),
    "chest_level": (0, 0.04),
    "waist_level": (0, 0.06),
    "chest_offset": (-0.15, 0.005),
    "arm_scale": (14, 0.1),
    "hand_scale": (6, 0.1),
}
_CUT_SLOPES, _CUT_DEVIATIONS = np.array(list(_CUT_EFFECTS.values())).T
_MEAN_PADDING = 0.006  # Of a top that is not a coat.


class Subject(NamedTuple):
    """What all walks of a subject share."""

    values: ndarray  # Of `TRAITS`.
    details: ndarray  # Of `DETAIL_TRAITS`.
    outfit: Outfit
    cut: ndarray  # Of the outfit's top: a standard normal value for each of `_CUT_EFFECTS`.


class RandomWalk(NamedTuple):
    """A walk towards the left of the image, with its ground truth."""

    masks: ndarray  # Uint8 (FRAME_COUNT, height, width), with values 0 and 255.
    strides: ndarray  # (FRAME_COUNT,): gait cycles walked, from a left heel strike.
    camera: Camera
    outfit: Outfit


def draw_subject(rng: Generator) -> Subject:
    """Draw a new subject with a default outfit."""
    values = draw_trait_values(rng, rng) + [MEAN_OFFSETS.get(name, 0) for name in TRAITS]
    details = DETAIL_DEFAULTS + DETAIL_DEVIATIONS * draw_truncated_normal(rng, len(DETAIL_TRAITS))
    details += [MEAN_OFFSETS.get(name, 0) for name in DETAIL_TRAITS]
    outfit = Outfit(_draw_top(rng, 0.15), _draw_legwear(rng))
    return Subject(values, details, outfit, draw_truncated_normal(rng, len(_CUT_EFFECTS)))


def render_random_walk(subject: Subject, rng: Generator) -> RandomWalk:
    """Render a walk of `subject` with a random outfit, speed, camera and segmentation quality."""
    values, outfit, cut = subject.values + draw_take_effects(rng), subject.outfit, subject.cut
    if rng.random() < OUTFIT_CHANGE_PROBABILITY:
        legwear = _draw_legwear(rng) if rng.random() < 0.4 else outfit.legwear
        outfit = Outfit(_draw_top(rng, 0.7), legwear)
        cut = draw_truncated_normal(rng, len(_CUT_EFFECTS))
        values = perturb_trait_values(values, rng, 0.3)
    swing_gains = rng.normal(1, 0.12, (2, 1))
    if rng.random() < BAG_PROBABILITY:
        bag = _draw_bag(rng)
        outfit = outfit._replace(bag=bag)
        if bag.kind != "backpack":
            swing_gains[bag.side] *= rng.uniform(0.1, 0.8)
    pace = np.exp(rng.normal(0, 0.2 if rng.random() < 0.2 else 0.05)).clip(0.6, 1.4)
    strides = rng.random() + np.arange(FRAME_COUNT) * rng.integers(1, 5) / FRAME_COUNT
    traits = make_traits(values, subject.details)
    offsets = _CUT_SLOPES * (outfit.top.padding - _MEAN_PADDING) + _CUT_DEVIATIONS * cut
    for name, offset in zip(_CUT_EFFECTS, offsets.tolist(), strict=True):
        vars(traits)[name] += offset
    figure = build_figure(traits, compute_skeleton(traits, strides, pace, swing_gains), outfit)
    figure.centres[..., 0] -= figure.centres[:, 0, 0, 0].mean()
    camera = _draw_camera(rng)
    return RandomWalk(_segment_figure(figure, camera, rng), strides, camera, outfit)


def _draw_top(rng: Generator, coat_probability: float) -> Top:
    if rng.random() < coat_probability:
        collar_radius = rng.uniform(0.03, 0.06) * (rng.random() < 0.6)
        hem_length = rng.uniform(0.4, 1) if rng.random() < 0.25 else rng.uniform(0.05, 0.4)
        return Top(rng.uniform(0.008, 0.032), hem_length, collar_radius)
    collar_radius = rng.uniform(0.03, 0.05) * (rng.random() < 0.2)
    return Top(rng.uniform(0, 0.012), rng.uniform(0.01, 0.35), collar_radius)


def _draw_legwear(rng: Generator) -> Legwear:
    return Legwear(rng.uniform(0.002, 0.016), rng.uniform(0.6, 1.3) * (rng.random() < 0.04))


def _draw_bag(rng: Generator) -> Bag:
    kind = BAG_KINDS[rng.choice(3, p=[0.3, 0.5, 0.2])]
    return Bag(kind, int(rng.integers(2)), rng.uniform(0.8, 1.5), rng.uniform(-1.5, 1.5))


def _draw_camera(rng: Generator) -> Camera:
    distance, elevation = rng.uniform(5, 12), MAX_ELEVATION * rng.random() ** 2
    return Camera(
        # Cleaning mirrors walks to the right, except those that are within 10° of the optical axis.
        azimuth=rng.uniform(-10, 190),
        distance=distance,
        height=0.9 + distance * np.tan(np.radians(elevation)),
        pitch=elevation * rng.uniform(0.3, 1),
        roll=rng.normal(0, ROLL_DEVIATION),
    )


def _segment_figure(figure: Figure, camera: Camera, rng: Generator) -> ndarray:
    has_errors = rng.random() < SEGMENTATION_ERROR_PROBABILITY
    height = rng.uniform(55 if has_errors else 90, 130)
    size = int(height) + 2 * _MARGIN, int(0.9 * height)
    ellipses = align_ellipses(project_figure(figure, camera), (height, size[1]))
    ellipses[..., :2] += rng.random((FRAME_COUNT, 1, 1, 2)) + np.array([-0.5, _MARGIN - 0.5])
    contrasts = rng.uniform((0.7, 0.8, 0.7, 0.8, 0.8, 0.1), (1.1, 1.1, 1.15, 1.1, 1.1, 0.45))
    contrasts, gains = contrasts[figure.surfaces], np.ones(size, np.float32)
    if has_errors:
        # A dilated or eroded outline.
        ellipses[..., 2:] = np.maximum(ellipses[..., 2:] + height * rng.normal(0, 0.003), 0.2)
        # Holes, where the background resembles the walker.
        row, column = rng.integers(_GAIN_FIELD_SIZE - size[0], size=2)
        field = _get_gain_field()[row : row + size[0], column : column + size[1]]
        gains -= rng.uniform(0, 0.45) * (field - 0.3).clip(0, 1.3)
        if rng.random() < 0.2:  # Lost feet.
            gains[int(_MARGIN + height * rng.uniform(0.94, 1)) :] *= rng.uniform(0.3, 0.6)
        if rng.random() < 0.25:  # A cast shadow.
            is_shadow = figure.surfaces == SHADOW
            contrasts[is_shadow] = rng.uniform(0.4, 0.9)
            ellipses[:, is_shadow, :, 0] += height * rng.normal(0, 0.03)
            ellipses[:, is_shadow, :, 2] *= rng.uniform(1, 2.5)
            ellipses[:, is_shadow, :, 3] += height * rng.uniform(0, 0.015)
    return render_masks(ellipses, contrasts, gains, rng.uniform(0.04, 0.14), rng)


@cache
def _get_gain_field() -> ndarray:
    return draw_smooth_field(make_rng("gains"), (_GAIN_FIELD_SIZE, _GAIN_FIELD_SIZE), (4, 8))
