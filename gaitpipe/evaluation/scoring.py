"""From methods' distances to an experiment's scores."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from gaitpipe.evaluation import identification
from gaitpipe.evaluation.comparison import compute_best_p_values, compute_paired_p_values
from gaitpipe.evaluation.distances import Outcome, Trial
from gaitpipe.evaluation.identification import encode_cells, encode_labels
from gaitpipe.evaluation.intervals import SIGNIFICANCE, estimate_rates
from gaitpipe.evaluation.protocols import UnenrolledPolicy
from gaitpipe.evaluation.ranking import Ranking, rank_probes, read_distance_blocks
from gaitpipe.evaluation.roc import RocCurve, find_true_rate
from gaitpipe.evaluation.scores import (
    FALSE_ACCEPT_RATES,
    FALSE_ALARM_RATES,
    RANKS,
    Confusion,
    GallerySize,
    Metric,
    Result,
    Scores,
    SetScores,
    Skip,
    Standing,
)

MAX_CMC_RANK = 20
CURVE_FALSE_RATES = np.logspace(-4, 0, 81)
MIN_IMPOSTOR_SUBJECTS = 10
MAX_CONFUSIONS = 3
MAX_DIAGNOSTIC_POINTS = 4  # of one method's sweep
MAX_SIMILARITY_SIDE = 160

NO_PROBES = "no probe's subject is in the gallery"
NO_IMPOSTORS = "no probe has a distance to another subject, as with a gallery of one person"


def score_experiment(
    name: str,
    outcomes: Iterable[Outcome],
    probe_sets: Iterable[str],
    unenrolled: UnenrolledPolicy = "ignore",
) -> Scores:
    """Score the outcomes of one experiment, and compare them.

    Parameters
    ----------
    name : str
        The experiment's name.
    outcomes : iterable of Outcome
        Each is scored before the next is requested.
    probe_sets : iterable of str
        The protocol's probe sets, in order.
    unenrolled : {"ignore", "miss"}
        How closed-set rates treat a probe whose subject is not in the gallery.
    """
    results: list[Result] = []
    skipped: list[Skip] = []
    point_counts: Counter[str] = Counter()
    for outcome in outcomes:
        if outcome.skipped:
            skipped.append(Skip(method=outcome.method, label=outcome.label, reason=outcome.skipped))
            continue
        results.append(score_outcome(outcome, unenrolled))
        point_counts[outcome.method] += 1
        if point_counts[outcome.method] <= MAX_DIAGNOSTIC_POINTS:
            results[-1]["diagnostics"] = _compact_diagnostics(outcome.diagnostics)
    hits = {
        probe_set: _tabulate_hits(results, [probe_set])
        for probe_set in probe_sets
        if results and probe_set in results[0]["sets"]
    }
    return Scores(
        experiment=name,
        unenrolled=unenrolled,
        results=results,
        skipped=skipped,
        p_values={key: _round(compute_paired_p_values(table)) for key, table in hits.items()},
        standings={key: rank_methods(table) for key, table in hits.items()},
        mean_standings=rank_methods(_tabulate_hits(results, list(hits))) if results else [],
    )


def score_outcome(outcome: Outcome, unenrolled: UnenrolledPolicy = "ignore") -> Result:
    """Compute every metric and curve of one method. The distances are read twice, in blocks."""
    trials = list(outcome.trials)
    ranking = rank_probes(trials)
    names = list(dict.fromkeys(ranking.probe_set[ranking.counted].tolist()))
    curves = _compute_verification_curves(trials, ranking, names)
    sets = {
        name: _score_probe_set(ranking[ranking.probe_set == name], curves.pop(name), unenrolled)
        for name in names
    }
    gallery = _measure_galleries(trials)
    return Result(
        label=outcome.label,
        method=outcome.method,
        point=dict(outcome.point),
        seconds=outcome.seconds,
        settings=[dict(settings) for settings in outcome.settings],
        tuning=outcome.tuning,
        uses_synthetic_prior=outcome.uses_synthetic_prior,
        gallery_subjects=gallery["subjects"][1],
        gallery=gallery,
        rank_by=trials[0].rank_by,
        sets=sets,
        mean=estimate_mean_rank1(list(sets.values())),
        confusions=_find_worst_confusions(trials, ranking),
        diagnostics={},
    )


def average_by_subject(
    sets: Sequence[SetScores], key: Literal["subject_hits", "subject_weights"] = "subject_hits"
) -> np.ndarray:
    """Average each subject's contribution over the probe sets that have any: shape (subjects,)."""
    tables = [set_scores[key] for set_scores in sets if set_scores[key]]
    subjects = sorted(set().union(*tables))
    return np.array([sum(t.get(subject, 0) for t in tables) / len(tables) for subject in subjects])


def _tabulate_hits(results: Sequence[Result], probe_sets: Sequence[str]) -> np.ndarray:
    """Shape (subjects, results)."""
    sets = ([result["sets"][name] for name in probe_sets] for result in results)
    return np.column_stack([average_by_subject(result_sets) for result_sets in sets])


def rank_methods(hits: np.ndarray) -> list[Standing]:
    """Find each method's standing, from rank-1 contributions of shape (subjects, methods)."""
    if hits.shape[1] < 2 or not len(hits):
        return [""] * hits.shape[1]
    rates = hits.sum(axis=0)
    return [
        "best" if rate > rates.max() - 1e-9 else "tied" if p_value >= SIGNIFICANCE else ""
        for rate, p_value in zip(rates, compute_best_p_values(hits), strict=True)
    ]


def estimate_mean_rank1(sets: Sequence[SetScores]) -> list[float]:
    """Estimate the mean rank-1 of probe sets: value, low and high, or nothing if undefined."""
    hits, totals = average_by_subject(sets), average_by_subject(sets, "subject_weights")
    return _round(estimate_rates(hits[:, None], totals[:, None])[0]) if len(hits) else []


def _measure_galleries(trials: Sequence[Trial]) -> GallerySize:
    subject_counts = [len(set(trial.gallery[:, 0])) for trial in trials]
    template_counts = [len(trial.gallery) for trial in trials]
    return GallerySize(
        subjects=[min(subject_counts), max(subject_counts)],
        templates=[min(template_counts), max(template_counts)],
        chance=_round(np.mean(1 / np.array(subject_counts))),
    )


def _score_probe_set(
    ranking: Ranking, verification: RocCurve, unenrolled: UnenrolledPolicy
) -> SetScores:
    ranked = ranking if unenrolled == "miss" else ranking[ranking.enrolled]
    closed_set, counted = ranked[ranked.counted], ranking[ranking.counted]
    estimates: dict[str, np.ndarray | str] = dict.fromkeys([*RANKS, "map", "minp"], NO_PROBES)
    cmc, subject_hits, subject_weights, probe_views = np.empty((0, 3)), {}, {}, {}
    if len(closed_set.rank):
        hits, totals = identification.sum_hits_by_rank(closed_set, MAX_CMC_RANK)
        cmc = estimate_rates(hits, totals)
        subjects = np.unique(closed_set.subject).tolist()
        subject_hits = dict(zip(subjects, hits[:, 0].tolist(), strict=True))
        subject_weights = dict(zip(subjects, totals[:, 0].tolist(), strict=True))
        probe_views = identification.compute_probe_view_rates(closed_set)
        estimates = {name: cmc[rank - 1] for name, rank in RANKS.items()} | {
            "map": identification.estimate_mean(closed_set, closed_set.average_precision),
            "minp": identification.estimate_mean(closed_set, closed_set.inverse_negative_penalty),
        }
    metrics = {name: _make_metric(closed_set, value) for name, value in estimates.items()}

    open_set = _compute_open_set_curve(counted)
    estimates = {
        "eer": _explain_undefined(verification, 1) or verification.estimate_equal_error_rate()
    }
    for curve, limits in (verification, FALSE_ACCEPT_RATES), (open_set, FALSE_ALARM_RATES):
        for name, limit in limits.items():
            estimates[name] = _explain_undefined(curve, limit) or curve.estimate_true_rate(limit)
    enrolled = counted[counted.enrolled]
    metrics |= {name: _make_metric(enrolled, value) for name, value in estimates.items()}
    by_pair, by_angle = identification.estimate_view_rates(ranked) if len(ranked.rank) else ([], [])
    return SetScores(
        subjects=len(subject_hits),
        unenrolled=int((~counted.enrolled).sum()),
        metrics=metrics,
        cmc=_round(cmc),
        roc=_sample_curve(verification),
        open_set=_sample_curve(open_set),
        cells=by_pair,
        differences=by_angle,
        probe_views=probe_views,
        subject_hits=subject_hits,
        subject_weights=subject_weights,
    )


def _compute_verification_curves(
    trials: Sequence[Trial], ranking: Ranking, names: Iterable[str]
) -> dict[str, RocCurve]:
    """One curve per probe set, in which each probe claims to be each of the gallery's subjects."""
    members = {
        name: np.flatnonzero(ranking.counted & (ranking.probe_set == name)) for name in names
    }
    curves = {}
    for name, rows in members.items():
        probes = ranking[rows]
        genuine = np.where(probes.enrolled, probes.genuine, np.nan)
        subjects, cells = encode_labels(probes.subject), encode_cells(probes)
        curves[name] = RocCurve(subjects, cells, genuine, probes.impostor_count)
    start = 0
    for block in (block for trial in trials for block in read_distance_blocks(trial)):
        for name, rows in members.items():
            inside = np.arange(*np.searchsorted(rows, [start, start + len(block.rows)]))
            if len(inside):
                curves[name].add_impostors(inside, block.impostor_subjects[rows[inside] - start])
        start += len(block.rows)
    return curves


def _compute_open_set_curve(probes: Ranking) -> RocCurve:
    """An enrolled probe must rank first and be accepted; an impostor must match no subject.

    Unenrolled probes are the impostors if they cover enough subjects and every cell. Otherwise
    they result from missing data, and every probe is an impostor with its own subject left out.
    """
    cells, unenrolled = encode_cells(probes), ~probes.enrolled
    has_impostor_set = (
        len(np.unique(probes.subject[unenrolled])) >= MIN_IMPOSTOR_SUBJECTS
        and np.isin(cells, cells[unenrolled]).all()
    )
    is_impostor = np.isfinite(probes.nearest_impostor) & ~(has_impostor_set & probes.enrolled)
    genuine = np.where(probes.rank == 1, probes.genuine, np.inf)
    genuine[unenrolled] = np.nan
    curve = RocCurve(encode_labels(probes.subject), cells, genuine, is_impostor)
    curve.add_impostors(np.flatnonzero(is_impostor), probes.nearest_impostor[is_impostor, None])
    return curve


def _explain_undefined(curve: RocCurve, limit: float) -> str:
    """Say why a false rate as small as `limit` cannot be measured; empty if it can."""
    if not curve.genuine_count:
        return NO_PROBES
    if not curve.impostor_count:
        return NO_IMPOSTORS
    if curve.impostor_count < (required := np.ceil(1 / limit - 1e-6)):
        return f"it needs {required:,.0f} impostor attempts, and has {curve.impostor_count:,}"
    return ""


def _make_metric(probes: Ranking, estimate: np.ndarray | str) -> Metric:
    """`estimate` is a value with its interval, or the reason that there is none."""
    reason = estimate if isinstance(estimate, str) else ""
    value, low, high = [None] * 3 if reason else _round(estimate)
    count, failed = len(probes.rank), int(probes.failed.sum())
    return Metric(value=value, low=low, high=high, probes=count, failed=failed, reason=reason)


def _sample_curve(curve: RocCurve) -> list[list[float]]:
    limits = [limit for limit in CURVE_FALSE_RATES if not _explain_undefined(curve, limit)]
    if not limits:
        return []
    false_rates, true_rates = curve.get_rates()
    return _round([[limit, find_true_rate(false_rates, true_rates, limit)] for limit in limits])


def _find_worst_confusions(trials: Sequence[Trial], ranking: Ranking) -> list[Confusion]:
    """Find the probes with the highest ranks, at most one per subject."""
    misses = ranking[ranking.counted & np.isfinite(ranking.rank) & (ranking.rank > 1)]
    misses = misses[np.lexsort([misses.nearest_impostor - misses.genuine, -misses.rank])]
    worst = misses[np.sort(np.unique(misses.subject, return_index=True)[1])[:MAX_CONFUSIONS]]
    confusions = []
    for index, row, rank in zip(worst.trial, worst.row, worst.rank, strict=True):
        trial = trials[index]
        probe = trial.probes[row].tolist()
        gallery = trial.gallery[np.argsort(trial.distances[row], kind="stable")]
        is_genuine = gallery[:, 0] == probe[0]
        is_excluded = trial.exclude_same_view & (gallery[:, 3] == probe[3])
        wrong, true = (
            gallery[mask][0].tolist() for mask in (~is_genuine, is_genuine & ~is_excluded)
        )
        confusions.append(Confusion(probe=probe, wrong=wrong, true=true, rank=int(rank)))
    return confusions


def _compact_diagnostics(arrays: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    if "similarity" in arrays:
        arrays["similarity"] = _pool_rows(_pool_rows(arrays["similarity"]).T).T
    if "transformed" in arrays:
        arrays["transformed"] = arrays["transformed"].astype(float).round(3)
    return {name: array.tolist() for name, array in arrays.items()}


def _pool_rows(matrix: np.ndarray) -> np.ndarray:
    blocks = np.array_split(matrix, min(len(matrix), MAX_SIMILARITY_SIDE))
    return np.array([block.mean(axis=0) for block in blocks])


def _round(values: Any) -> Any:
    return np.round(values, 6).tolist()
