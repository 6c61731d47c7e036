"""Running Snakemake in the command's process."""

import argparse
import io
import os
import sys
import time
from contextlib import redirect_stderr
from difflib import get_close_matches
from pathlib import Path

import snakemake.cli
from snakemake_interface_executor_plugins.settings import SharedFSUsage

from gaitpipe.caches import get_fallback_cache_directory
from gaitpipe.cli import progress
from gaitpipe.cli.headline import format_headline
from gaitpipe.cli.output import print_lines, print_message
from gaitpipe.cli.parser import describe_unknown_option, list_options, make_usage_error
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import restrict_umask
from gaitpipe.study import paths
from gaitpipe.study.output_directory import read_job_errors
from gaitpipe.study.plan import read_plan
from gaitpipe.study.shipped import DEFAULT_PROFILE, SLURM_PROFILE, SNAKEFILE


class Launcher:
    """Snakemake's arguments for the options of `gaitpipe run`, parsed on construction."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        # Last is an option with one value, so that a target is not read as another of its values.
        arguments = ["--quiet", "host", "--workflow-profile", str(DEFAULT_PROFILE)]
        if profile := options.profile:
            arguments += ["--profile", str(SLURM_PROFILE) if profile == "slurm" else profile]
        if options.cores:
            arguments += ["--cores", options.cores]
        arguments += ["--snakefile", str(SNAKEFILE), *options.further_arguments]
        self._parser, self._arguments = _parse_arguments(arguments, options.parser)
        self.config_files = [Path(path) for path in self._arguments.configfile or ()]

    def launch(self, config_path: Path, output_directory: Path) -> int:
        """Run the workflow on a saved study, and return the exit status."""
        arguments = self._arguments
        arguments.configfile, arguments.directory = [config_path], output_directory
        is_remote = self._options.profile or arguments.executor or arguments.jobs
        if arguments.cores is None and not is_remote:
            arguments.cores = os.process_cpu_count()
        if get_fallback_cache_directory():
            # Snakemake then keeps its source cache in a temporary directory.
            arguments.shared_fs_usage = arguments.shared_fs_usage - {SharedFSUsage.SOURCE_CACHE}
        state = progress.RunState()
        if not (self._options.verbose or arguments.dryrun or arguments.logger):
            arguments.logger = [progress.register_logger(state)]

        restrict_umask(output_directory)  # Snakemake opens its log before it reads the Snakefile.
        start_time = time.time()
        try:
            has_succeeded = snakemake.cli.args_to_api(arguments, self._parser)
        except SystemExit as error:  # The Snakefile exits with a message if the study is invalid.
            if not isinstance(error.code, str):
                raise
            raise GaitpipeError(error.code.removeprefix("Error: ")) from None
        if state.is_interrupted:
            raise KeyboardInterrupt
        if not has_succeeded:
            self._print_failure(state, output_directory)
        elif not arguments.dryrun and (state.has_started or self._options.verbose):
            self._print_results(output_directory, start_time)
        return 0 if has_succeeded else 1

    def _print_results(self, output_directory: Path, start_time: float) -> None:
        """Print the headline table and the report's path, if this run brought them up to date."""
        arguments = self._arguments
        targets = {Path(target).as_posix() for target in arguments.targets} or {"all"}
        is_partial = arguments.until or arguments.omit_from or arguments.allowed_rules

        def is_current(name: str) -> bool:
            path = output_directory / name
            is_target = not is_partial and not targets.isdisjoint({"all", name, path.stem})
            return path.is_file() and (is_target or path.stat().st_mtime >= start_time)

        if is_current(paths.METRICS):
            plan = read_plan(output_directory)
            print_lines(*format_headline(output_directory / paths.METRICS, plan))
            sys.stdout.flush()
        if is_current(paths.REPORT):
            print_message(f"The report is {output_directory / paths.REPORT}")

    def _print_failure(self, state: progress.RunState, output_directory: Path) -> None:
        """Print Snakemake's errors, unless the jobs' own messages have explained the failure."""
        if read_job_errors(output_directory):
            return
        errors = "\n".join(state.errors)
        for target in () if state.has_run_jobs else self._arguments.targets:
            matches_wildcards = "/" in target and "KeyError" in errors
            if f"No rule to produce {target} " in errors or matches_wildcards:
                outputs = read_plan(output_directory)["outputs"]
                matches = get_close_matches(target, outputs, n=1)
                hint = f" Did you mean {matches[0]!r}?" if matches else ""
                raise GaitpipeError(f"The study has no output or rule {target!r}.{hint}")
        if errors:
            print_message(errors)
        if state.has_run_jobs:
            print_message(f"Snakemake's log is in {output_directory / '.snakemake' / 'log'}")


def _parse_arguments(
    arguments: list[str], run_parser: argparse.ArgumentParser
) -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    messages = io.StringIO()
    try:
        with redirect_stderr(messages):  # On success, Snakemake only names the profiles.
            return snakemake.cli.parse_args(arguments)
    except (SystemExit, Exception) as error:  # Its parsers of values raise many classes.
        if isinstance(error, SystemExit) and not error.code:
            raise
        problem = messages.getvalue().rpartition("rror: ")[2] or str(error)
        unknown = problem.partition("unrecognized arguments:")[2].split()
        option_lists = map(list_options, (run_parser, snakemake.cli.get_argument_parser()))
        message = describe_unknown_option(unknown, *option_lists) or problem
        raise make_usage_error(run_parser.prog, message) from None
