import numpy as np
import pytest
from scipy import special, stats

from gaitpipe.evaluation.intervals import estimate_rates
from gaitpipe.evaluation.roc import RocCurve


@pytest.mark.parametrize("correct", [0, 1, 20, 39, 40])
def test_one_probe_per_subject_gives_the_jeffreys_interval(correct):
    [(value, *interval)] = estimate_rates(
        (np.arange(40) < correct)[:, None] * 1.0, np.ones((40, 1))
    )
    expected = stats.beta(correct + 0.5, 40 - correct + 0.5).interval(0.95)
    assert value == correct / 40
    assert interval == pytest.approx(expected, abs=0.012)
    assert interval[0] < interval[1]


def test_repeating_each_subjects_probes_does_not_narrow_the_interval():
    hits = np.random.default_rng(0).integers(5, size=(20, 1))
    assert estimate_rates(50 * hits, np.full((20, 1), 200)) == pytest.approx(
        estimate_rates(hits, np.full((20, 1), 4))
    )


@pytest.mark.parametrize(("subjects", "mean"), [(10, 0.9), (20, 0.5), (50, 0.97)])
def test_intervals_cover_the_true_rate_when_subjects_differ(subjects, mean):
    rng = np.random.default_rng(0)
    hits = rng.binomial(12, rng.beta(2 * mean, 2 * (1 - mean), (subjects, 600)))
    _, low, high = estimate_rates(hits, np.full((subjects, 1), 12)).T
    assert np.mean((low <= mean) & (mean <= high)) > 0.93


def simulate_roc_curve(rng, subject_count, probes_per_subject, separation):
    """Both kinds of distance are normal with a variance of 2, half of it between subjects."""
    subjects = np.repeat(np.arange(subject_count), probes_per_subject)
    genuine_means, impostor_means = rng.normal(size=(2, subject_count))[:, subjects]
    impostors = rng.normal(impostor_means[:, None], size=(len(subjects), subject_count - 1))
    counts = np.full(len(subjects), subject_count - 1)
    curve = RocCurve(subjects, 0 * subjects, rng.normal(genuine_means - separation), counts)
    curve.add_impostors(np.arange(len(subjects)), impostors)
    return curve


@pytest.mark.slow
def test_intervals_cover_the_true_accept_rate():
    rng, expected = np.random.default_rng(0), stats.norm.cdf(stats.norm.ppf(0.1) + 3 / 2**0.5)
    curves = (simulate_roc_curve(rng, 30, 3, 3) for _ in range(100))
    _, low, high = np.transpose([curve.estimate_true_rate(0.1) for curve in curves])
    assert np.mean((low <= expected) & (expected <= high)) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("probes_per_subject", "separation"), [(10, 3), (2, 5)])
def test_equal_error_rate_intervals_cover_and_do_not_lean_high(probes_per_subject, separation):
    rng, expected = np.random.default_rng(0), stats.norm.cdf(-separation / 2 / 2**0.5)
    curves = (simulate_roc_curve(rng, 20, probes_per_subject, separation) for _ in range(150))
    _, low, high = np.transpose([curve.estimate_equal_error_rate() for curve in curves])
    assert np.mean(low > expected) < 0.05
    assert np.mean(high < expected) < 0.05
    assert np.mean(high - low) < 0.2
    midpoint = special.expit(np.median(special.logit(low) + special.logit(high)) / 2)
    assert midpoint == pytest.approx(expected, rel=0.12)


def test_an_equal_error_rate_of_zero_has_an_interval():
    value, low, high = simulate_roc_curve(
        np.random.default_rng(0), 20, 5, 99
    ).estimate_equal_error_rate()
    assert value == pytest.approx(0, abs=1e-12)
    assert low <= value < 0.05 < high < 0.15
