"""Time the sparse graph of GGE against scikit-learn's two lasso solvers run on each sample.

python benchmarks/sparse_graph.py [--templates 496] [--geis FILE.npy]

The samples are the kernel coordinates that `gge` codes. Coordinate descent is given the loosest
tolerance at which its objective is within 0.1% of gaitpipe's.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoLars
from timing import measure_seconds, print_comparison

from gaitpipe.learning import graphs, grassmann
from gaitpipe.learning.lasso import compute_lasso_codes
from gaitpipe.learning.pca import compute_kernel_axes
from gaitpipe.methods.gge import GrassmannGraphEmbedding

PENALTY = GrassmannGraphEmbedding.penalty
PEER_SAMPLE_COUNT = 40
MAX_OBJECTIVE_RATIO = 1.001


def make_images(count: int) -> np.ndarray:
    """Make four images per subject, with a decaying spectrum like that of GEIs."""
    generator = np.random.default_rng(0)
    spectrum = 1 / np.arange(1, 1025)
    subjects = generator.standard_normal((-(-count // 4), 1024)).repeat(4, axis=0)[:count]
    return 0.2 + spectrum * (subjects + generator.standard_normal((count, 1024)) / 2)


def compute_unit_points(images: np.ndarray) -> np.ndarray:
    kernel = grassmann.compute_kernels(
        [grassmann.compute_subspace(image[None], 1) for image in images]
    )[1]
    points = (kernel - kernel.mean(axis=0, dtype=float)) @ compute_kernel_axes(kernel)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def compute_codes(points: np.ndarray) -> np.ndarray:
    return compute_lasso_codes(points @ points.T, graphs.mask_all_pairs(len(points)), PENALTY)


def compute_peer_codes(
    points: np.ndarray, samples: np.ndarray, lasso: Lasso | LassoLars
) -> np.ndarray:
    codes = np.zeros((len(samples), len(points)))
    for code, sample in zip(codes, samples, strict=True):
        others = np.arange(len(points)) != sample
        code[others] = lasso.fit(points[others].T, points[sample]).coef_
    return codes


def compute_objective(points: np.ndarray, samples: np.ndarray, codes: np.ndarray) -> float:
    return np.square(points[samples] - codes @ points).sum() / 2 + PENALTY * abs(codes).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--templates", type=int, default=496)
    parser.add_argument("--geis", type=Path, help="real GEIs, of shape (n, height, width)")
    arguments = parser.parse_args()
    images = np.load(arguments.geis) if arguments.geis else make_images(arguments.templates)
    points = compute_unit_points(images[: arguments.templates])
    # The peers are timed on evenly spaced samples, and their time is scaled to all samples.
    samples = np.linspace(0, len(points) - 1, PEER_SAMPLE_COUNT).astype(int)
    optimum = compute_objective(points, samples, compute_codes(points)[samples])
    elapsed = measure_seconds(lambda: graphs.symmetrise_codes(compute_codes(points)))

    warnings.simplefilter("ignore", ConvergenceWarning)
    common_settings = {"alpha": PENALTY / points.shape[1], "fit_intercept": False}
    descents = [
        Lasso(**common_settings, tol=10.0**-digits, max_iter=100_000) for digits in range(1, 9)
    ]
    for name, candidates in (("Lasso", descents), ("LassoLars", [LassoLars(**common_settings)])):
        for lasso in candidates:
            ratio = (
                compute_objective(points, samples, compute_peer_codes(points, samples, lasso))
                / optimum
            )
            if ratio <= MAX_OBJECTIVE_RATIO:
                break
        peer_elapsed = (
            measure_seconds(partial(compute_peer_codes, points, samples, lasso))
            * len(points)
            / len(samples)
        )
        peer = f"{name} at {ratio:.5f} of our objective"
        print_comparison(f"sparse graph of {len(points)} templates", elapsed, peer, peer_elapsed)


if __name__ == "__main__":
    main()
