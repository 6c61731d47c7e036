"""The summary of an export, which also marks a directory as one."""

import json
import re
from pathlib import Path
from typing import Any

from gaitpipe.io.video_errors import VideoError

SUMMARY_NAME = "silhouettes.json"
VERSION = 2  # Version 2 added each pass's track.


def read_summary(directory: Path) -> dict[str, Any] | None:
    """Read the summary of the export in `directory`, or return None if it has none."""
    path = directory / SUMMARY_NAME
    if not path.is_file():
        return None
    try:
        summary = json.loads(path.read_bytes())
        if summary["version"] <= VERSION and all(map(_is_valid_entry, summary["passes"])):
            return summary | {"skipped": dict(summary["skipped"])}
    except ValueError, LookupError, TypeError:
        pass
    raise VideoError(
        f"{path} is damaged, or was not written by this version of gaitpipe. Remove it."
    )


def _is_valid_entry(entry: dict[str, Any]) -> bool:
    has_numbers = all(entry[key] >= 0 for key in ("frames", "first", "last", "end"))
    return has_numbers and "start" in entry and bool(re.fullmatch(r"pass-\d+", entry["folder"]))
