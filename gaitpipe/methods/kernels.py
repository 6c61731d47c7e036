"""Grassmann kernels between templates: computed once for an experiment, then looked up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.io.hdf5 import Format, read_settings
from gaitpipe.learning.grassmann import KERNEL_NAMES, compute_kernels, compute_subspace

# Version 1 held float32 values, without the weighted projection kernel.
KERNEL_FORMAT = Format("kernels", 2)

MAX_REFERENCES = 1024
# Templates that do not fit in a table are computed on demand.
_MAX_TABLE_BYTES = 1 << 30
_SEQUENCES_PER_BLOCK = 2048
_MIN_SIZE_RATIO = 0.75
# For sets without view labels: the fraction of energy outside the first direction. Its median is
# at most 0.015 in CASIA's sets of takes, and at least 0.029 in its sets of four or more views.
_MIN_VIEW_SET_RESIDUAL = 0.02
_RESIDUAL_SAMPLE_SIZE = 64

type IndexByMembers = dict[tuple[int, ...], int]


@dataclass(frozen=True)
class KernelTable:
    """Kernel values by the members of two templates. An entry depends on that pair alone."""

    dimension: int
    rows: IndexByMembers
    columns: IndexByMembers
    values: np.ndarray
    """Shape (kernels, rows, columns), as `compute_kernels` returns them."""


def read_gei_sets(templates: Templates) -> list[np.ndarray]:
    """Read each template's GEIs: one per cycle of a single sequence, or per sequence of a set."""
    is_single = np.array([len(members) == 1 for members in templates.members])
    cycles = iter(templates[is_single].sets("cycle_geis") if is_single.any() else ())
    sequences = iter(() if is_single.all() else templates[~is_single].sets("gei"))
    return [next(cycles if flag else sequences) for flag in is_single]


def compute_subspaces(templates: Templates, dimension: int) -> np.ndarray:
    """Compute an object array of each template's `Subspace`, of rank at most `dimension`."""
    gei_sets = (geis for block in _split_blocks(templates) for geis in read_gei_sets(block))
    return np.fromiter((compute_subspace(geis, dimension) for geis in gei_sets), object)


def compute_kernel_distances(probes: np.ndarray, gallery: np.ndarray, name: str) -> np.ndarray:
    """Compute √(1 − k), of shape (probes, gallery), for one of `KERNEL_NAMES` between subspaces."""
    values = compute_kernels(list(probes), list(gallery))[KERNEL_NAMES.index(name)]
    return np.sqrt(np.maximum(1 - values, 0)).astype(np.float32)


def select_references(training: Templates) -> Templates:
    """Select what templates are compared with: a small training set, or a sample of a large one."""
    order = np.random.default_rng(0).permutation(len(training))
    return training[np.sort(order[:MAX_REFERENCES])]


def has_complete_view_sets(templates: Templates) -> bool:
    """Test whether the templates are sets of several views, and of about equal size.

    Only then does every direction of a set carry signal. In a set of cycles, takes or speeds, all
    but the first are mostly noise, so the unweighted projection kernel favours the smallest sets.
    """
    sizes = [len(members) for members in templates.members]
    if min(sizes) < max(_MIN_SIZE_RATIO * max(sizes), 2) or (templates.views != "").all():
        return False
    if (member_views := templates.get_member_views()) is not None:
        return all(len(set(views)) > 1 for views in member_views)
    sample = templates[:: -(-len(templates) // _RESIDUAL_SAMPLE_SIZE)]
    residuals = [1 - energies[0] for _, energies in compute_subspaces(sample, max(sizes))]
    return bool(np.median(residuals) > _MIN_VIEW_SET_RESIDUAL)


def compute_kernel_table(
    templates: Templates, training_sets: Sequence[Templates], dimension: int
) -> KernelTable:
    """Compute every kernel between `templates` and the references of each training set."""
    references = [key for training in training_sets for key in select_references(training).members]
    columns = _deduplicate_members(templates, references)
    max_row_count = _MAX_TABLE_BYTES // (8 * len(KERNEL_NAMES) * max(len(columns), 1))
    rows = _deduplicate_members(templates, templates.members)[:max_row_count]
    values = _compute_values(rows, columns, dimension)
    return KernelTable(
        dimension, _index_members(rows.members), _index_members(columns.members), values
    )


def get_kernel_values(rows: Templates, columns: Templates, dimension: int, name: str) -> np.ndarray:
    """Look up one kernel (rows, columns) in the table of `rows`, computing what it lacks."""
    kernel_index = KERNEL_NAMES.index(name)
    table = rows.kernels.get(dimension) if rows.source is columns.source else None
    if (
        table is None
        or kernel_index >= len(table.values)
        or not all(members in table.columns for members in columns.members)
    ):
        return _compute_values(rows, columns, dimension)[kernel_index]
    row_indices = np.array([table.rows.get(members, -1) for members in rows.members], int)
    column_indices = [table.columns[members] for members in columns.members]
    values = table.values[kernel_index][np.ix_(row_indices, column_indices)]
    if (is_missing := row_indices < 0).any():
        values[is_missing] = _compute_values(rows[is_missing], columns, dimension)[kernel_index]
    return values


def write_kernels(path: Path, table: KernelTable) -> None:
    with KERNEL_FORMAT.create(path, {"dimension": table.dimension}) as file:
        arrays = {"values": table.values}
        for name, indices in (("rows", table.rows), ("columns", table.columns)):
            arrays[f"{name}/sizes"] = np.array([len(members) for members in indices], int)
            arrays[f"{name}/members"] = np.array([row for key in indices for row in key], int)
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=array.size > 0)


def read_kernels(path: Path) -> KernelTable:
    with KERNEL_FORMAT.open(path) as file:
        indices = []
        for name in ("rows", "columns"):
            flat, sizes = iter(file[f"{name}/members"][()].tolist()), file[f"{name}/sizes"][()]
            indices.append(_index_members([tuple(islice(flat, size)) for size in sizes]))
        rows, columns = indices
        return KernelTable(read_settings(file)["dimension"], rows, columns, file["values"][()])


def _compute_values(rows: Templates, columns: Templates, dimension: int) -> np.ndarray:
    subspaces = list(compute_subspaces(columns, dimension))
    if rows.source is columns.source and rows.members == columns.members:
        return compute_kernels(subspaces)
    values, start = np.empty((len(KERNEL_NAMES), len(rows), len(columns))), 0
    for block in _split_blocks(rows):
        stop = start + len(block)
        values[:, start:stop] = compute_kernels(
            list(compute_subspaces(block, dimension)), subspaces
        )
        start = stop
    return values


def _split_blocks(templates: Templates) -> Iterator[Templates]:
    max_set_size = max(map(len, templates.members), default=1)
    return templates.split_blocks(max(_SEQUENCES_PER_BLOCK // max_set_size, 1))


def _deduplicate_members(templates: Templates, members: Sequence[tuple[int, ...]]) -> Templates:
    # Sorting lets `_compute_values` recognise equal rows and columns, which halves its work.
    distinct = sorted(set(members))
    labels = np.full(len(distinct), "")
    return Templates(templates.source, distinct, labels, labels)


def _index_members(members: Sequence[tuple[int, ...]]) -> IndexByMembers:
    return {key: index for index, key in enumerate(members)}
