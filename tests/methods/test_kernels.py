from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gaitpipe.methods import kernels
from gaitpipe.methods.registry import create
from tests.support.image_sets import make_image_sets

TEMPLATES, SUBJECTS = make_image_sets(takes=5, seed=1)
IS_TRAINING = np.arange(30) % 5 < 3


def attach_table(table, templates=TEMPLATES):
    return replace(templates, kernels={table.dimension: table})


def compute_distances(name, templates):
    method = create(name).fit(templates[IS_TRAINING], SUBJECTS[IS_TRAINING])
    return method.distances(templates[~IS_TRAINING], templates[IS_TRAINING])


def test_single_sequence_gives_cycles_and_set_gives_sequences():
    cycles, sequences = kernels.read_gei_sets(TEMPLATES.grouped([[2], [0, 1]]))
    assert_array_equal(cycles, TEMPLATES[2].sets("cycle_geis")[0])
    assert_array_equal(sequences, TEMPLATES[:2].mean("gei"))


@pytest.mark.parametrize("name", ["gge", "gge-proj-unsup-local-hk"])
def test_stored_table_gives_same_distances_without_computing(name, tmp_path, monkeypatch):
    expected = compute_distances(name, TEMPLATES)
    table = kernels.compute_kernel_table(
        TEMPLATES, [TEMPLATES[IS_TRAINING], TEMPLATES[:4]], dimension=11
    )
    kernels.write_kernels(tmp_path / "11.h5", table)
    monkeypatch.delattr(kernels, "compute_subspace")
    actual = compute_distances(name, attach_table(kernels.read_kernels(tmp_path / "11.h5")))
    assert_allclose(actual, expected, rtol=1e-7)


def test_table_of_sets_round_trips(tmp_path):
    sets = TEMPLATES.grouped([[3, 1], [2], [4, 5, 6]])
    table = kernels.compute_kernel_table(sets, [sets[::2]], dimension=2)
    kernels.write_kernels(tmp_path / "2.h5", table)
    actual = kernels.read_kernels(tmp_path / "2.h5")
    assert (actual.dimension, actual.rows, actual.columns) == (2, table.rows, table.columns)
    assert_array_equal(actual.values, table.values)


def test_rows_beyond_table_limit_are_computed(monkeypatch):
    expected = compute_distances("gge", TEMPLATES)
    monkeypatch.setattr(kernels, "_MAX_TABLE_BYTES", 200 * 24)
    monkeypatch.setattr(kernels, "_SEQUENCES_PER_BLOCK", 4)
    table = kernels.compute_kernel_table(TEMPLATES, [TEMPLATES[IS_TRAINING]], dimension=11)
    assert table.values.shape == (3, 11, 18)
    assert_allclose(compute_distances("gge", attach_table(table)), expected, rtol=1e-7)


@pytest.mark.parametrize(("references", "dimension"), [(slice(3), 11), (IS_TRAINING, 1)])
def test_table_for_other_references_or_dimension_is_ignored(references, dimension):
    table = kernels.compute_kernel_table(TEMPLATES, [TEMPLATES[references]], dimension)
    assert_allclose(
        compute_distances("gge", attach_table(table)),
        compute_distances("gge", TEMPLATES),
        rtol=1e-7,
    )


def test_table_is_ignored_for_model_of_other_data():
    method = create("gge").fit(*make_image_sets(takes=5, seed=2))
    table = kernels.compute_kernel_table(TEMPLATES, [TEMPLATES], dimension=11)
    assert_array_equal(method.transform(attach_table(table)), method.transform(TEMPLATES))
