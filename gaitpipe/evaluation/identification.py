"""Closed-set rates of one probe set: by rank, by pair of views and by the angle between them."""

from typing import Any

import numpy as np

from gaitpipe.evaluation.intervals import compute_cell_weights, estimate_rates, sum_by_subject
from gaitpipe.evaluation.ranking import Ranking


def encode_labels(labels: np.ndarray) -> np.ndarray:
    """Return each label's index among the sorted distinct labels."""
    return np.unique(labels, return_inverse=True)[1]


def encode_cells(probes: Ranking) -> np.ndarray:
    """Return each probe's cell index. Cells count equally; a pooled gallery is a single cell."""
    return encode_labels(np.where(probes.gallery_view == "", -1, _encode_view_pairs(probes)))


def sum_hits_by_rank(probes: Ranking, max_rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Sum each subject's contribution to the CMC curve, and its weight.

    Returns
    -------
    hits : ndarray of shape (subjects, max_rank)
    totals : ndarray of shape (subjects, 1)
    """
    subjects, weights = encode_labels(probes.subject), _compute_probe_weights(probes)
    columns = np.minimum(probes.rank - 1, max_rank).astype(int)
    shape = subjects.max() + 1, max_rank + 1
    hits = sum_by_subject(subjects, columns, weights, shape).cumsum(axis=1)
    return hits[:, :-1], hits[:, -1:]


def estimate_mean(probes: Ranking, values: np.ndarray) -> np.ndarray:
    """Estimate the mean over cells of a value in [0, 1] per probe, with its interval: (3,)."""
    subjects, weights = encode_labels(probes.subject), _compute_probe_weights(probes)
    sums, totals = (np.bincount(subjects, terms)[:, None] for terms in (weights * values, weights))
    return estimate_rates(sums, totals)[0]


def estimate_view_rates(probes: Ranking) -> tuple[list[list[Any]], list[list[float]]]:
    """Return the rows of `SetScores.cells` and of `SetScores.differences`."""
    subjects, pairs = encode_labels(probes.subject), _encode_view_pairs(probes)
    _, first, sizes = np.unique(pairs, return_index=True, return_counts=True)
    views = np.column_stack([probes.gallery_view[first], probes.view[first]]).tolist()
    shape = (subjects.max() + 1, len(views))
    hits = sum_by_subject(subjects, pairs, (probes.rank == 1) / sizes[pairs], shape)
    totals = sum_by_subject(subjects, pairs, 1 / sizes[pairs], shape)
    rates = estimate_rates(hits, totals).round(6).tolist()
    by_pair = zip(views, sizes.tolist(), rates, strict=True)

    angles = np.array([_compute_angle(*pair) for pair in views])
    distinct = np.unique(angles[np.isfinite(angles)])
    members = angles[:, None] == distinct
    by_angle = np.column_stack([distinct, estimate_rates(hits @ members, totals @ members)])
    return [[*pair, size, *rate] for pair, size, rate in by_pair], by_angle.round(6).tolist()


def compute_probe_view_rates(probes: Ranking) -> dict[str, float]:
    """Compute the rank-1 rate of each probe view, as a mean over the gallery views."""
    views, view_indices = np.unique(probes.view, return_inverse=True)
    weights = _compute_probe_weights(probes)
    rates = np.bincount(view_indices, weights * (probes.rank == 1))
    rates /= np.bincount(view_indices, weights)
    return dict(zip(views.tolist(), rates.round(6).tolist(), strict=True))


def _compute_probe_weights(probes: Ranking) -> np.ndarray:
    return compute_cell_weights(encode_cells(probes), np.ones(len(probes.rank)))


def _encode_view_pairs(probes: Ranking) -> np.ndarray:
    gallery_views, probe_views = encode_labels(probes.gallery_view), encode_labels(probes.view)
    return encode_labels(gallery_views * len(probe_views) + probe_views)


def _compute_angle(first: str, second: str) -> float:
    """In degrees, from 0 to 180; NaN unless both views are numbers."""
    try:
        return abs((float(first) - float(second) + 180) % 360 - 180)
    except ValueError:
        return np.nan
