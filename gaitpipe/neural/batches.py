"""Training batches of P subjects by K sequences, drawn from frames that stay on disk."""

import zlib
from collections.abc import Iterable
from typing import IO

import numpy as np
from numpy.random import Generator

from gaitpipe.neural.recipe import Recipe


class FrameSampler:
    """Copies a stream of sequences into a scratch file, and draws batches from its memory map.

    Parameters
    ----------
    sequences : iterable of ndarray of uint8, each of shape (frames, height, width)
    subjects : ndarray of int, shape (sequences,)
        Each sequence's subject, numbered from 0 without gaps.
    scratch : binary file
        An empty file that stays open while batches are drawn.
    """

    def __init__(
        self, sequences: Iterable[np.ndarray], subjects: np.ndarray, scratch: IO[bytes]
    ) -> None:
        self.checksum, lengths = zlib.crc32(subjects.tobytes()), []
        for frames in sequences:
            content = frames.tobytes()
            scratch.write(content)
            self.checksum = zlib.crc32(content, self.checksum)
            lengths.append(len(frames))
        scratch.flush()
        self._offsets = np.cumsum([0, *lengths])
        self._frames = np.memmap(scratch, np.uint8, "r", shape=(sum(lengths), *frames.shape[1:]))
        order = np.argsort(subjects, kind="stable")
        self._sequences_by_subject = np.split(order, np.bincount(subjects).cumsum()[:-1])
        self.subject_count = len(self._sequences_by_subject)

    def draw_batch(self, recipe: Recipe, random: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw frames (P × K, frames, height, width) and subjects (P × K,), grouped by subject."""
        subjects = _draw_indices(self.subject_count, recipe.batch_subjects, random)
        sequences = [
            candidates[index]
            for candidates in (self._sequences_by_subject[subject] for subject in subjects)
            for index in _draw_indices(len(candidates), recipe.batch_sequences, random)
        ]
        indices = [
            start + _draw_indices(stop - start, recipe.batch_frames, random)
            for start, stop in (self._offsets[sequence : sequence + 2] for sequence in sequences)
        ]
        return self._frames[np.array(indices)], np.repeat(subjects, recipe.batch_sequences)


def _draw_indices(population: int, count: int, random: Generator) -> np.ndarray:
    return random.choice(population, count, replace=population < count)
