"""The report: one HTML page that needs no other file and no network."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from statistics import fmean
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gaitpipe.evaluation.intervals import SIGNIFICANCE
from gaitpipe.evaluation.scores import METRIC_TITLES, Result, Scores, list_probe_sets
from gaitpipe.figures.settings import DATA, FIGURES
from gaitpipe.figures.text import describe_gallery, escape_controls

MAX_TABLE_ROWS = 200  # of sequences, files or candidates
MAX_COMPARED_RESULTS = 40  # in an expanded table, or in one of p-values

_ABSOLUTE_PATH = re.compile(r"/|\\\\|[A-Za-z]:[/\\]")
# The directories of an absolute path in a sentence. A name may hold spaces, but not end a clause.
_DIRECTORIES_IN_TEXT = re.compile(
    r"""(?<![^\s'"(=\[])(?:[A-Za-z]:)?[/\\](?:(?:[^\s/\\]|(?<![:.,;'"/]) )+[/\\])+"""
)


def render_report(
    study: Mapping[str, Any],
    experiments: Sequence[Scores],
    figures: Mapping[str, Mapping[str, Path]],
    sequences: Sequence[Mapping[str, str]],
    index: Mapping[str, Any],
    skipped: Sequence[Mapping[str, str]],
    versions: Mapping[str, str],
) -> str:
    """Render the page. Absolute paths, which would disclose the user's directories, become names.

    Parameters
    ----------
    study : mapping
        The study's settings, as JSON values.
    experiments : sequence of Scores
    figures : mapping
        SVG files, by experiment and kind.
    sequences : sequence of mapping
        The rows of `sequences.csv`.
    index : mapping
        The dataset's index, with its skipped files.
    skipped : sequence of mapping
        The experiment, method and reason of each run that was not planned.
    versions : mapping
        Package versions, by name.
    """
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_sanitise_text,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "percent": lambda rate: f"{100 * rate:.1f}",
        "seconds": lambda time: f"{time:,.{2 if time < 10 else 0}f}",
        "join_names": _join_names,
        "without_directories": lambda text: _DIRECTORIES_IN_TEXT.sub("", text),
    }
    environment.globals |= {
        "list_probe_sets": list_probe_sets,
        "describe_gallery": describe_gallery,
        "embed_svg": _embed_svg,
        "group_by_standing": _group_by_standing,
        "list_undefined_metrics": _list_undefined_metrics,
        "list_fitted_settings": _list_fitted_settings,
        "summarise_tuning": _summarise_tuning,
    }
    skips = [*skipped] + [
        {"experiment": scores["experiment"], "method": skip["label"], "reason": skip["reason"]}
        for scores in experiments
        for skip in scores["skipped"]
    ]
    study = _shorten_paths(study)
    return environment.get_template("report.html.jinja").render(
        study=study,
        settings=yaml.safe_dump(
            study, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        experiments=experiments,
        pretrained=sorted(
            {
                result["method"]
                for scores in experiments
                for result in scores["results"]
                if result["uses_synthetic_prior"]
            }
        ),
        figures=figures,
        quality=_summarise_quality(sequences),
        skipped_files=_shorten_paths(index["skipped"]),
        skipped=skips,
        versions=versions,
        METRIC_TITLES=METRIC_TITLES,
        FIGURES=FIGURES,
        DATA=DATA,
        SIGNIFICANCE=SIGNIFICANCE,
        MAX_TABLE_ROWS=MAX_TABLE_ROWS,
        MAX_COMPARED_RESULTS=MAX_COMPARED_RESULTS,
    )


def _sanitise_text(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return escape_controls(value, keep="\n\t") if is_plain_text else value


def _shorten_paths(value: Any) -> Any:
    """Replace each absolute path in nested JSON values by its last component."""
    match value:
        case str() if _ABSOLUTE_PATH.match(value):
            return PureWindowsPath(value).name  # It splits at both kinds of separator.
        case Mapping():
            return {key: _shorten_paths(item) for key, item in value.items()}
        case list() | tuple():
            return [_shorten_paths(item) for item in value]
    return value


def _join_names(names: Sequence[str], limit: int = 8) -> str:
    *first, last = names if len(names) <= limit else [*names[:limit], f"{len(names) - limit} more"]
    return f"{', '.join(first)} and {last}" if first else last


def _embed_svg(path: Path) -> tuple[str, int]:
    """Return a data URL, and the figure's printed width in CSS pixels."""
    content = path.read_bytes()
    width = re.search(rb'width="([0-9.]+)pt"', content)
    url = "data:image/svg+xml;base64," + base64.b64encode(content).decode()
    return url, round(float(width[1]) * 96 / 72) if width else 0


def _group_by_standing(scores: Scores, probe_set: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for result, standing in zip(scores["results"], scores["standings"][probe_set], strict=True):
        groups[standing].append(result["label"])
    return groups


def _list_undefined_metrics(scores: Scores) -> list[tuple[str, str, list[str]]]:
    """List each undefined metric, the reason, and the probe sets that it applies to."""
    probe_sets: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for result in scores["results"]:
        for probe_set, set_scores in result["sets"].items():
            for name, metric in set_scores["metrics"].items():
                if metric["reason"]:
                    probe_sets[METRIC_TITLES[name], metric["reason"]][probe_set] = None
    return [(*key, list(names)) for key, names in probe_sets.items()]


def _list_fitted_settings(result: Result) -> list[tuple[str, str, bool]]:
    """List each setting's name, its distinct values over the fits, and whether it was tuned."""
    tuned = result["tuning"][0][0]["settings"] if result["tuning"] else {}
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for settings in _shorten_paths(result["settings"]):
        for name, value in settings.items():
            values[name][str(value)] = None
    return [(name, " / ".join(choices), name in tuned) for name, choices in values.items()]


def _summarise_tuning(result: Result) -> list[tuple[str, float, int]]:
    """List each candidate, its mean validation score, and the number of fits that chose it."""
    fits = _shorten_paths(result["tuning"])
    chosen = Counter(max(range(len(fit)), key=lambda index: fit[index]["score"]) for fit in fits)
    return [
        (
            ", ".join(f"{name} = {value}" for name, value in candidates[0]["settings"].items()),
            fmean(candidate["score"] for candidate in candidates),
            chosen[index],
        )
        for index, candidates in enumerate(zip(*fits, strict=True))
    ]


def _summarise_quality(sequences: Sequence[Mapping[str, str]]) -> dict[str, Any]:
    """Count sequences and frames, in total and by reason, and sort the affected sequences."""
    frame_counts: Counter[str] = Counter()
    sequence_counts: Counter[str] = Counter()
    for row in sequences:
        for part in filter(None, row["reason"].split("; ")):
            match = re.fullmatch(r"(\d+) (.+)", part)
            reason = match[2] if match else part
            frame_counts[reason] += int(match[1]) if match else 0
            sequence_counts[reason] += 1

    def get_severity_key(row: Mapping[str, str]) -> tuple[bool, float]:
        return row["status"] == "ok", int(row["frames_kept"]) / max(int(row["frames_found"]), 1)

    return {
        "sequences": len(sequences),
        "usable": sum(row["status"] == "ok" for row in sequences),
        "labels": {
            name: sorted({row[name] for row in sequences} - {""})
            for name in ("subject", "condition", "view")
        },
        **{
            name: sum(int(row[name]) for row in sequences)
            for name in ("frames_found", "frames_kept", "cycles")
        },
        "reasons": [
            (reason, count, frame_counts[reason]) for reason, count in sequence_counts.most_common()
        ],
        "affected": sorted((row for row in sequences if row["reason"]), key=get_severity_key),
    }
