"""Exporting the passes of a video as PNG masks, with a contact sheet and a summary."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from gaitpipe.io.files import make_private_directory, write_json
from gaitpipe.io.output_record import OutputRecord, replace_outputs
from gaitpipe.silhouettes.video.contact_sheet import draw_pass_row, stack_rows
from gaitpipe.silhouettes.video.detections import Pass
from gaitpipe.silhouettes.video.errors import make_no_pass_error
from gaitpipe.silhouettes.video.segmentation import find_passes
from gaitpipe.silhouettes.video.summary import SUMMARY_NAME, VERSION, read_summary

PASSES_PER_SHEET = 12
OUTPUT_GROUP = "silhouettes"


def export_silhouettes(
    footage: Path | str, out: Path | str, segmenter: str = "person"
) -> dict[str, Any]:
    """Write a directory of masks for each pass, a contact sheet and a summary.

    Once they are complete, they replace the files that an earlier export wrote in `out`. Any other
    file is left alone, and one that is in the way raises a GaitpipeError.

    Parameters
    ----------
    footage : path
        A video or a directory of frames.
    out : path
        The output directory.
    segmenter : {"person", "background"}

    Returns
    -------
    dict
        The content of `silhouettes.json`.
    """
    directory = Path(out).expanduser()
    skipped: Counter[str] = Counter()
    passes = find_passes(footage, segmenter, skipped)
    _adopt_version_1_export(directory)
    OutputRecord(directory).check_replaceable([SUMMARY_NAME, _get_sheet_name(1)])
    with replace_outputs(directory, OUTPUT_GROUP) as staging:
        entries = _write_passes(passes, staging)
        if not entries:
            raise make_no_pass_error(skipped)
        summary = {"version": VERSION, "segmenter": segmenter, "passes": entries}
        summary["skipped"] = +skipped
        write_json(staging / SUMMARY_NAME, summary)
    return summary


def format_pass(entry: dict[str, Any]) -> str:
    """Format one entry of a summary's `passes` as a line of text."""
    return "{folder}: {start:.1f} to {end:.1f} s, {frames} masks, track {track}".format(**entry)


def _adopt_version_1_export(directory: Path) -> None:
    """Version 1 kept no output record, but its summary implies the names of its files."""
    record = OutputRecord(directory)
    summary = None if record.list_names(OUTPUT_GROUP) else read_summary(directory)
    if summary and summary["version"] == 1:
        sheet_count = math.ceil(len(summary["passes"]) / PASSES_PER_SHEET)
        names = [SUMMARY_NAME, *map(_get_sheet_name, range(1, sheet_count + 1))]
        for entry in summary["passes"]:
            numbers = range(entry["first"], entry["last"] + 1)
            names += [_get_mask_name(entry["folder"], number) for number in numbers]
        record.adopt_files(OUTPUT_GROUP, names)


def _write_passes(passes: Iterable[Pass], directory: Path) -> list[dict[str, Any]]:
    entries, rows = [], []
    for pass_number, detections in enumerate(passes, 1):
        name, first, last = f"pass-{pass_number:02}", detections[0], detections[-1]
        make_private_directory(directory / name)
        for detection in detections:
            # One bit per pixel is several times faster to encode than eight.
            mask = Image.fromarray(detection.pixels() > 0)
            mask.save(directory / _get_mask_name(name, detection.number), compress_level=1)
        entries.append(
            {"folder": name, "frames": len(detections), "first": first.number, "last": last.number}
            | {"start": round(first.time, 3), "end": round(last.time, 3)}
            | {"track": first.track_id}
        )
        rows.append(draw_pass_row(detections, format_pass(entries[-1])))
        if len(rows) == PASSES_PER_SHEET:
            _save_sheet(rows, pass_number, directory)
            rows = []
    if rows:
        _save_sheet(rows, len(entries), directory)
    return entries


def _save_sheet(rows: list[Image.Image], pass_count: int, directory: Path) -> None:
    name = _get_sheet_name(math.ceil(pass_count / PASSES_PER_SHEET))
    stack_rows(rows).save(directory / name, compress_level=1)


def _get_mask_name(pass_name: str, frame_number: int) -> str:
    return f"{pass_name}/{frame_number:06}.png"


def _get_sheet_name(sheet_number: int) -> str:
    return "contact-sheet.png" if sheet_number == 1 else f"contact-sheet-{sheet_number}.png"
