"""One invocation of the workflow, in Snakemake's main process."""

import time
from collections.abc import Collection
from pathlib import Path

from gaitpipe.io.files import make_private_directory, write_json
from gaitpipe.io.output_record import OutputRecord
from gaitpipe.study import output_directory, paths
from gaitpipe.study.migration import migrate_directory
from gaitpipe.study.plan import prepare_plan
from gaitpipe.study.settings import Study


class Session:
    """Locks the output directory and plans the run, without deleting any output.

    Raises
    ------
    GaitpipeError
        If the study is invalid, or if the run would replace a file of the user's. Snakemake deletes
        a job's outputs before it starts the job, so this check cannot be left to the jobs.
    """

    def __init__(self, study: Study) -> None:
        self.directory, self._start_time = study.out, time.time()
        self._lock = output_directory.lock_directory(study.out)
        migrate_directory(study.out)
        output_directory.claim_data_directory(study.out, has_data=study.data is not None)
        self.plan = prepare_plan(study)
        OutputRecord(study.out).check_replaceable(self.plan["outputs"])

    def start(self, config_paths: Collection[Path], is_touch: bool) -> list[str]:
        """Delete outdated files before the first job, and return notes for the user.

        With `is_touch`, the user has declared the outputs up to date, so they are kept.
        """
        if is_touch:
            state = output_directory.read_data_state(self.directory, self.plan)
            write_json(self.directory / paths.DATA_STATE, state)
        output_directory.delete_previous_configs(self.directory, config_paths)
        return output_directory.delete_outdated_files(self.directory, self.plan)

    def collect_job_errors(self) -> None:
        """Make failing jobs save their messages, for `read_job_errors`, and not print them."""
        make_private_directory(self.directory / paths.ERRORS)

    def has_written(self, name: str) -> bool:
        """Return whether this run wrote the output `name`."""
        path = self.directory / name
        return path.is_file() and path.stat().st_mtime >= self._start_time
