"""GaitBase's two losses. Each is computed for every part, and averaged over the parts."""

import torch
from torch import Tensor
from torch.nn import functional

MARGIN = 0.2
LOGIT_SCALE = 16
LABEL_SMOOTHING = 0.1


def compute_triplet_loss(embeddings: Tensor, subject_count: int) -> Tensor:
    """Compute the mean of max(0, ‖a − p‖ − ‖a − n‖ + 0.2) over the triplets where it is positive.

    Parameters
    ----------
    embeddings : Tensor, shape (subject_count × k, embedding, parts)
        Each subject's k sequences are consecutive. As published, an anchor is its own positive too.
    subject_count : int
    """
    parts = embeddings.float().permute(2, 0, 1)
    squares = parts.square().sum(dim=-1)
    distances = (squares[:, :, None] + squares[:, None] - 2 * parts @ parts.mT).relu().sqrt()
    sequence_count = len(embeddings) // subject_count
    indices = torch.arange(len(embeddings), device=embeddings.device)
    subjects = indices // sequence_count
    positive_indices = subjects[:, None] * sequence_count + indices[:sequence_count]
    positives = distances.take_along_dim(positive_indices[None], dim=2)
    negatives = distances.masked_fill(subjects[:, None] == subjects, torch.inf)
    hinges = (positives[..., None] - negatives[:, :, None] + MARGIN).relu().flatten(1)
    return (hinges.sum(dim=1) / (hinges > 0).sum(dim=1).clamp(min=1)).mean()


def compute_classification_loss(cosines: Tensor, subjects: Tensor) -> Tensor:
    """Compute the smoothed cross-entropy of cosines (n, subjects, parts) and subjects (n,)."""
    targets = subjects[:, None].expand(-1, cosines.shape[2])
    logits = LOGIT_SCALE * cosines.float()
    return functional.cross_entropy(logits, targets, label_smoothing=LABEL_SMOOTHING)
