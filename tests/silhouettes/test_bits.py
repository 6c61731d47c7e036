import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe.silhouettes.bits import count_overlaps, render_crops

SEEDS = st.integers(0, 2**32 - 1)


def make_random_crops(seed, count, max_height=20):
    rng = np.random.default_rng(seed)
    boxes = rng.integers([0, 0, 1, 1], [10, 90, max_height, 150], (count, 4)).astype(np.int32)
    crops = [rng.random(box[2:]) < 0.6 for box in boxes]
    padded = [np.pad(crop, ((0, 0), (0, -crop.shape[1] % 64))) for crop in crops]
    words = np.packbits(np.concatenate(padded, axis=None), bitorder="little").view(np.uint64)
    return words, boxes, crops


def compute_coverage(source_edges, target_edges):
    """Return the length of each target cell that each source cell covers."""
    overlap = np.minimum.outer(target_edges[1:], source_edges[1:]) - np.maximum.outer(
        target_edges[:-1], source_edges[:-1]
    )
    return overlap.clip(0)


@given(SEEDS, st.sampled_from([(120, 120), (128, 88), (32, 22), (5, 7)]))
def test_each_pixel_is_the_fraction_that_the_figure_covers(seed, size):
    words, boxes, crops = make_random_crops(seed, 3, max_height=200)
    centres = boxes[:, 1] + boxes[:, 3] * 0.37
    images = render_crops(words, boxes, centres, size)
    for image, crop, box, centre in zip(images, crops, boxes, centres, strict=True):
        _, left, height, width = box
        scale = size[0] / height
        rows = compute_coverage(np.arange(height + 1) * scale, np.arange(size[0] + 1))
        edges = (left + np.arange(width + 1) - centre) * scale + size[1] / 2
        expected = rows @ crop @ compute_coverage(edges, np.arange(size[1] + 1)).T
        np.testing.assert_allclose(image, expected, atol=1e-4)


@given(SEEDS, st.integers(-130, 130), st.integers(-22, 22), st.integers(0, 1))
def test_overlaps_are_sums_of_products_of_shifted_frames(seed, dx, dy, dt):
    words, boxes, crops = make_random_crops(seed, 4)
    frames = np.zeros((5, 60, 400), bool)
    for frame, crop, (top, left, height, width) in zip(frames, crops, boxes, strict=False):
        frame[top : top + height, left : left + width] = crop
    expected = (frames & np.roll(frames, (-dt, -dy, -dx), (0, 1, 2))).sum(axis=(1, 2))
    offsets = np.cumsum([0, *boxes[:, 2] * ((boxes[:, 3] + 63) // 64)])
    [counts] = count_overlaps(words, boxes, offsets, np.array([[dx, dy, dt]]))
    assert counts.tolist() == expected[:4].tolist()
