"""The commands `gaitpipe inspect` and `gaitpipe export`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from gaitpipe.cli.output import format_count, print_lines
from gaitpipe.datasets.sequences import Kind, SequenceId, sort_naturally
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_text

if TYPE_CHECKING:
    from gaitpipe.datasets.discovery.summary import DatasetSummary
    from gaitpipe.datasets.settings import Dataset

MAX_SHOWN_LABELS, MAX_SHOWN_PATHS = 14, 3
MIN_EXPORT_SIZE, MAX_EXPORT_SIZE = 8, 512


def add_commands(subparsers: Any) -> None:
    """Add the parsers of `inspect` and `export`."""
    summary = "show a dataset's layout, sequences and faults"
    parser = subparsers.add_parser("inspect", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("data", type=_parse_path, metavar="PATH", help="a directory or archive")
    parser.add_argument("--write-study", type=_parse_path, metavar="FILE", help="write a study")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--layout", metavar="NAME", help="use this layout (default: detected)")
    labels.add_argument("--pattern", help="use this pattern, such as '{subject}/{take}/*.png'")
    labels.add_argument("--manifest", metavar="CSV", help="use this table of sequences")
    parser.add_argument("--kind", choices=get_args(Kind), help="what the files hold")
    parser.add_argument(
        "--encoding", metavar="NAME", help="of the manifest and names in archives (default: UTF-8)"
    )
    parser.set_defaults(handler=inspect_dataset)

    summary = "write a run's silhouettes in OpenGait's format"
    parser = subparsers.add_parser("export", help=summary, description=f"W{summary[1:]}.")
    parser.add_argument("out", type=_parse_path, metavar="OUT", help="the run's output directory")
    parser.add_argument("directory", type=_parse_path, metavar="DIR", help="the store to create")
    parser.add_argument("--size", type=int, default=64, help="height and width (default: 64)")
    parser.set_defaults(handler=export_run)


def inspect_dataset(options: argparse.Namespace) -> None:
    """Print a dataset's summary, and write a study for it if asked."""
    from gaitpipe.datasets.discovery.summary import summarise_dataset

    data, study = options.data, options.write_study
    if study and study.exists():
        raise GaitpipeError(f"{study} exists already. Choose another name, or delete it.")
    if study:
        _check_outside_data(study, data)
    summary = summarise_dataset(data, _parse_dataset(options), options.kind, options.encoding)
    print_lines(*(f"{heading:<11} {text}" for heading, text in _format_summary(summary)))
    if study:
        write_text(study, _format_study(data, summary))
        print_lines(
            "", f'Wrote {study}. Check its labels and protocol, then: gaitpipe run "{study}"'
        )


def export_run(options: argparse.Namespace) -> None:
    """Write a run's silhouettes as an OpenGait store."""
    from gaitpipe.datasets.index.listing import read_listing
    from gaitpipe.datasets.index.shard_files import INDEX_FILE
    from gaitpipe.datasets.settings import Dataset
    from gaitpipe.stages.export import export_store
    from gaitpipe.study import paths
    from gaitpipe.study.output_directory import lock_directory
    from gaitpipe.study.plan import read_plan

    out, directory = options.out, options.directory
    if not MIN_EXPORT_SIZE <= options.size <= MAX_EXPORT_SIZE:
        raise GaitpipeError(
            f"--size is {options.size}; expected {MIN_EXPORT_SIZE} to {MAX_EXPORT_SIZE} pixels."
        )
    no_silhouettes = GaitpipeError(
        f"{out} holds no silhouettes. First: gaitpipe run STUDY --out OUT --until ingest"
    )
    if not (out / paths.PLAN).is_file():
        raise no_silhouettes
    plan = read_plan(out)
    data, dataset = plan["study"]["data"], Dataset(**plan["study"]["dataset"])
    stores = [out / name for name in paths.list_store_files("silhouettes", plan["shards"])]
    listing = out / paths.get_listing_directory(bool(data))
    if not all(path.is_file() for path in [listing / INDEX_FILE, *stores]):
        raise no_silhouettes
    if dataset.data_kind not in ("masks", "videos"):
        raise GaitpipeError(f"OpenGait needs frames, and this study has {dataset.data_kind}.")
    if data:
        _check_outside_data(directory, Path(data))
    with lock_directory(out):
        ids = read_listing(listing).sequences
        count = export_store(stores, ids, dataset.resolved_layout, directory, options.size)
    omitted = f" The other {len(ids) - count:,} have no frames." if count < len(ids) else ""
    print_lines(f"Wrote {format_count(count, 'sequence')} to {directory}.{omitted}")


def _parse_path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _check_outside_data(target: Path, data: Path) -> None:
    if target.is_relative_to(data):
        raise GaitpipeError(f"{target} is inside the data, which is never written to. Move it out.")


def _parse_dataset(options: argparse.Namespace) -> Dataset | None:
    """Return the settings that the options give, or None if the layout is to be detected."""
    from gaitpipe.datasets.settings import Dataset, check_encoding

    values = {name: getattr(options, name) for name in ("layout", "pattern", "manifest")}
    if options.manifest and Path(options.manifest).is_file():  # The study may run from elsewhere.
        values["manifest"] = str(_parse_path(options.manifest))
    if not any(values.values()):
        check_encoding(options.encoding)
        return None
    return Dataset.parse(values | {"kind": options.kind, "encoding": options.encoding})


def _format_summary(summary: DatasetSummary) -> Iterator[tuple[str, str]]:
    dataset = summary.dataset
    for name in ("layout", "pattern", "manifest"):
        if value := getattr(dataset, name):
            yield name.capitalize(), value
    yield "Kind", dataset.data_kind
    # A file of tensors holds many sequences, and is counted for each.
    files = "" if dataset.data_kind == "tensors" else f", in {summary.file_count:,} files"
    yield "Sequences", f"{len(summary.ids):,}{files}"
    if summary.frame_shapes:
        sizes = [f"{width}x{height}" for (height, width), _ in summary.frame_shapes.most_common()]
        yield "Size", _format_list(sizes, MAX_SHOWN_PATHS)
    for name, values in zip(SequenceId._fields, zip(*summary.ids, strict=True), strict=True):
        if labels := sort_naturally(set(values) - {""}):
            examples = _format_list(labels, MAX_SHOWN_LABELS)
            yield f"{name.capitalize()}s", f"{len(labels):,}: {examples}"
    for heading, log in ("Faults", summary.faults), ("Skipped", summary.skipped):
        for reason, count in sorted(log.counts.items()):
            examples = _format_list(log.examples[reason], MAX_SHOWN_PATHS)
            yield heading, f"{reason} ({count:,}): {examples}"
    if not summary.faults.counts:
        yield "Faults", "none found"


def _format_list(items: list[str], max_count: int) -> str:
    return ", ".join(items[:max_count] + ["..."] * (len(items) > max_count))


def _format_study(data: Path, summary: DatasetSummary) -> str:
    import json

    import yaml

    from gaitpipe.datasets.discovery.study_template import draft_experiments

    experiments = {
        name: experiment | {"methods": ["gei-nn", "recommended"]}
        for name, experiment in draft_experiments(summary.ids).items()
    }
    head = {"data": str(data), "dataset": summary.dataset.model_dump(exclude_defaults=True)}
    # The round trip removes shared objects, which YAML would write as anchors.
    body = json.loads(json.dumps({"experiments": experiments}))
    return "\n".join(
        yaml.safe_dump(part, sort_keys=False, allow_unicode=True, default_flow_style=style)
        for part, style in ((head, False), (body, None))
    )
