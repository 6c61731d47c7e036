"""The view transformation model of Makihara and others, by singular value decomposition."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.learning.distances import compute_distances, normalise_rows
from gaitpipe.learning.pca import compute_principal_axes
from gaitpipe.methods.view_transformation import ViewTransformation


@dataclass(kw_only=True, eq=False)
class SvdViewTransformation(ViewTransformation):
    """A walk's GEI in view v is mᵥ + Pᵥz for one code z, so xₜ = mₜ + PₜPₛ⁺(xₛ − mₛ)."""

    rank: PositiveInt = 200
    """The maximum length of z: the number of singular vectors to keep."""
    unit_codes: bool = False
    """Compare the codes z, scaled to unit length, instead of the transformed GEIs."""

    def learn_views(self, geis_by_view: list[np.ndarray]) -> None:
        masks = self.mask_common_walks(*range(len(geis_by_view)))
        if not masks[0].any():
            raise UnsupportedDataError(
                "it needs training walks filmed from all views, and there are none"
            )
        walks = np.stack([geis[mask] for geis, mask in zip(geis_by_view, masks, strict=True)], 1)
        mean, axes, _ = compute_principal_axes(walks.reshape(len(walks), -1), self.rank)
        self.means_ = mean.reshape(walks.shape[1:])
        self.decoders_ = axes.reshape(len(geis_by_view), walks[0, 0].size, -1)
        self.encoders_ = np.linalg.pinv(self.decoders_, rtol=1e-4)

    def convert_view(self, geis: np.ndarray, source: int, target: int) -> np.ndarray:
        decoded = self._encode_geis(geis, source) @ self.decoders_[target].T
        return decoded.reshape(geis.shape) + self.means_[target]

    def compare_views(
        self, probes: np.ndarray, source: int, gallery: np.ndarray, target: int
    ) -> np.ndarray:
        if not self.unit_codes:
            return super().compare_views(probes, source, gallery, target)
        codes = self._encode_geis(probes, source), self._encode_geis(gallery, target)
        return compute_distances(*map(normalise_rows, codes))

    def _encode_geis(self, geis: np.ndarray, view: int) -> np.ndarray:
        return (geis - self.means_[view]).reshape(len(geis), -1) @ self.encoders_[view].T
