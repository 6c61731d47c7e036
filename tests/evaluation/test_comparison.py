from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from gaitpipe.evaluation.comparison import compute_best_p_values, compute_paired_p_values


@pytest.mark.parametrize(("subjects", "tolerance"), [(9, 1e-12), (15, 0.015)])
def test_the_paired_test_agrees_with_scipys_exact_permutation_test(subjects, tolerance):
    hits = np.random.default_rng(1).binomial(4, [0.5, 0.7], (subjects, 2)) / 4 / subjects
    differences = (hits[:, 0] - hits[:, 1]) * 4 * subjects
    expected = stats.permutation_test(
        [differences.round()], np.sum, permutation_type="samples", n_resamples=np.inf
    ).pvalue
    assert compute_paired_p_values(hits) == pytest.approx(
        np.array([[1, expected], [expected, 1]]), abs=tolerance
    )


def test_many_probes_of_one_subject_are_no_evidence():
    hits = np.zeros((30, 2))
    hits[0, 0] = 0.9
    assert compute_paired_p_values(hits)[0, 1] == 1


def test_with_two_methods_the_test_of_the_best_is_the_paired_test():
    hits = np.random.default_rng(1).binomial(4, [0.5, 0.7], (12, 2)) / 48
    assert compute_best_p_values(hits) == pytest.approx([compute_paired_p_values(hits)[0, 1], 1])


def test_the_step_down_test_agrees_with_its_definition():
    hits = np.random.default_rng(0).normal([0.9, 0, 2.2, 2, 1.4], 1, (8, 5))
    signs = np.array(list(product([1, -1], repeat=8)))
    remaining, expected, p_value = [0, 1, 2, 3, 4], np.ones(5), 0
    while len(remaining) > 1:
        pairs = list(combinations(remaining, 2))
        differences = np.transpose([hits[:, first] - hits[:, second] for first, second in pairs])
        statistics = np.abs(signs @ differences) / np.linalg.norm(differences, axis=0)
        p_value = max(p_value, np.mean(statistics.max(axis=1) >= statistics[0].max() - 1e-12))
        worst = min(pairs[statistics[0].argmax()], key=lambda method: hits[:, method].sum())
        expected[worst] = p_value
        remaining.remove(worst)
    assert len(set(expected)) > 3
    assert compute_best_p_values(hits) == pytest.approx(expected)


@pytest.mark.slow
def test_equal_methods_are_rarely_marked_as_worse_and_a_weak_one_is():
    rng, corrected, uncorrected = np.random.default_rng(0), [], []
    for _ in range(150):
        hits = rng.binomial(10, rng.beta(4, 2, (12, 1)), (12, 28)) / 120
        corrected.append(compute_best_p_values(hits).min() < 0.05)
        uncorrected.append(compute_paired_p_values(hits)[hits.sum(axis=0).argmax()].min() < 0.05)
    assert np.mean(corrected) < 0.08 < 0.7 < np.mean(uncorrected)

    hits = rng.binomial(10, [0.3] + [0.8] * 27, (20, 28)) / 200
    assert np.flatnonzero(compute_best_p_values(hits) < 0.05).tolist() == [0]
