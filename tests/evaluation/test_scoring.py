from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import average_precision_score, roc_curve

from gaitpipe.evaluation import ranking
from gaitpipe.evaluation.distances import Outcome
from gaitpipe.evaluation.ranking import rank_probes
from gaitpipe.evaluation.scoring import score_experiment, score_outcome
from tests.support.outcomes import make_cross_view_outcome, make_trial


def score_trials(*trials, unenrolled="ignore"):
    return score_outcome(Outcome("method", trials=trials), unenrolled)["sets"]["all"]


def get_values(scores):
    return {name: metric["value"] for name, metric in scores["metrics"].items()}


@st.composite
def draw_trials(draw):
    """Ties, failed probes, failed gallery templates, unenrolled probes and uneven galleries."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    gallery = rng.choice(list("abcdefgh"), draw(st.integers(1, 20)))
    probes = rng.choice(
        list(ascii_lowercase[: draw(st.sampled_from([9, 26]))]), draw(st.integers(1, 80))
    )
    distances = rng.normal(size=(len(probes), len(gallery))) - (probes[:, None] == gallery)
    distances = distances.round(draw(st.sampled_from([0, 1, 6])))
    failure_rate = draw(st.sampled_from([0, 0.15]))
    distances[rng.random(len(probes)) < failure_rate] = np.nan
    distances[:, rng.random(len(gallery)) < failure_rate] = np.nan
    return make_trial(distances, probes, gallery)


def list_attempts(trial):
    """For each probe: is it enrolled, its distance to its own subject, and those to the others."""
    for subject, row in zip(trial.probes[:, 0], trial.distances, strict=True):
        nearest = {}
        for other, distance in zip(trial.gallery[:, 0], row, strict=True):
            if not np.isnan(distance):
                nearest[other] = min(distance, nearest.get(other, np.inf))
        yield (
            subject in trial.gallery[:, 0],
            nearest.pop(subject, np.inf),
            list(nearest.values()),
        )


def find_best_true_rate(genuine, impostors, limit):
    thresholds = [-np.inf, *filter(np.isfinite, genuine)]
    allowed = [t for t in thresholds if np.mean(np.less_equal(impostors, t)) <= limit]
    return np.mean(np.less_equal(genuine, max(allowed)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(draw_trials())
def test_the_cmc_is_the_share_of_probes_whose_subject_beats_enough_others(trial):
    ranks = [
        1 + sum(other <= genuine_distance for other in others)
        if genuine_distance < np.inf
        else np.inf
        for enrolled, genuine_distance, others in list_attempts(trial)
        if enrolled
    ]
    scores = score_trials(trial)
    expected = [np.mean(np.less_equal(ranks, rank)) for rank in range(1, 21) if ranks]
    assert [row[0] for row in scores["cmc"]] == pytest.approx(expected, abs=1e-6)
    assert scores["metrics"]["rank1"]["probes"] == len(ranks)
    assert scores["metrics"]["rank1"]["failed"] == ranks.count(np.inf)
    assert scores["unenrolled"] == len(trial.probes) - len(ranks)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(draw_trials())
@pytest.mark.slow
def test_verification_agrees_with_scikit_learn_and_with_counting(trial):
    genuine = [
        genuine_distance for enrolled, genuine_distance, _ in list_attempts(trial) if enrolled
    ]
    impostors = [other for _, _, others in list_attempts(trial) for other in others]
    scores = score_trials(trial)
    if not genuine or not impostors:
        assert get_values(scores)["eer"] is None
        assert scores["metrics"]["eer"]["reason"]
        return
    labels = [1] * len(genuine) + [0] * len(impostors)
    false, true, _ = roc_curve(labels, -np.minimum(genuine + impostors, 99))
    indices = np.arange(len(false))
    crossing = brentq(np.interp, 0, indices[-1], args=(indices, false + true - 1))
    assert get_values(scores)["eer"] == pytest.approx(np.interp(crossing, indices, false), abs=2e-6)
    assert get_values(scores)["tar_at_far_0.01"] == pytest.approx(
        find_best_true_rate(genuine, impostors, 0.01) if len(impostors) >= 100 else None, abs=1e-6
    )
    for limit, rate in scores["roc"]:
        assert rate == pytest.approx(find_best_true_rate(genuine, impostors, limit), abs=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(draw_trials())
def test_an_open_set_probe_must_come_first_and_pass_the_threshold(trial):
    probes = list(list_attempts(trial))
    has_impostor_set = len(set(trial.probes[:, 0]) - set(trial.gallery[:, 0])) >= 10
    impostors = [
        min(rest) for enrolled, _, rest in probes if rest and not (has_impostor_set and enrolled)
    ]
    genuine = [
        genuine_distance if genuine_distance < min(others, default=np.inf) else np.inf
        for enrolled, genuine_distance, others in probes
        if enrolled
    ]
    scores = score_trials(trial)
    assert bool(scores["open_set"]) == bool(genuine and impostors)
    for limit, rate in scores["open_set"]:
        assert rate == pytest.approx(find_best_true_rate(genuine, impostors, limit), abs=1e-6)
    defined = genuine and len(impostors) >= 10
    assert get_values(scores)["dir_at_far_0.1"] == pytest.approx(
        find_best_true_rate(genuine, impostors, 0.1) if defined else None, abs=1e-6
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(draw_trials(), st.integers(0, 99))
def test_metrics_do_not_depend_on_the_order_or_the_scale(trial, seed):
    rng = np.random.default_rng(seed)
    rows, columns = map(rng.permutation, trial.distances.shape)
    other = make_trial(
        4 * trial.distances[rows][:, columns], trial.probes[rows, 0], trial.gallery[columns, 0]
    )
    reordered = score_trials(other)["metrics"]
    for name, metric in score_trials(trial)["metrics"].items():
        assert reordered[name] == pytest.approx(metric, abs=2e-6)


def test_rates_over_views_are_opengaits_mean_of_cells_off_the_diagonal():
    views, rng = ["000", "045", "090", "180"], np.random.default_rng(0)
    trials = make_cross_view_outcome(subject_count=12, views=views).trials
    # As in CASIA-B, some sequences are missing, so cells differ in size and a gallery in subjects.
    rows = rng.random(len(trials[0].probes)) < 0.7
    for index, trial in enumerate(trials):
        columns = (rng.random(len(trial.gallery)) < 0.8) & (trial.gallery[:, 0] != f"00{index + 1}")
        kept = {name: getattr(trial, name)[rows] for name in ("probes", "probe_sets", "counted")}
        distances = trial.distances[rows][:, columns]
        trials[index] = replace(trial, distances=distances, gallery=trial.gallery[columns], **kept)

    result = score_outcome(Outcome("method", trials=trials), unenrolled="miss")
    for name, scores in result["sets"].items():
        table = np.zeros((4, 4))
        for (row, view), (column, trial) in product(enumerate(views), enumerate(trials)):
            probes = (trial.probe_sets == name) & (trial.probes[:, 3] == view)
            nearest = trial.gallery[trial.distances[probes].argmin(axis=1), 0]
            table[row, column] = np.mean(nearest == trial.probes[probes, 0])
        by_probe_view = (table.sum(axis=1) - table.diagonal()) / 3
        assert get_values(scores)["rank1"] == pytest.approx(by_probe_view.mean(), abs=1e-6)
        assert list(scores["probe_views"].values()) == pytest.approx(by_probe_view, abs=1e-6)
        assert [cell[3] for cell in scores["cells"]] == pytest.approx(table.T.ravel(), abs=1e-6)
        differences = {row[0]: row[1] for row in scores["differences"]}
        assert list(differences) == [0, 45, 90, 135, 180]
        assert differences[135] == pytest.approx((table[1, 3] + table[3, 1]) / 2, abs=1e-6)


def test_cells_count_equally_in_verification_too():
    few = make_trial([[1, 2]], ["a"], ["a", "b"], "0", "0")
    many = make_trial([[4, 3]] * 3, ["a"] * 3, ["a", "b"], "1", "1")
    # At the threshold 2, half the cells' genuine and half their impostor attempts are accepted.
    assert get_values(score_trials(few, many))["eer"] == 0.5


def test_blocks_change_nothing(monkeypatch):
    whole = score_outcome(make_cross_view_outcome())
    monkeypatch.setattr(ranking, "DISTANCES_PER_BLOCK", 24 * 7)
    assert score_outcome(make_cross_view_outcome()) == whole


def test_a_method_that_gives_one_distance_to_all_identifies_nobody():
    metrics = get_values(score_trials(make_trial(np.zeros((3, 3)), list("abc"), list("abc"))))
    assert (metrics["rank1"], metrics["eer"]) == (0, 0.5)


@pytest.mark.parametrize(("rank_by", "expected"), [("subject", 2), ("template", 6)])
def test_rank_counts_subjects_or_templates(rank_by, expected):
    trial = make_trial([[1, 1, 1, 1, 1, 2]], ["b"], list("aaaaab"), rank_by=rank_by)
    assert rank_probes([trial]).rank.tolist() == [expected]


@pytest.mark.parametrize("exclude_same_view", [False, True])
def test_retrieval_metrics_agree_with_scikit_learn_and_with_sorting(exclude_same_view):
    rng = np.random.default_rng(0)
    probes, gallery = rng.choice(list("abcdefghij"), 60), rng.choice(list("abcdefghi"), 25)
    probe_views, gallery_views = rng.choice(list("01"), 60), rng.choice(list("01"), 25)
    distances = rng.normal(size=(60, 25)) - (probes[:, None] == gallery)
    rules = {"rank_by": "template", "exclude_same_view": exclude_same_view}
    expected = []
    for subject, view, row in zip(probes, probe_views, distances, strict=True):
        is_kept = ~(exclude_same_view & (gallery == subject) & (gallery_views == view))
        is_genuine = (gallery == subject)[is_kept]
        if is_genuine.any():
            positions = 1 + np.flatnonzero(is_genuine[row[is_kept].argsort()])
            precision = average_precision_score(is_genuine, -row[is_kept])
            expected.append([positions[0] <= 5, precision, len(positions) / positions[-1]])
    scores = score_trials(
        make_trial(distances, probes, gallery, probe_views, gallery_views, **rules)
    )
    values = [get_values(scores)[name] for name in ("rank5", "map", "minp")]
    assert values == pytest.approx(np.mean(expected, axis=0), abs=1e-6)
    assert scores["metrics"]["map"]["probes"] == len(expected)


def test_ties_and_failures_count_against_average_precision():
    scores = score_trials(make_trial([[1, 1, 1], [np.nan] * 3], list("aa"), list("aab")))
    assert get_values(scores)["map"] == pytest.approx((1 / 2 + 2 / 3) / 2 / 2, abs=1e-6)
    assert get_values(scores)["minp"] == pytest.approx(2 / 3 / 2, abs=1e-6)


def test_intervals_enclose_their_values_strictly_and_narrow_with_more_subjects():
    small, large = (
        score_outcome(make_cross_view_outcome(subject_count=count, separation=2))["sets"]["bag"]
        for count in (12, 96)
    )
    for name in ("rank1", "map", "minp", "eer", "tar_at_far_0.01", "dir_at_far_0.1"):
        metrics = small["metrics"][name], large["metrics"][name]
        assert all(0 < metric["low"] < metric["value"] < metric["high"] < 1 for metric in metrics)
        wide, narrow = (metric["high"] - metric["low"] for metric in metrics)
        assert narrow < 0.6 * wide, name


def test_the_mean_over_probe_sets_and_the_gallery_size():
    result = score_outcome(make_cross_view_outcome())
    rates = [get_values(scores)["rank1"] for scores in result["sets"].values()]
    assert result["mean"][0] == pytest.approx(np.mean(rates), abs=2e-6)
    assert result["gallery"] == {"subjects": [6, 6], "templates": [24, 24], "chance": 0.166667}


def test_unenrolled_probes_are_left_out_unless_they_are_to_be_misses():
    trial = make_trial([[0, 1], [1, 0], [0, 1]], list("abc"), list("ab"))
    ignored, missed = (
        score_trials(trial, unenrolled=policy)["metrics"]["rank1"] for policy in ("ignore", "miss")
    )
    assert (ignored["value"], ignored["probes"]) == (1, 2)
    assert (missed["value"], missed["probes"], missed["failed"]) == (0.666667, 3, 0)


def test_a_gallery_of_one_person_has_no_verification_until_impostors_probe_it():
    alone = score_trials(make_trial([[1], [2]], ["a", "a"], ["a"]))["metrics"]
    assert alone["rank1"]["value"] == 1
    assert alone["eer"]["value"] is None
    assert "gallery of one person" in alone["eer"]["reason"]
    assert get_values(score_trials(make_trial([[1], [2]], ["a", "b"], ["a"])))["eer"] == 0


def test_a_false_accept_rate_is_not_claimed_from_too_few_impostors():
    metrics = score_outcome(make_cross_view_outcome())["sets"]["bag"]["metrics"]
    assert metrics["tar_at_far_0.01"]["value"] is not None
    assert metrics["tar_at_far_0.001"]["value"] is None
    assert metrics["tar_at_far_0.001"]["reason"].endswith("1,000 impostor attempts, and has 360")


def test_the_worst_confusions_come_first_with_one_for_each_subject():
    distances = [[2, 1, 3], [3, 2, 1], [1, 2, 3], [3, 2, 1], [np.nan] * 3]
    result = score_outcome(
        Outcome("method", trials=[make_trial(distances, list("aabcc"), list("abc"))])
    )
    confusions = [
        (trial["probe"][0], trial["wrong"][0], trial["true"][0], trial["rank"])
        for trial in result["confusions"]
    ]
    assert confusions == [("a", "c", "a", 3), ("b", "a", "b", 2)]


def test_a_large_similarity_matrix_is_kept_as_block_means():
    outcome = make_cross_view_outcome(diagnostics={"similarity": np.eye(320)})
    [result] = score_experiment("test", [outcome], ["bag"])["results"]
    assert np.array_equal(result["diagnostics"]["similarity"], np.eye(160) / 2)
