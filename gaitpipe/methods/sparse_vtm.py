"""View transformation by coupled sparse dictionaries, after Ghebleh and Ebrahimi Moghaddam."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from gaitpipe.errors import GaitpipeError
from gaitpipe.learning.distances import compute_distances, normalise_rows
from gaitpipe.learning.ksvd import fit_dictionary
from gaitpipe.learning.omp import compute_omp_codes
from gaitpipe.learning.patches import Window, cut_patches, make_windows, merge_patches
from gaitpipe.methods.view_transformation import ViewTransformation

MAX_GIB = 2


@dataclass(kw_only=True, eq=False)
class SparseViewTransformation(ViewTransformation):
    """For each patch and pair of views, a dictionary whose atoms have one half in each view.

    A patch is encoded with the halves of its view, and decoded with the halves of the other.
    """

    atoms: Annotated[int, Field(ge=1, le=512)] = 40
    """The size of each dictionary."""
    patch_size: PositiveInt = 256
    """The number of pixels in a patch, rounded to whole rows or to a square."""
    patch_shape: Literal["band", "square"] = "band"
    """A `band` is whole rows, which show the same part of the body from every view."""
    sparsity: PositiveInt = 10
    """The maximum number of atoms in a code."""
    iterations: PositiveInt = 5
    """The number of K-SVD iterations."""
    centre: bool = True
    """Subtract each view's mean training GEI before coding. The paper does not."""
    ridge: NonNegativeFloat = 0.1
    """The penalty on a code's squared norm, when coding with half-atoms. The paper has none."""
    matching: Literal["codes", "image", "overlap"] = "codes"
    """Compare `codes`, the decoded `image`, or the image decoded from patches that `overlap`."""
    unit_codes: bool = True
    """Scale each patch's code to unit length before comparing. The paper does not."""

    def learn_views(self, geis_by_view: list[np.ndarray]) -> None:
        self._check_memory(len(geis_by_view), sum(map(len, geis_by_view)))
        self.means_ = np.stack([geis.mean(axis=0) for geis in geis_by_view]) * self.centre
        patches = [self._cut_patches(geis, view) for view, geis in enumerate(geis_by_view)]
        self.dictionaries_: dict[tuple[int, int], np.ndarray] = {}
        for pair in combinations_with_replacement(range(len(geis_by_view)), 2):
            views = list(dict.fromkeys(pair))
            masks = zip(views, self.mask_common_walks(*views), strict=True)
            signals = np.concatenate([patches[view][:, mask] for view, mask in masks], axis=2)
            coupled = fit_dictionary(signals, self.atoms, self.sparsity, self.iterations)
            halves = np.split(coupled, len(views), axis=2)
            self.dictionaries_.update(zip([pair, pair[::-1]], halves, strict=False))

    def convert_view(self, geis: np.ndarray, source: int, target: int) -> np.ndarray:
        patches = self._encode_geis(geis, source, target) @ self.dictionaries_[target, source]
        return merge_patches(patches, self._make_windows()) + self.means_[target]

    def compare_views(
        self, probes: np.ndarray, source: int, gallery: np.ndarray, target: int
    ) -> np.ndarray:
        if self.matching != "codes":
            return super().compare_views(probes, source, gallery, target)
        pair = self._encode_geis(probes, source, target), self._encode_geis(gallery, target, source)
        # Codes with few common atoms are nearly orthogonal, so the shortest would match them all.
        scaled = map(normalise_rows, pair) if self.unit_codes else pair
        return compute_distances(*(codes.swapaxes(0, 1) for codes in scaled))

    def _check_memory(self, view_count: int, sample_count: int) -> None:
        patches = cut_patches(np.zeros((1, *self.size_)), self._make_windows())
        patch_count, _, pixel_count = patches.shape
        # The dictionaries, the training patches, and OMP's Gram matrices and correlations.
        float_count = (view_count**2 * self.atoms + sample_count) * pixel_count
        float_count += 2 * self.atoms * (self.atoms + sample_count // view_count)
        if (gib := 4 * patch_count * float_count / 2**30) > MAX_GIB:
            raise GaitpipeError(
                f"{self.atoms} atoms for {patch_count:,} patches and {view_count} views would need "
                f"{gib:.1f} GiB, past the limit of {MAX_GIB}. Use fewer atoms or smaller GEIs."
            )

    def _encode_geis(self, geis: np.ndarray, view: int, other_view: int) -> np.ndarray:
        # The half-atoms are not rescaled, so that a code has the same meaning in both views.
        halves = self.dictionaries_[view, other_view]
        return compute_omp_codes(halves, self._cut_patches(geis, view), self.sparsity, self.ridge)

    def _cut_patches(self, geis: np.ndarray, view: int) -> np.ndarray:
        return cut_patches(geis - self.means_[view], self._make_windows())

    def _make_windows(self) -> list[Window]:
        width = self.size_[1] if self.patch_shape == "band" else round(self.patch_size**0.5)
        patch_shape = max(round(self.patch_size / width), 1), width
        return make_windows(self.size_, patch_shape, self.matching == "overlap")
