"""The `gaitpipe` command."""

import argparse
import os
import sys

import gaitpipe
from gaitpipe.cli import data, gallery, methods, run, silhouettes, track
from gaitpipe.cli.output import print_message
from gaitpipe.cli.parser import Parser, UsageError
from gaitpipe.errors import GaitpipeError
from gaitpipe.gc_tuning import reduce_garbage_collection

_EXIT_STATUSES = """\
exit status:
  0    success, including the answers "unknown" and "rejected"
  1    invalid input, or a job failed
  2    invalid arguments
  130  interrupted with Ctrl-C
  141  the reader of standard output closed it
"""


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    reduce_garbage_collection()
    try:
        try:
            options = make_parser().parse_args(arguments)
            return options.handler(options) or 0
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GaitpipeError, OSError) as error:
        print_message(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def make_parser() -> Parser:
    """Return the parser of every subcommand. Each sets `handler` to the function that runs it."""
    parser = Parser(
        prog="gaitpipe",
        description="Gait recognition, from datasets and videos to scores and identities.",
        epilog=_EXIT_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gaitpipe {gaitpipe.__version__}")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (run, methods, data, silhouettes, gallery, track):
        module.add_commands(subparsers)
    return parser
