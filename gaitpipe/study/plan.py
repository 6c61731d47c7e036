"""The plan of a run: JSON values from which the workflow's rules take their inputs and params."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gaitpipe
from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.figures.settings import DATA, DATA_FIGURES
from gaitpipe.io.digests import CodeDigester, compute_digest, get_file_state
from gaitpipe.io.files import read_json, write_json
from gaitpipe.study import paths
from gaitpipe.study.settings import Study

type Plan = dict[str, Any]

DOWNLOAD_SHARD_COUNT = 4
_STAGE_DIRECTORY = Path(__file__).parents[1] / "stages"


def prepare_plan(study: Study) -> Plan:
    """List the data, check the study against it, and save and return the plan.

    Checking imports every method, so the saved plan is reused until a file that it read changes.
    """
    listing = None
    if study.data is not None:
        listing = write_listing(study.data, study.dataset, study.out / paths.LISTING, study.shards)
    key = compute_digest([study.model_dump(mode="json"), listing, _get_search_path()])
    plan = _read_current_plan(study.out, key)
    if plan is None:
        shard_count, ids = listing or _predict_listing(study)
        plan = _make_plan(study, ids, shard_count) | {"key": key}
    for store in plan["masks"].values():
        if store["settings"]["segmenter"] == "person":
            from gaitpipe.silhouettes.video.weights import get_model_digest

            # This also downloads the model, which a cluster's nodes often cannot do.
            store["model"] = get_model_digest()
    write_json(study.out / paths.PLAN, plan)
    return read_plan(study.out)


def read_plan(output_directory: Path) -> Plan:
    """Return the plan of the latest run."""
    return read_json(output_directory / paths.PLAN)


def _read_current_plan(output_directory: Path, key: str) -> Plan | None:
    try:
        plan = read_plan(output_directory)
    except OSError, GaitpipeError:
        return None
    is_current = plan["key"] == key and all(
        get_file_state(Path(path)) == state for path, state in plan["watched"].items()
    )
    return plan if is_current else None


def _get_search_path() -> list[str]:
    return [directory for directory in sys.path if Path(directory).is_absolute()]


def _predict_listing(study: Study) -> tuple[int, Sequence[SequenceId] | None]:
    """Return the shard count and, if known, the sequences of data that a job will fetch."""
    dataset, walkers = study.dataset, study.dataset.synthetic
    if walkers is None:
        if not dataset.resolved_downloads:
            raise GaitpipeError(
                f"This study needs its data: give --data PATH. {dataset.access_instructions}"
            )
        return study.shards or DOWNLOAD_SHARD_COUNT, None
    from gaitpipe.datasets.index.sharding import compute_shard_count
    from gaitpipe.datasets.synthetic.archive import list_sequence_ids

    ids = sorted(list_sequence_ids(walkers))
    subject_count = len({sequence.subject for sequence in ids})
    return study.shards or compute_shard_count(len(ids) * walkers.frames, subject_count), ids


def _make_plan(study: Study, ids: Sequence[SequenceId] | None, shard_count: int) -> Plan:
    from gaitpipe.study.experiments import ExperimentPlanner
    from gaitpipe.study.stores import StorePlan, list_unused_groups

    # Installing or upgrading a package changes the directory that holds it.
    site_directories = [Path(path) for path in _get_search_path() if any(Path(path).glob("*-info"))]
    digester, stores = CodeDigester(), StorePlan(study)
    feature_code = _digest_custom_features(study, digester)
    planner = ExperimentPlanner(study, ids, stores, digester)
    experiments = planner.plan_all()
    summary_store = stores.select_summary_store()
    runs = [run for experiment in experiments.values() for run in experiment["runs"].values()]
    if any("opengait_silhouettes" in run["needs"] for run in runs):
        for store in stores.silhouettes.values():
            store["settings"]["opengait_frames"] = True
    notes = planner.notes + [
        f"The {group} settings have no effect on a dataset of {study.dataset.data_kind}."
        for group in list_unused_groups(study)
        if getattr(study, group) != Study.model_fields[group].default
    ]
    stages = [path.stem for path in sorted(_STAGE_DIRECTORY.glob("*.py"))]
    plan = {
        "study": study.model_dump(mode="json", exclude={"method_folders", "shards"}),
        "kind": study.dataset.data_kind,
        "synthetic": study.dataset.synthetic is not None and study.data is None,
        "sequences": len(ids or ()),
        "shards": shard_count,
        "masks": stores.masks,
        "silhouettes": stores.silhouettes,
        "features": stores.features,
        "summary_store": summary_store,
        "custom_features": feature_code,
        "experiments": experiments,
        "figures": _plan_figures(study, experiments, summary_store),
        "skipped": planner.skipped,
        "notes": notes,
        "code": {stage: digester.digest_modules(f"gaitpipe.stages.{stage}") for stage in stages},
    }
    digester.digest_modules(__name__)  # An edit to the planner invalidates the saved plan.
    watched_paths = [*digester.file_digests, *site_directories]
    return plan | {
        "outputs": _list_distinct_outputs(plan),
        "versions": dict(sorted((digester.versions | {"gaitpipe": gaitpipe.__version__}).items())),
        "watched": {str(path): get_file_state(path) for path in watched_paths},
    }


def _digest_custom_features(study: Study, digester: CodeDigester) -> dict[str, Any]:
    """Check the plug-in features, and return their `search_path` and the digest of their `code`."""
    if not study.features.custom:
        return {"search_path": [], "code": None}
    from gaitpipe.features.registry import check_custom_features
    from gaitpipe.search_path import extend_search_path

    extend_search_path(study.method_folders)
    check_custom_features(study.features)
    modules = [path.partition(":")[0] for path in study.features.custom.values()]
    search_path = list(map(str, study.method_folders))
    return {"search_path": search_path, "code": digester.digest_modules(*modules)}


def _plan_figures(
    study: Study, experiments: dict[str, Any], summary_store: str
) -> dict[str, dict[str, Any]]:
    """Return, for the data and each experiment, the figures and the store that they sample."""
    data = {
        "figures": list(DATA_FIGURES),
        "plots": study.plots.model_dump(mode="json"),
        "sample_store": summary_store,
    }
    return {
        name: {"kinds": plan["figures"], "settings": plan["plots"], "store": plan["sample_store"]}
        for name, plan in {DATA: data, **experiments}.items()
        if plan["figures"]
    }


def _list_distinct_outputs(plan: Plan) -> list[str]:
    outputs: dict[str, str] = {}
    for path in _generate_outputs(plan):
        if path.casefold() in outputs:
            raise GaitpipeError(f"Two experiments would both write {path}. Rename one.")
        outputs[path.casefold()] = path
    return list(outputs.values())


def _generate_outputs(plan: Plan) -> Iterator[str]:
    yield from (paths.SEQUENCES, paths.METRICS, paths.REPORT)
    for store in (*plan["masks"], *plan["silhouettes"], *plan["features"]):
        yield from paths.list_store_files(store, plan["shards"])
    for name, experiment in plan["experiments"].items():
        yield paths.SCORES.format(experiment=name)
        yield paths.TABLE.format(name=name)
        yield from (paths.TABLE.format(name=f"{name}-{kind}") for kind in experiment["tables"])
        kernels = set()
        for method, run in experiment["runs"].items():
            templates = [
                paths.MODELS,
                paths.DISTANCES,
                *[paths.TUNING] * bool(run["method"]["tune"]),
            ]
            yield from (template.format(experiment=name, method=method) for template in templates)
            kernels |= {(run["variant"], dimension) for dimension in run["kernels"]}
        for variant, dimension in sorted(kernels):
            yield paths.KERNELS.format(variant=variant, dimension=dimension)
    for name, figures in plan["figures"].items():
        for kind in figures["kinds"]:
            for suffix in paths.FIGURE_SUFFIXES:
                yield paths.FIGURE.format(name=name, kind=kind, suffix=suffix)
