"""Time OMP against SPAMS and scikit-learn, and K-SVD against the `ksvd` package, on one thread.

    python benchmarks/sparse_coding.py FEATURES.h5 [FEATURES.h5 ...]

The signals are the coupled patches of every pair of views in a study's feature store. The
packages `spams-bin` and `ksvd` must be installed.
"""

import argparse
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import spams
from ksvd import ApproximateKSVD
from sklearn.linear_model import orthogonal_mp_gram
from threadpoolctl import threadpool_limits
from timing import measure_seconds, print_comparison

from gaitpipe.features.store import FeatureStore
from gaitpipe.learning.ksvd import fit_dictionary
from gaitpipe.learning.omp import compute_omp_codes

ATOMS, SPARSITY, PATCH_PIXELS = 40, 5, 80
OMP_SIGNALS = 20_000
# The slow peers are timed on a sample, and their time is scaled to the whole.
SAMPLED_SIGNALS, SAMPLED_PROBLEMS = 2000, 24


def read_view_patches(paths):
    """Read centred patches of the walks that have all views: (views, patches, walks, pixels)."""
    store = FeatureStore(paths)
    rows = {tuple(id): row for row, id in enumerate(store.ids) if store.usable[row]}
    views, walks = sorted({id[3] for id in rows}), sorted({id[:3] for id in rows})
    walks = [walk for walk in walks if all((*walk, view) in rows for view in views)]
    geis = np.array([store.read("gei", [rows[*walk, view] for walk in walks]) for view in views])
    pixels = (geis - geis.mean(axis=1, keepdims=True)).reshape(len(views), len(walks), -1)
    pixels = pixels[..., : pixels.shape[2] // PATCH_PIXELS * PATCH_PIXELS]
    return pixels.reshape(len(views), len(walks), -1, PATCH_PIXELS).swapaxes(1, 2)


def couple_views(patches):
    for pair in combinations(patches, 2):
        yield np.concatenate(pair, axis=2)


def compute_error(signals, dictionary, codes=None):
    codes = compute_omp_codes(dictionary, signals, SPARSITY) if codes is None else codes
    return ((signals - codes @ dictionary) ** 2).sum() / (signals**2).sum()


def time_omp(patches):
    signals = next(couple_views(patches)).reshape(-1, 2 * PATCH_PIXELS)
    signals = np.resize(signals[signals.any(axis=1)], (OMP_SIGNALS, signals.shape[1]))
    dictionary, sample = fit_dictionary(signals, ATOMS, SPARSITY), signals[:SAMPLED_SIGNALS]

    def run_spams():
        # Without both zeros, its float32 path sometimes returns empty codes.
        return spams.omp(signals.T, dictionary.T, L=SPARSITY, eps=0.0, lambda1=0.0, numThreads=1)

    def run_sklearn():
        gram, correlations = dictionary @ dictionary.T, dictionary @ sample.T
        return orthogonal_mp_gram(gram, correlations, n_nonzero_coefs=SPARSITY)

    peer_error = compute_error(signals, dictionary, run_spams().T)
    print(f"OMP's error: {compute_error(signals, dictionary):.4f}; SPAMS's: {peer_error:.4f}")
    elapsed = measure_seconds(lambda: compute_omp_codes(dictionary, signals, SPARSITY), 20)
    label = f"OMP of {len(signals):,} signals"
    print_comparison(label, elapsed, "SPAMS", measure_seconds(run_spams, 20))
    print_comparison(
        label, elapsed, "scikit-learn", measure_seconds(run_sklearn) * len(signals) / len(sample)
    )


def time_ksvd(patches):
    view_count, patch_count, walk_count, _ = patches.shape
    problem_count = view_count * (view_count - 1) // 2 * patch_count
    generator = np.random.default_rng(0)

    def draw_problem():
        views = generator.choice(view_count, 2, replace=False)
        return np.hstack(patches[views, generator.integers(patch_count)])

    sample = np.stack([draw_problem() for _ in range(SAMPLED_PROBLEMS)])
    peer, dictionaries = ApproximateKSVD(ATOMS, transform_n_nonzero_coefs=SPARSITY), []
    peer_elapsed = measure_seconds(
        lambda: dictionaries.extend(peer.fit(signals).components_ for signals in sample), 1
    )
    target = compute_error(sample, np.stack(dictionaries))
    for iterations in range(1, 101):
        final_error = compute_error(sample, fit_dictionary(sample, ATOMS, SPARSITY, iterations))
        if final_error <= target:
            break
    print(
        f"K-SVD's error: {final_error:.4f} in {iterations} iterations; ksvd's: {target:.4f} in 10"
    )
    for count in (iterations, peer.max_iter):
        label = f"K-SVD of {problem_count:,} sets of {walk_count} signals in {count} iterations"
        elapsed = measure_seconds(partial(fit_dictionaries, patches, count), 1)
        print_comparison(label, elapsed, "ksvd", peer_elapsed * problem_count / len(sample))


def fit_dictionaries(patches, iterations):
    return [
        fit_dictionary(signals, ATOMS, SPARSITY, iterations) for signals in couple_views(patches)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("features", type=Path, nargs="+")
    all_patches = read_view_patches(parser.parse_args().features)
    with threadpool_limits(1):
        time_omp(all_patches)
        time_ksvd(all_patches)
