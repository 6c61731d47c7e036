"""Templates: what methods are fitted on and what they match."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.extract import Passes, check_shapes
from gaitpipe.features.registry import check_custom_features
from gaitpipe.features.settings import Features
from gaitpipe.features.sources import FeatureArrays, FeatureSource, PassSource, SequenceFeatures


@dataclass(frozen=True, eq=False, repr=False)
class Templates:
    """Templates, each one sequence or a set of one subject's sequences, without their subjects.

    Indexing by a slice, a mask or an array of indices gives a subset, so scikit-learn's splitters
    accept templates in place of an array.
    """

    source: FeatureSource
    members: Sequence[tuple[int, ...]]
    """Each template's sequences, as rows of `source`."""
    views: np.ndarray
    """Each template's view; empty if it is not given or the members' views differ."""
    walks: np.ndarray
    """Equal for one subject's templates that show the same walk; empty for probes."""
    kernels: Mapping[int, Any] = field(default_factory=dict)
    """Precomputed Grassmann kernels among the source's templates, by subspace dimension."""
    source_views: np.ndarray | None = None
    """The view of each row of `source`, if they were given and `source` has no `ids`."""

    @classmethod
    def from_features(
        cls,
        stacks: Mapping[str, Sequence[np.ndarray] | np.ndarray],
        views: ArrayLike = "",
        walks: ArrayLike = "",
    ) -> Self:
        """Make one template per sequence from features in memory.

        Parameters
        ----------
        stacks : mapping of str to sequence of ndarray
            For each feature name, one stack (k, ...) per sequence. Images are in [0, 1] or in
            [0, 255].
        views, walks : array-like of shape (n,), or one label for all
        """
        source = FeatureArrays(stacks)
        return cls._from_source(source, len(next(iter(stacks.values()))), views, walks)

    @classmethod
    def from_geis(cls, geis: ArrayLike, views: ArrayLike = "", walks: ArrayLike = "") -> Self:
        """Make one template per GEI.

        Parameters
        ----------
        geis : array-like of shape (n, height, width)
            Values in [0, 1] or in [0, 255].
        views, walks : array-like of shape (n,), or one label for all
        """
        try:
            geis = np.asarray(geis)
        except ValueError:
            raise GaitpipeError("geis differ in shape; expected (n, height, width).") from None
        if geis.ndim != 3 or 0 in geis.shape[1:] or geis.dtype.kind == "c":
            raise GaitpipeError(
                f"geis has shape {geis.shape} and type {geis.dtype}; expected real values of "
                "shape (n, height, width)."
            )
        return cls.from_features({"gei": geis[:, None]}, views, walks)

    @classmethod
    def from_sequences(
        cls,
        clips: Sequence[Passes],
        views: ArrayLike = "",
        walks: ArrayLike = "",
        settings: Features | None = None,
    ) -> Self:
        """Make one template per clip. Each feature is computed when read, as a study computes it.

        Parameters
        ----------
        clips : sequence of sequences of SilhouetteSequence
            The passes of one walker in each clip.
        views, walks : array-like of shape (n,), or one label for all
        settings : Features, optional
            Feature sizes and plug-in features.
        """
        settings = settings or Features()
        check_custom_features(settings)
        return cls._from_source(SequenceFeatures(clips, settings), len(clips), views, walks)

    @classmethod
    def _from_source(
        cls, source: FeatureSource, count: int, views: ArrayLike, walks: ArrayLike
    ) -> Self:
        members = [(row,) for row in range(count)]
        views = _broadcast_labels("views", views, count)
        walks = _broadcast_labels("walks", walks, count)
        return cls(source, members, views, walks, source_views=views if all(views) else None)

    @property
    def shape(self) -> tuple[int]:
        """The template count, as the shape of a one-dimensional array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, key: Any) -> Self:
        indices = np.atleast_1d(np.arange(len(self))[key])
        members = [self.members[index] for index in indices]
        return replace(self, members=members, views=self.views[indices], walks=self.walks[indices])

    def __repr__(self) -> str:
        sequence_count = sum(map(len, self.members))
        view_count = len(set(self.views.tolist()) - {""})
        return f"<Templates: {len(self)}, sequences: {sequence_count}, views: {view_count}>"

    def grouped(self, groups: Iterable[Iterable[int]]) -> Self:
        """Make a set template from the templates at the indices in each of `groups`."""
        subsets = [self[list(group)] for group in groups]
        if not all(subsets):
            raise GaitpipeError("groups contains an empty group; expected at least one index each.")
        return replace(
            self,
            members=[sum(subset.members, ()) for subset in subsets],
            views=np.array([_get_common_label(subset.views) for subset in subsets], str),
            walks=np.array([_get_common_label(subset.walks) for subset in subsets], str),
        )

    def get_member_views(self) -> list[list[str]] | None:
        """Return the views of each template's sequences, or None if they are unknown."""
        if hasattr(self.source, "ids"):
            return [[self.source.ids[row].view for row in rows] for rows in self.members]
        if self.source_views is not None:
            return [self.source_views[list(rows)].tolist() for rows in self.members]
        return None

    def split_blocks(self, size: int) -> Iterator[Self]:
        """Yield consecutive subsets of at most `size` templates."""
        return (self[start : start + size] for start in range(0, len(self), size))

    def split_passes(self) -> tuple[Self, np.ndarray]:
        """Make one template per pass. Only a video's sequences have more than one.

        Returns
        -------
        passes : Templates
        template_indices : ndarray of shape (len(passes),)
            The index of the template that each pass belongs to, in ascending order.
        """
        source, rows = self.source, self._list_rows()
        indices = np.repeat(np.arange(len(self)), [len(members) for members in self.members])
        if isinstance(source, PassSource) and (source.count_passes(rows) > 1).any():
            clips = source.read_passes(rows)
            indices = np.repeat(indices, [len(clip) for clip in clips])
            source = SequenceFeatures([[part] for clip in clips for part in clip], source.settings)
            rows = np.arange(len(indices))
        members = [(row,) for row in rows.tolist()]
        return type(self)(source, members, self.views[indices], self.walks[indices]), indices

    def sets(self, name: str) -> list[np.ndarray]:
        """Read a feature: for each template, the concatenated stacks (k, ...) of its sequences."""
        stacks = iter(self.source.read(name, self._list_rows()))
        return [np.concatenate([next(stacks) for _ in members]) for members in self.members]

    def mean(self, name: str) -> np.ndarray:
        """Read a feature: for each template, the mean of its stack. The shape is (n, ...)."""
        means = [stack.mean(0) if len(stack) > 1 else stack[0] for stack in self.sets(name)]
        check_shapes(name, (mean.shape for mean in means))
        return np.stack(means)

    def flatten(self, name: str) -> np.ndarray:
        """Read a feature: for each template, the flattened mean of its stack, of shape (n, d)."""
        return self.mean(name).reshape(len(self), -1)

    def _list_rows(self) -> np.ndarray:
        return np.array([row for members in self.members for row in members], int)


def _broadcast_labels(name: str, labels: ArrayLike, count: int) -> np.ndarray:
    labels = np.asarray(labels, str)
    if labels.shape not in ((), (1,), (count,)):
        raise GaitpipeError(f"{name} has shape {labels.shape}; expected one label or {count}.")
    return np.broadcast_to(labels, count)


def _get_common_label(labels: np.ndarray) -> str:
    return labels[0] if (labels == labels[0]).all() else ""
