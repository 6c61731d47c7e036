"""Time the Grassmann kernels against the bare Gram product and a per-pair NumPy loop.

python benchmarks/kernels.py [--subspaces 1364] [--blank 0.25]

`--blank` is the fraction of pixels that are 0 in every image: 0.24 in CASIA-A's GEIs and 0.39 in
CASIA-C's. The kernels skip them and the baselines do not, so 0 is the worst case.
"""

import argparse

import numpy as np
from timing import measure_seconds, print_comparison

from gaitpipe.learning.grassmann import Subspace, compute_kernels, compute_subspace

PIXELS, RANK = 120 * 120, 4
LOOP_PAIR_COUNT = 20_000


def make_subspaces(count: int, blank: float) -> list[Subspace]:
    """Make sets of images that, like GEIs, share most of their energy and 40 modes of variation."""
    generator = np.random.default_rng(0)
    mean, variations = generator.random(PIXELS), generator.standard_normal((40, PIXELS)) / 100
    margins = np.arange(PIXELS) % 120 < 120 * blank
    mean[margins] = variations[:, margins] = 0
    return [
        compute_subspace(mean + generator.standard_normal((RANK, 40)) @ variations, RANK)
        for _ in range(count)
    ]


def compute_per_pair(bases: list[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    values = np.empty((2, len(pairs)))
    for index, (row, column) in enumerate(pairs):
        cosines = np.linalg.svd(bases[row] @ bases[column].T, compute_uv=False)
        values[:, index] = cosines @ cosines / RANK, cosines[0]
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subspaces", type=int, default=1364)
    parser.add_argument("--blank", type=float, default=0.25)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    subspaces = make_subspaces(arguments.subspaces, arguments.blank)
    bases = [subspace.basis.astype(float) for subspace in subspaces]
    stacked = np.concatenate(bases)
    # The loop is timed on the first pairs of the upper triangle, and scaled up to all of it.
    triangle = np.transpose(np.triu_indices(len(bases)))
    pairs = triangle[:LOOP_PAIR_COUNT]

    kernel_seconds = measure_seconds(lambda: compute_kernels(subspaces), arguments.repeats)
    gram_seconds = measure_seconds(lambda: stacked @ stacked.T, arguments.repeats)
    loop_seconds = (
        measure_seconds(lambda: compute_per_pair(bases, pairs), arguments.repeats)
        * len(triangle)
        / len(pairs)
    )
    label = f"kernels of {len(bases)} subspaces"
    print_comparison(label, kernel_seconds, "float64 Gram product", gram_seconds)
    print_comparison(label, kernel_seconds, "per-pair loop", loop_seconds)
    error = abs(compute_kernels(subspaces)[:2, *pairs.T] - compute_per_pair(bases, pairs)).max()
    print(f"largest difference from the loop: {error:.1e}")


if __name__ == "__main__":
    main()
