"""`gaitpipe run`: a study's workflow, from any directory."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitpipe.study.shipped import list_shipped_studies

if TYPE_CHECKING:
    from gaitpipe.study.settings import Study


def add_commands(subparsers: Any) -> None:
    """Add `run` to the command's subparsers."""
    parser = subparsers.add_parser(
        "run",
        help="run a study, from its data to the report",
        description="Run a study, from its data to the report.",
        epilog="Further arguments go to Snakemake, such as --dry-run, --until ingest, or a target "
        "such as metrics.csv. The exit status is 0 on success, 1 if the study or its data is "
        "invalid or a job fails, and 2 if the arguments are invalid.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("study", help=f"a YAML file, or one of {', '.join(list_shipped_studies())}")
    add("--data", metavar="PATH", help="the dataset's directory or archive")
    add("--out", metavar="DIR", help="the output directory (default: results/STUDY)")
    add("--methods", metavar="A,B", action="append", help="run only these methods")
    add("--only", metavar="A,B", action="append", help="run only these experiments")
    add("--cores", "-c", metavar="N", help="the number of cores to use (default: all)")
    add("--profile", help="slurm, or a Snakemake profile")
    add("--verbose", action="store_true", help="show Snakemake's log instead of a progress bar")
    parser.set_defaults(handler=run_study, further_arguments=[], parser=parser)


def run_study(options: argparse.Namespace) -> int:
    """Run the workflow, print its results or its errors, and return the exit status."""
    from gaitpipe.cli.workflow import Launcher
    from gaitpipe.study.loading import find_study, load_study

    launcher = Launcher(options)
    overrides = {name: getattr(options, name) for name in ("data", "out")}
    overrides |= {
        name: ",".join(lists) for name in ("methods", "only") if (lists := getattr(options, name))
    }
    study = load_study([find_study(options.study), *launcher.config_files], overrides)
    return launcher.launch(_write_config(study), study.out)


def _write_config(study: Study) -> Path:
    """Save the study with its paths resolved, since Snakemake reads it from another directory."""
    from gaitpipe.io.digests import compute_digest
    from gaitpipe.io.files import write_text
    from gaitpipe.study import paths

    text = json.dumps(study.model_dump(mode="json"), ensure_ascii=False)
    path = study.out / paths.STATE / f"study-{compute_digest(text)}.json"
    write_text(path, text)
    return path
