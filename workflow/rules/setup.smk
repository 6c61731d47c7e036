# Loads the study, locks its output directory and plans the run.

import sys
from pathlib import Path

from gaitpipe.cli.output import print_message
from gaitpipe.errors import GaitpipeError
from gaitpipe.gc_tuning import reduce_garbage_collection
from gaitpipe.io.files import restrict_umask
from gaitpipe.stages.fork_server import start_server
from gaitpipe.study import paths
from gaitpipe.study.loading import load_study
from gaitpipe.study.output_directory import delete_unplanned_figures, read_job_errors, update_epoch
from gaitpipe.study.plan import read_plan
from gaitpipe.study.resources import get_core_count, get_memory_mb
from gaitpipe.study.session import Session

if not IS_MODULE:
    reduce_garbage_collection()

CONFIG_FILES, OVERRIDES = ([], config) if IS_MODULE else get_config_sources()

try:
    study = load_study(CONFIG_FILES, OVERRIDES)
    session = Session(study) if IS_MAIN_PROCESS else None
    plan = session.plan if session else read_plan(study.out)
except (GaitpipeError, OSError) as error:
    sys.exit(f"Error: {error}")

if not IS_MODULE:

    # Snakemake's locks and metadata then belong to the output directory, and rules' paths are
    # relative, so they hold no braces or other characters of the user's.
    workdir: study.out


OUT = Path() if Path.cwd().resolve() == study.out else study.out


def start_session():
    for note in session.start(CONFIG_FILES, is_touch_run()):
        print_message(note)


if session:
    if not IS_MODULE:
        restrict_umask(study.out)
    elif not IS_DRY_RUN:
        start_session()  # Snakemake does not call a module's `onstart`.
    update_epoch(study.out)
    limit_local_resources(get_core_count(), get_memory_mb())
    for note in plan["notes"]:
        print_message(note)
