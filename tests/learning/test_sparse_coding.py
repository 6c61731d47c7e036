import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import orthogonal_mp

from gaitpipe.learning.ksvd import fit_dictionary
from gaitpipe.learning.omp import compute_omp_codes


def make_unit_atoms(generator, *shape):
    atoms = generator.standard_normal(shape)
    return atoms / np.linalg.norm(atoms, axis=-1, keepdims=True)


def make_planted_problem(seed, atoms=30, length=20, count=1200, sparsity=3):
    generator = np.random.default_rng(seed)
    dictionary, codes = make_unit_atoms(generator, atoms, length), np.zeros((count, atoms))
    supports = generator.random(codes.shape).argsort(axis=1)[:, :sparsity]
    np.put_along_axis(codes, supports, generator.standard_normal(supports.shape), axis=1)
    return dictionary, codes @ dictionary


def compute_squared_error(signals, codes, dictionary):
    return ((signals - codes @ dictionary) ** 2).sum()


@pytest.mark.parametrize("sparsity", [1, 2, 5, 12])
def test_omp_agrees_with_scikit_learn(sparsity):
    generator = np.random.default_rng(0)
    dictionaries, signals = (
        make_unit_atoms(generator, 2, 40, 30),
        generator.standard_normal((2, 150, 30)),
    )
    expected = [
        orthogonal_mp(dictionary.T, batch.T, n_nonzero_coefs=sparsity).T
        for dictionary, batch in zip(dictionaries, signals, strict=True)
    ]
    assert_allclose(compute_omp_codes(dictionaries, signals, sparsity), expected, atol=1e-4)


def test_omp_with_ridge_equals_omp_on_atoms_extended_by_identity():
    generator = np.random.default_rng(1)
    dictionary = make_unit_atoms(generator, 15, 10) * generator.uniform(0.1, 1, (15, 1))
    signals = generator.standard_normal((20, 10))
    extended = np.hstack([dictionary, 0.3**0.5 * np.eye(15)])
    norms = np.linalg.norm(extended, axis=1)
    padded = np.pad(signals, [(0, 0), (0, 15)])
    expected = orthogonal_mp(extended.T / norms, padded.T, n_nonzero_coefs=4).T / norms
    assert_allclose(compute_omp_codes(dictionary, signals, 4, ridge=0.3), expected, atol=1e-4)


def test_half_atoms_of_any_norm_give_same_code():
    generator = np.random.default_rng(2)
    halves = make_unit_atoms(generator, 2, 8, 200) * generator.uniform(0.05, 1, (2, 8, 1))
    code = np.array([[0, 2, 0, 0, -3, 0, 0, 0.0]])
    assert_allclose(compute_omp_codes(halves, code @ halves, 2), [code, code], atol=1e-4)


def test_omp_handles_zero_atoms_duplicate_atoms_and_zero_signals():
    dictionary = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 0], [0, 2, 0]])
    codes = compute_omp_codes(dictionary, np.array([[3, 4, 5], [0, 0, 0]]), 9)
    assert_allclose(codes, [[0, 3, 0, 2], [0, 0, 0, 0]], atol=1e-6)
    assert compute_omp_codes(dictionary, np.zeros((0, 3)), 2).shape == (0, 4)


def test_ksvd_recovers_planted_dictionary():
    # K-SVD is a local search, so a run may leave two atoms merged.
    cosines = [
        abs(fit_dictionary(signals, 30, 3, iterations=100) @ dictionary.T).max(axis=0)
        for dictionary, signals in map(make_planted_problem, range(5))
    ]
    assert (np.array(cosines) > 0.99).mean() >= 0.9


def test_ksvd_iteration_agrees_with_naive_update():
    _, signals = make_planted_problem(0, count=200)
    dictionary = fit_dictionary(signals, 30, 3, iterations=0).astype(float)
    codes = compute_omp_codes(dictionary, signals, 3).astype(float)
    for atom in range(30):
        support, previous_error = (
            codes[:, atom] != 0,
            compute_squared_error(signals, codes, dictionary),
        )
        others = np.arange(30) != atom
        residuals = signals[support] - codes[support][:, others] @ dictionary[others]
        direction = codes[support, atom] @ residuals
        dictionary[atom] = direction / np.linalg.norm(direction)
        codes[support, atom] = residuals @ dictionary[atom]
        assert compute_squared_error(signals, codes, dictionary) <= previous_error + 1e-9
    assert_allclose(fit_dictionary(signals, 30, 3, iterations=1), dictionary, atol=1e-4)


@pytest.mark.parametrize("sparsity", [1, 3])
def test_ksvd_error_decreases(sparsity):
    _, signals = make_planted_problem(1)
    dictionaries = [fit_dictionary(signals, 30, sparsity, iterations) for iterations in range(8)]
    errors = [
        compute_squared_error(signals, compute_omp_codes(atoms, signals, sparsity), atoms)
        for atoms in dictionaries
    ]
    assert (np.diff(errors) < 0).all()


def test_ksvd_problems_are_independent():
    problems = np.stack([make_planted_problem(seed, count=80)[1] for seed in range(3)])
    assert_array_equal(
        fit_dictionary(problems, 12, 2), [fit_dictionary(signals, 12, 2) for signals in problems]
    )


def test_superfluous_atoms_are_zero():
    signals = np.array([[3.0, 4, 0], [0, 0, 0], [0, 0, 2]])
    dictionary = fit_dictionary(signals, 6, 2)
    assert_allclose(np.sort(np.linalg.norm(dictionary, axis=1)), [0, 0, 0, 0, 1, 1], atol=1e-6)
    assert_allclose(compute_omp_codes(dictionary, signals, 2) @ dictionary, signals, atol=1e-5)
    assert not fit_dictionary(np.zeros((5, 4)), 3, 2).any()


@pytest.mark.slow
def test_ksvd_is_bit_identical_when_compiled_and_when_cached(tmp_path):
    script = (
        "import sys, numpy; from gaitpipe.learning.ksvd import fit_dictionary; "
        "signals = numpy.random.default_rng(0).standard_normal((100, 512)); "
        "sys.stdout.buffer.write(fit_dictionary(signals, 40, 10).tobytes())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (
        subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2)
    )
    assert_array_equal(np.frombuffer(compiled, np.float32), np.frombuffer(loaded, np.float32))
