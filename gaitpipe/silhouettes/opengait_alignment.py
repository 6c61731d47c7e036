"""The alignment that OpenGait's checkpoints were trained on."""

import numpy as np

SIZE = 64
MIN_PIXEL_SUM = 10_000  # OpenGait drops a frame whose pixel values sum to this or less.


def align_like_opengait(mask: np.ndarray) -> np.ndarray | None:
    """Scale a mask to 64 rows, and centre it on the median column of its foreground.

    Nothing is cleaned or mirrored. Frames of 64 × 64 or 64 × 44 are already aligned, as in
    OpenGait's stores, and keep their values.

    Parameters
    ----------
    mask : ndarray of uint8, shape (height, width)
        The background is 0 and the body 255.

    Returns
    -------
    ndarray of uint8, shape (64, 64), or None for a frame that OpenGait drops.
    """
    if mask.shape in ((SIZE, SIZE), (SIZE, 44)):
        return np.pad(mask, [(0, 0), ((SIZE - mask.shape[1]) // 2,) * 2])
    row_sums = mask.sum(axis=1, dtype=np.uint32)
    if row_sums.sum() <= MIN_PIXEL_SUM:
        return None
    # Other libraries round their cubic interpolation differently, which changes the embeddings.
    import cv2

    top, bottom = np.flatnonzero(row_sums)[[0, -1]]
    width = max(int(SIZE * (mask.shape[1] / (bottom + 1 - top))), 1)
    scaled = cv2.resize(mask[top : bottom + 1], (width, SIZE), interpolation=cv2.INTER_CUBIC)
    cumulative_sums = scaled.sum(axis=0).cumsum()
    centre = int(np.searchsorted(cumulative_sums, cumulative_sums[-1] / 2, side="right"))
    if not 0 < centre < width:
        return None
    return np.pad(scaled, [(0, 0), (SIZE // 2,) * 2])[:, centre : centre + SIZE]
