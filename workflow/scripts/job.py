"""Passes a rule's files and params to its stage in gaitpipe.stages."""

from pathlib import Path

from gaitpipe.gc_tuning import reduce_garbage_collection
from gaitpipe.io.files import restore_umask
from gaitpipe.search_path import extend_search_path
from gaitpipe.stages.fork_server import run_on_server
from gaitpipe.stages.job import Job
from gaitpipe.study import paths


def select_arguments(values):
    """Omit the names that start with `watch`: they exist only so that a change reruns the job."""
    return {name: value for name, value in values.items() if not name.startswith("watch")}


def convert_paths(files):
    return {
        name: Path(value) if isinstance(value, str) else list(map(Path, value))
        for name, value in select_arguments(files).items()
    }


reduce_garbage_collection()
restore_umask()

rule = snakemake  # noqa: F821 (Snakemake defines it)
params = select_arguments(rule.params)
stage = params.pop("stage")
output_directory = Path(stage["out"])
extend_search_path(stage.get("search_path", ()))
if stage["name"] == "synthesise":
    params["threads"] = rule.threads

job = Job(
    stage["name"],
    convert_paths(rule.input),
    convert_paths(rule.output),
    params,
    log_path=Path(rule.log[0]),
    output_directory=output_directory,
    state_directory=output_directory / paths.STATE,
    is_recorded=not Path(rule.output[0]).is_relative_to(output_directory / paths.FETCHED),
    checkpoint_root=output_directory / paths.CHECKPOINTS if stage["name"] == "train" else None,
    code_digest=[stage["code"], rule.params.get("watch")],
    memory_mb=rule.resources.mem_mb,
)
# Plug-ins, and the libraries that decode and segment video, get a process of their own.
if rule.threads > 1 or stage.get("search_path") or stage["name"] == "segment":
    job.run()
else:
    run_on_server(job, stage.get("uses_numba", False))
