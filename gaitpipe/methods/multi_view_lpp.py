"""Multi-view locality preserving projections with similarity learning: M²LPP-SL and MKMLPP-SL.

Both are reconstructed from their paper's abstract and appendix. They never read a subject.
"""

import zlib
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from gaitpipe.features.templates import Templates
from gaitpipe.learning import graphs
from gaitpipe.learning.distances import compute_distances, compute_squared_distances, normalise_rows
from gaitpipe.learning.embedding import compute_graph_scatters, solve_eigenproblem
from gaitpipe.learning.pca import compute_kernel_axes, compute_principal_axes
from gaitpipe.learning.similarity import SampleGraph, align_sets
from gaitpipe.methods.view_baselines import (
    compute_cue_statistics,
    compute_outline_cues,
    standardise_cues,
)
from gaitpipe.methods.view_pairs import ViewPairMethod

MAX_SAMPLES_PER_VIEW = 1024
_KERNEL_INPUT_SIZE = 100


@dataclass(kw_only=True, eq=False)
class MultiViewLpp(ViewPairMethod):
    """Projects each pair of views to a space that preserves locality, and compares angles.

    A subclass maps a view's GEIs to several blocks of features.
    """

    diagnostic_names: ClassVar[tuple[str, ...]] = ("convergence", "similarity")

    dimensions: Annotated[int, Field(ge=1, le=128)] = 20
    """The dimension of the space that two views share."""
    neighbours: PositiveInt = 3
    """The number of a sample's neighbours in its view, and approximately in the other view."""
    iterations: PositiveInt = 8
    """The number of iterations of alternating optimisation."""
    similarity: Literal["learned", "fixed"] = "learned"
    """Whether the cross-view similarity is `learned`, or `fixed` at its initial value."""
    start: Literal["rows", "pixels"] = "rows"
    """Whether the initial similarity compares `pixels` alone, or the sums of `rows` as well."""
    ridge: PositiveFloat = 0.01
    """The penalty on the projections' norm, as a fraction of the features' mean variance."""

    @property
    def block_size(self) -> int:
        """With `dimensions` features or fewer, the last directions would anticorrelate views."""
        return self.dimensions + (self.dimensions + 1) // 2

    def learn_feature_map(self, geis: np.ndarray) -> Any:
        """Learn what `map_features` needs from one view's GEIs (n, height, width)."""
        raise NotImplementedError

    def map_features(self, geis: np.ndarray, feature_map: Any) -> list[np.ndarray]:
        """Compute the principal components (n, k) of each nonlinear map or kernel."""
        raise NotImplementedError

    def select_samples(self, templates: Templates, subjects: np.ndarray) -> list[np.ndarray]:
        samples = []
        for view in self.views_:
            indices = np.flatnonzero(templates.views == view)
            # Sorting by checksum is pseudo-random, and independent of the input's order.
            checksums = [zlib.crc32(gei.tobytes()) for gei in templates[indices].mean("gei")]
            samples.append(indices[np.argsort(checksums, kind="stable")[:MAX_SAMPLES_PER_VIEW]])
        return samples

    def learn_views(self, geis_by_view: list[np.ndarray]) -> None:
        self.feature_maps_: list[tuple[Any, np.ndarray, np.ndarray]] = []
        self.projections_: dict[tuple[int, int], np.ndarray] = {}
        self.links_, self.weights_, self.objectives_ = {}, {}, {}
        view_graphs = [self._learn_view(geis, view) for view, geis in enumerate(geis_by_view)]
        outlines = [self._compute_outlines(geis) for geis in geis_by_view]
        for pair in combinations(range(len(geis_by_view)), 2):
            first, second = pair
            correlations = (outlines[first] @ outlines[second].T).astype(float)
            alignment = align_sets(
                view_graphs[first],
                view_graphs[second],
                correlations.max() - correlations,
                block_count=len(self.feature_maps_[first][1]),
                dimensions=self.dimensions,
                neighbour_count=self.neighbours,
                ridge=self.ridge,
                iterations=self.iterations,
                learn_similarity=self.similarity == "learned",
            )
            self.projections_[pair], self.projections_[second, first] = alignment.projections
            self.weights_[pair], self.objectives_[pair] = alignment.weights, alignment.objectives
            links = alignment.similarity.tocoo()
            self.links_[pair] = links.row, links.col, links.data

    def embed_view(self, geis: np.ndarray, view: int) -> np.ndarray:
        feature_map, means, scales = self.feature_maps_[view]
        features = (self._compute_blocks(geis, feature_map) - means) / scales
        return features.reshape(len(geis), -1).astype(np.float32)

    def compare_views(
        self, probes: np.ndarray, source: int, gallery: np.ndarray, target: int
    ) -> np.ndarray:
        return compute_distances(
            normalise_rows(probes @ self.projections_[source, target]),
            normalise_rows(gallery @ self.projections_[target, source]),
        )

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, np.ndarray]:
        pairs = zip(self.embed(probes).labels, self.embed(matches).labels, strict=True)
        pair = next((tuple(sorted(views)) for views in pairs if views[0] != views[1]), (0, 1))
        rows, columns, values = self.links_[pair]
        orders = [
            np.argsort(self.subjects_[self.sample_indices_[view]], kind="stable") for view in pair
        ]
        similarity = np.zeros([len(order) for order in orders], np.float32)
        similarity[rows, columns] = values
        return {"convergence": self.objectives_[pair], "similarity": similarity[np.ix_(*orders)]}

    def _learn_view(self, geis: np.ndarray, view: int) -> SampleGraph:
        """Learn a view's features, and the plain LPP by which the view is matched with itself."""
        feature_map = self.learn_feature_map(geis)
        blocks = self._compute_blocks(geis, feature_map)
        scales = np.sqrt(blocks.var(axis=0).sum(axis=1, keepdims=True))
        scales = np.where(scales > 0, scales, 1)
        self.feature_maps_.append((feature_map, blocks.mean(axis=0), scales))
        features = self.embed_view(geis, view).astype(float)
        squares = compute_squared_distances(features, features)
        allowed = graphs.mask_all_pairs(len(geis))
        pairs = graphs.mask_nearest_pairs(squares, allowed, self.neighbours)
        weights = graphs.compute_heat_weights(squares, pairs)
        # The weights are scaled to the same total as the similarity to another view.
        scatters = compute_graph_scatters(features, weights * len(weights) / (weights.sum() or 1))
        _, self.projections_[view, view] = solve_eigenproblem(
            *scatters, self.dimensions, self.ridge
        )
        return SampleGraph(features, *scatters)

    def _compute_blocks(self, geis: np.ndarray, feature_map: Any) -> np.ndarray:
        """Compute features (n, blocks, block_size), zero-padded if the training rank is lower."""
        padded = [
            np.pad(block, [(0, 0), (0, self.block_size - block.shape[1])])
            for block in self.map_features(geis, feature_map)
        ]
        return np.stack(padded, axis=1)

    def _compute_outlines(self, geis: np.ndarray) -> np.ndarray:
        cues = compute_outline_cues(geis)[: 1 if self.start == "pixels" else None]
        return standardise_cues(cues, compute_cue_statistics(cues))


@dataclass(kw_only=True, eq=False)
class MultiNonlinearLpp(MultiViewLpp):
    """M²LPP-SL: each pixel x is mapped to x, √x and sin πx."""

    def learn_feature_map(self, geis: np.ndarray) -> list[np.ndarray]:
        return [compute_principal_axes(mapped, self.block_size)[1] for mapped in _map_pixels(geis)]

    def map_features(self, geis: np.ndarray, feature_map: list[np.ndarray]) -> list[np.ndarray]:
        return [mapped @ axes for mapped, axes in zip(_map_pixels(geis), feature_map, strict=True)]


@dataclass(kw_only=True, eq=False)
class MultiKernelLpp(MultiViewLpp):
    """MKMLPP-SL: a linear, a quadratic and a Gaussian kernel, on principal components."""

    kernel_inputs: Literal["pixels", "cues"] = "pixels"
    """With `pixels` all three kernels read √x, and are nearly equivalent. With `cues` the
    quadratic kernel reads the row sums, and the Gaussian kernel their vertical differences."""

    def learn_feature_map(self, geis: np.ndarray) -> tuple:
        reductions = [_learn_reduction(inputs) for inputs in self._compute_inputs(geis)]
        anchors = [reduction[-1] for reduction in reductions]
        kernels = _compute_kernels(anchors, anchors)
        bases = [compute_kernel_axes(kernel)[:, : self.block_size] for kernel in kernels]
        return reductions, bases

    def map_features(self, geis: np.ndarray, feature_map: tuple) -> list[np.ndarray]:
        reductions, bases = feature_map
        points = [
            (inputs - mean) @ axes
            for inputs, (mean, axes, _) in zip(self._compute_inputs(geis), reductions, strict=True)
        ]
        kernels = _compute_kernels(points, [anchors for *_, anchors in reductions])
        return [kernel @ basis for kernel, basis in zip(kernels, bases, strict=True)]

    def _compute_inputs(self, geis: np.ndarray) -> list[np.ndarray]:
        roots = np.sqrt(abs(geis.reshape(len(geis), -1)))
        return (
            [roots] if self.kernel_inputs == "pixels" else [roots, *compute_outline_cues(geis)[1:]]
        )


def _map_pixels(geis: np.ndarray) -> list[np.ndarray]:
    pixels = geis.reshape(len(geis), -1)
    return [pixels, np.sqrt(abs(pixels)), np.sin(np.pi * pixels)]


def _learn_reduction(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the mean, scaled principal axes, and anchors of unit mean squared norm."""
    mean, axes, variances = compute_principal_axes(inputs, _KERNEL_INPUT_SIZE)
    axes = axes / np.sqrt(variances.sum(), dtype=np.float32)
    return mean, axes, ((inputs - mean) @ axes).astype(float)


def _compute_kernels(points: list[np.ndarray], anchors: list[np.ndarray]) -> list[np.ndarray]:
    """Compute the three kernels, from one input that they share or from one input each."""
    linear, quadratic, gaussian = list(zip(points, anchors, strict=True)) * (3 // len(points))
    # Narrower kernels generalise badly to walkers in coats.
    return [
        linear[0] @ linear[1].T,
        (1 + quadratic[0] @ quadratic[1].T / 8) ** 2,
        np.exp(-compute_squared_distances(*gaussian) / 8),
    ]
