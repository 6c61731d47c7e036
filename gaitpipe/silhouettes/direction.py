"""The direction of a walk: −1 for left, 1 for right, 0 where neither is clear."""

import numpy as np

from gaitpipe.silhouettes.cycles import DEFAULT_STEP_FRAMES

MIN_LATERAL_SPEED = 0.07  # Heights per step. A lateral walk makes 0.4, so this is 10° off the axis.
MIN_SOLE_IMBALANCE = 0.03  # How much better the soles must overlap under one shift than the other.


def estimate_direction_from_travel(offsets: np.ndarray, phase: np.ndarray) -> int:
    """Estimate the direction from each figure's x (n,) relative to the frame's centre, in heights.

    That measure undoes perspective, so a walk parallel to the camera's axis has no travel.
    """
    half = len(offsets) // 2
    speeds = np.sort((offsets[-half:] - offsets[:half]) / (phase[-half:] - phase[:half] + 1e-9))
    speed = (speeds[half // 2] + speeds[(half - 1) // 2]) / 2  # np.median takes ten times as long.
    return int(np.sign(speed)) if abs(speed) > MIN_LATERAL_SPEED else 0


def estimate_direction_from_soles(silhouettes: np.ndarray, step: float) -> int:
    """Estimate the direction of aligned silhouettes (n, h, w), whose stance foot slides back."""
    soles = silhouettes[:, -2:].sum(axis=1)
    lag = max(1, round(step / DEFAULT_STEP_FRAMES))
    before, after = soles[:-lag], soles[lag:]
    leftwards = (before[:, 1:] * after[:, :-1]).sum()
    rightwards = (before[:, :-1] * after[:, 1:]).sum()
    imbalance = (leftwards - rightwards) / (leftwards + rightwards + 1e-9)
    return int(np.sign(imbalance)) if abs(imbalance) > MIN_SOLE_IMBALANCE else 0
