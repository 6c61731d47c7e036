"""Running one stage as a job of the workflow."""

import errno
import os
import re
import shutil
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.digests import compute_digest
from gaitpipe.io.files import get_inherited_mode, make_private_directory, write_text
from gaitpipe.io.output_record import OutputRecord, open_staging_directory

type Files = Mapping[str, Path | list[Path]]


@dataclass(frozen=True)
class Job:
    """A call of `gaitpipe.stages.STAGE.run` with the inputs, outputs and params as keywords."""

    stage: str
    inputs: Files
    outputs: Files
    params: Mapping[str, Any]
    log_path: Path
    output_directory: Path
    state_directory: Path
    is_recorded: bool = True
    """Whether the outputs are staged and recorded. Fetched data and its listing are not."""
    checkpoint_root: Path | None = None
    """If given, the stage gets `checkpoints`: a subdirectory of it that outlives a killed job."""
    code_digest: Any = None
    """Part of the checkpoints' key, with the inputs and the params."""
    memory_mb: int | None = None
    """The memory requested from the scheduler, for the log."""

    @cached_property
    def key(self) -> str:
        """Identifies the job across runs, whatever its inputs and params."""
        return compute_digest(self._get_name(_flatten(self.outputs)[0]))

    def run(self) -> None:
        """Run the stage. On an error, log and report it, and exit with status 1."""
        error_path = self.state_directory / "errors" / f"{self.key}.txt"
        try:
            # A killed run's job may still be running. Waiting for it keeps the newer result.
            with self._make_lock(), self._open_log():
                error_path.unlink(missing_ok=True)
                with self._open_checkpoints() as checkpoints, self._stage_outputs() as outputs:
                    stage = import_module(f"gaitpipe.stages.{self.stage}")
                    stage.run(**self.inputs, **outputs, **self.params, **checkpoints)
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            message = self._describe_error(error)
            # The main process prints saved messages last, wherever the job ran.
            with suppress(OSError):
                error_path.write_text(message, encoding="utf-8", errors="backslashreplace")
                sys.exit(1)
            sys.exit(f"Error: {message}")

    def _make_lock(self) -> FileLock:
        directory = self.state_directory / "jobs"
        make_private_directory(directory)
        return FileLock(directory / f"{self.key}.lock", mode=get_inherited_mode(directory) & 0o666)

    def _get_name(self, path: Path) -> str:
        return path.relative_to(self.output_directory).as_posix()

    @contextmanager
    def _stage_outputs(self) -> Iterator[Files]:
        """Yield temporary paths for the outputs, then record them and move them into place."""
        if not self.is_recorded:
            yield self.outputs
            return
        paths = _flatten(self.outputs)
        with ExitStack() as stack:
            directories = {
                parent: stack.enter_context(open_staging_directory(parent, self.key))
                for parent in {path.parent for path in paths}
            }
            staged = {path: directories[path.parent] / path.name for path in paths}
            yield {
                name: [staged[path] for path in value] if isinstance(value, list) else staged[value]
                for name, value in self.outputs.items()
            }
            names = {self._get_name(path): staged[path] for path in paths}
            # A group per set of outputs: a job with fewer figures must not delete the others.
            OutputRecord(self.output_directory).publish_files(compute_digest(sorted(names)), names)

    @contextmanager
    def _open_checkpoints(self) -> Iterator[dict[str, str]]:
        if self.checkpoint_root is None:
            yield {}
            return
        statuses = [path.stat() for path in _flatten(self.inputs)]
        states = [(status.st_size, status.st_mtime_ns) for status in statuses]
        digest = compute_digest([self.code_digest, self.params, states])
        directory = self.checkpoint_root / f"{self.key}-{digest}"
        for stale in set(self.checkpoint_root.glob(f"{self.key}-*")) - {directory}:
            shutil.rmtree(stale)
        yield {"checkpoints": str(directory)}
        shutil.rmtree(directory, ignore_errors=True)

    @contextmanager
    def _open_log(self) -> Iterator[None]:
        """Log warnings, any traceback and resource use. Progress bars stay on the terminal."""
        write_text(self.log_path, f"Stage {self.stage} started at {time.asctime()}.\n")
        show_warning = warnings.showwarning
        with self.log_path.open("a", 1, encoding="utf-8", errors="backslashreplace") as log:

            def log_warning(message: Any, category: Any, path: str, line: int, *_: Any) -> None:
                log.write(warnings.formatwarning(message, category, path, line))
                show_warning(message, category, path, line)

            warnings.showwarning = log_warning  # type: ignore[assignment]
            try:
                yield
            except Exception:
                log.write(traceback.format_exc())
                raise
            finally:
                warnings.showwarning = show_warning
            log.write(f"CPU time: {time.process_time():.2f} s\n")
            with suppress(OSError):  # Linux only. getrusage would count the parent's memory.
                status = Path("/proc/self/status").read_text()
                [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", status) or [0]
                log.write(f"Peak memory: {int(kibibytes) // 1024} MiB\n")
            log.write(f"Requested memory: {self.memory_mb} MB\n")

    def _describe_error(self, error: Exception) -> str:
        if isinstance(error, GaitpipeError):
            return str(error)
        if os.strerror(errno.ENOSPC) in str(error):
            directory = self.output_directory.resolve()
            return f"The disk is full at {directory}. Free some space and run again."
        details = "".join(traceback.format_exception(error)).rstrip()
        return f"The stage {self.stage} failed. Its log is {self.log_path.resolve()}.\n{details}"


def _flatten(files: Files) -> list[Path]:
    groups = (value if isinstance(value, list) else [value] for value in files.values())
    return [path for group in groups for path in group]
