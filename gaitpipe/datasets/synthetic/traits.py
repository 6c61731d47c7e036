"""The parameters of a walker's shape and motion, and their distribution."""

from types import SimpleNamespace

import numpy as np

MEAN_PERIOD = 1.07  # Seconds per gait cycle.

# Lengths are fractions of the stature unless a unit is given, and angles are in degrees.
# trait = mean ± sex + mass × z₁ + subject × z₂ + take × z₃, where the z are standard normal, z₁ is
# shared by all traits of a subject, and the sign is + for a woman.
# The order of the rows fixes the order of the random draws, and so every generated mask.
# fmt: off
TRAITS = {
    #                     mean    sex     mass    subject take
    "stature":           (1.69,   -0.06,  0,      0.055,  0),       # metres
    "leg_length":        (0.475,  -0.002, 0,      0.011,  0),       # hip to ankle
    "arm_length":        (0.325,  -0.003, 0,      0.010,  0),       # shoulder to wrist
    "neck_length":       (0.103,  0,      -0.002, 0.005,  0.001),   # shoulders to mid-head
    "head_scale":        (1.06,   0,      0.01,   0.05,   0),
    "hair_length":       (0.45,   0.4,    0,      0.3,    0.03),    # 1 reaches the shoulders
    "shoulder_width":    (0.095,  -0.004, 0.003,  0.005,  0.001),   # half widths
    "waist_width":       (0.086,  -0.003, 0.007,  0.004,  0.001),
    "hip_width":         (0.098,  0.003,  0.005,  0.003,  0.0005),
    "chest_depth":       (0.071,  0.001,  0.005,  0.005,  0.001),   # half depths
    "waist_depth":       (0.066,  -0.002, 0.007,  0.004,  0.001),
    "hip_depth":         (0.069,  0.001,  0.004,  0.003,  0.0005),
    "limb_scale":        (1.05,   -0.02,  0.06,   0.04,   0),       # thickness
    "foot_scale":        (1,      -0.04,  0,      0.04,   0),       # length
    "trunk_pitch":       (2,      -0.5,   -0.4,   2.3,    0.8),
    "lumbar_offset":     (0.008,  0.002,  0.002,  0.005,  0.0005),  # waist ahead of the spine
    "head_offset":       (0.018,  -0.002, 0,      0.009,  0.003),   # head ahead of the shoulders
    "head_pitch":        (5,      0,      0,      7,      5),
    "trunk_roll":        (0,      0,      0,      1.3,    0.6),
    "stride_length":     (0.73,   -0.01,  -0.005, 0.045,  0.018),
    "period":            (MEAN_PERIOD, -0.03, 0,  0.06,   0.02),    # seconds
    "foot_lead":         (0.21,   0,      0,      0.009,  0.004),   # strides, hip to landing foot
    "stance_flexion":    (9,      0,      0,      3,      1),       # of the knee
    "heel_strike_scale": (1,      -0.05,  0,      0.18,   0.03),    # pitch of the foot
    "push_off_scale":    (1,      0,      0,      0.09,   0.02),
    "foot_clearance":    (0.016,  0,      0,      0.005,  0.001),
    "step_width":        (0.027,  -0.004, 0.003,  0.006,  0.002),   # half width
    "toe_out":           (7,      -2,     1,      5,      0.7),
    "knee_abduction":    (2,      -4,     0,      6,      0.5),
    "pelvis_sway":       (0.011,  -0.001, 0.001,  0.003,  0.001),
    "pelvis_yaw":        (5,      0,      0,      1.5,    0.4),     # against the shoulders
    "arm_swing":         (13,     0.5,    0,      4.5,    2),
    "arm_swing_bias":    (-7,     0,      0,      3,      1.1),
    "arm_asymmetry":     (0.08,   0,      0,      0.2,    0.06),
    "elbow_flexion":     (20,     1,      0,      5,      1.3),
    "elbow_swing":       (12,     1,      0,      4,      1.3),
    "arm_abduction":     (7,      0,      1,      2,      0.7),
    "forearm_abduction": (3,      2.5,    0,      4,      1),
}
# Further shape parameters, which only `randomisation` varies. Archives use the defaults.
DETAIL_TRAITS = {
    #                     default subject
    "shoulder_drop":     (0.034,  0.006),   # below the base of the neck
    "shoulder_scale":    (1,      0.1),
    "nape_scale":        (1,      0.1),
    "neck_scale":        (1,      0.08),
    "skull_depth_scale": (1,      0.05),
    "skull_width_scale": (1,      0.05),
    "jaw_scale":         (1,      0.08),
    "chest_level":       (0.7,    0.03),    # fractions of the spine
    "waist_level":       (0.33,   0.04),
    "chest_offset":      (0,      0.005),   # ahead of the spine
    "chest_width_scale": (1,      0.04),
    "hip_offset":        (-0.006, 0.004),
    "arm_scale":         (1,      0.07),
    "hand_scale":        (1,      0.1),
    "thigh_scale":       (1,      0.06),
    "calf_scale":        (1,      0.06),
    "ankle_scale":       (1,      0.12),
}
# fmt: on

type Traits = SimpleNamespace

MEANS, SEX_EFFECTS, MASS_EFFECTS, SUBJECT_DEVIATIONS, TAKE_DEVIATIONS = np.array(
    list(TRAITS.values())
).T
DETAIL_DEFAULTS, DETAIL_DEVIATIONS = np.array(list(DETAIL_TRAITS.values())).T


def make_rng(*labels: object) -> np.random.Generator:
    """Make a random generator whose stream depends only on `labels`."""
    return np.random.default_rng(int.from_bytes("/".join(map(str, labels)).encode()))


def draw_truncated_normal(rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw standard normal values clipped to ±2.5, which excludes implausible bodies."""
    return rng.standard_normal(size).clip(-2.5, 2.5)


def draw_trait_values(
    subject_rng: np.random.Generator, take_rng: np.random.Generator
) -> np.ndarray:
    """Draw one subject's values of `TRAITS` on one take, in the table's order."""
    values = MEANS + SEX_EFFECTS * subject_rng.choice([-1, 1])
    values += MASS_EFFECTS * draw_truncated_normal(subject_rng, 1)
    subject_effects = SUBJECT_DEVIATIONS * draw_truncated_normal(subject_rng, len(TRAITS))
    return values + (subject_effects + draw_take_effects(take_rng))


def draw_take_effects(rng: np.random.Generator) -> np.ndarray:
    """Draw the offsets of `TRAITS` that hold for a single take."""
    return TAKE_DEVIATIONS * draw_truncated_normal(rng, len(TRAITS))


def perturb_trait_values(values: np.ndarray, rng: np.random.Generator, scale: float) -> np.ndarray:
    """Add noise of `scale` between-subject deviations to the traits that vary between takes."""
    deviations = scale * SUBJECT_DEVIATIONS * (TAKE_DEVIATIONS > 0)
    return values + deviations * draw_truncated_normal(rng, len(TRAITS))


def make_traits(values: np.ndarray, details: np.ndarray = DETAIL_DEFAULTS) -> Traits:
    """Name the `values` of `TRAITS` and the `details` of `DETAIL_TRAITS` as attributes."""
    named_values = zip(
        [*TRAITS, *DETAIL_TRAITS], [*values.tolist(), *details.tolist()], strict=True
    )
    return SimpleNamespace(**dict(named_values))
