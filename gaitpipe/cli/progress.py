"""A Snakemake logger plug-in that shows a progress bar in place of the log."""

import logging
import os
import sys
from dataclasses import dataclass, field
from types import ModuleType

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry
from tqdm import tqdm

from gaitpipe.cli.output import print_message

_BAR_FORMAT = "{percentage:3.0f}%|{bar:20}| {n_fmt}/{total_fmt} jobs [{elapsed}] {desc}"
_REDIRECTED_INTERVAL_SECONDS = 30
# Jobs inherit these. A long job's own bar then appears on the line below the run's.
_JOB_BAR_ENVIRONMENT = {"TQDM_POSITION": "1", "TQDM_DELAY": "1", "TQDM_LEAVE": ""}


@dataclass
class RunState:
    """What the log has shown so far."""

    has_started: bool = False
    """False for commands that run nothing, such as --list-rules."""
    has_run_jobs: bool = False
    is_interrupted: bool = False
    errors: list[str] = field(default_factory=list)


class ProgressHandler(LogHandlerBase):
    """Shows finished jobs and warnings, and keeps errors in `state` for the end of the run."""

    state: RunState
    writes_to_stream = has_filter = True
    writes_to_file = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._bar: tqdm | None = None
        self._job_count = self._done_count = 0
        self._running_jobs: dict[int, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        values, message = vars(record), record.getMessage()
        match values.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self.state.has_started = True
            case LogEvent.RUN_INFO if "stats" in values:
                self._job_count = values["stats"]["total"]
            case LogEvent.JOB_INFO:
                self.state.has_run_jobs = True
                self._running_jobs[values["jobid"]] = values["rule_msg"] or values["rule_name"]
                self._update_bar()
            case LogEvent.JOB_FINISHED:
                self._running_jobs.pop(values["job_id"], None)
            case LogEvent.PROGRESS:
                self._done_count, self._job_count = values["done"], values["total"]
                self._update_bar()
            case _ if record.levelno >= logging.ERROR:
                self._close_bar()
                self.state.errors.append(self.format(record))
            case _ if message.startswith("Terminating processes on user request"):
                self.state.is_interrupted = True
            case _ if record.levelno >= logging.WARNING or message.startswith("Nothing to be done"):
                with tqdm.external_write_mode(sys.stderr):
                    print_message(message)
            case _ if not (self.state.has_started or message.startswith("Assuming unrestricted")):
                print_message(message)

    def close(self) -> None:
        self._close_bar()
        super().close()

    def _update_bar(self) -> None:
        description = next(iter(self._running_jobs.values()), "")
        if self._bar is None:
            self._bar = tqdm(
                desc=description,
                total=self._job_count,
                initial=self._done_count,
                bar_format=_BAR_FORMAT,
                mininterval=0 if sys.stderr.isatty() else _REDIRECTED_INTERVAL_SECONDS,
                miniters=0,
                dynamic_ncols=True,
                position=0,
                delay=0,
                leave=True,
            )
        self._bar.set_description_str(description, refresh=False)
        self._bar.update(self._done_count - self._bar.n)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def register_logger(state: RunState) -> str:
    """Register a plug-in that reports to `state`, and return its name for Snakemake's --logger."""
    if sys.stderr.isatty():
        os.environ.update(_JOB_BAR_ENVIRONMENT | dict(os.environ))
    registry = LoggerPluginRegistry()
    module = ModuleType(f"{registry.module_prefix}gaitpipe")
    vars(module)["LogHandler"] = type("LogHandler", (ProgressHandler,), {"state": state})
    registry.register_plugin(module.__name__, module)
    return "gaitpipe"
