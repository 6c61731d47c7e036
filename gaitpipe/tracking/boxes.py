"""From the masks of a track to a smooth box in every source frame."""

import numpy as np
from scipy import ndimage

MIN_ASPECT_RATIO = 0.36  # A box holds the arms and legs of a whole step, not only of one frame.
SMOOTHING_SECONDS = 0.5


def interpolate_boxes(
    frame_numbers: np.ndarray, times: np.ndarray, edges: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """Smooth a track's boxes, and fill the frames in which it was occluded or thinned out.

    Parameters
    ----------
    frame_numbers, times : ndarray of shape (n,)
        The increasing source frame numbers of the detections, and their times in seconds.
    edges : ndarray of shape (n, 4)
        Each mask's top, left, bottom and right, in source pixels.
    size : (int, int)
        The source's height and width, to which the boxes are clipped.

    Returns
    -------
    ndarray of shape (frame_numbers[-1] - frame_numbers[0] + 1, 4)
        Float32 left, top, width and height.
    """
    every_number = np.arange(frame_numbers[0], frame_numbers[-1] + 1)
    top, left, bottom, right = (np.interp(every_number, frame_numbers, edge) for edge in edges.T)
    frame_rate = (len(every_number) - 1) / max(np.ptp(times), 1e-6)
    window = 2 * round(SMOOTHING_SECONDS * frame_rate / 2) + 1
    # The median removes single masks that lack the head or the legs, and keeps steady motion.
    top, bottom, width = (
        ndimage.median_filter(values, window, mode="nearest")
        for values in (top, bottom, right - left)
    )
    margin = (
        np.maximum(np.maximum(width, MIN_ASPECT_RATIO * (bottom - top)) - (right - left), 0) / 2
    )
    left, right = np.clip([left - margin, right + margin], 0, size[1])
    return np.stack([left, top, right - left, bottom - top], axis=1).astype(np.float32)
