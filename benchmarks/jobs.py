"""Running a study, and tabulating each stage's cost from the jobs' logs. Linux only."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from timing import measure_seconds, run_command

from gaitpipe.study.paths import LOGS

_COSTS = re.compile(r"CPU time: (\S+) s\nPeak memory: (\d+) MiB\nRequested memory: (\d+) MB")


def run_study(arguments: list[object], check: bool = True) -> float:
    """Return the wall time of `gaitpipe run`."""
    command = [sys.executable, "-m", "gaitpipe", "run", *arguments]
    return measure_seconds(lambda: run_command(command, check), repeats=1)


def print_stages(output_directory: Path) -> None:
    """Print a Markdown table with a row for each stage, and for each method's training."""
    costs_by_stage = defaultdict(list)
    for path in sorted((output_directory / LOGS).rglob("*.log"), key=lambda p: p.stat().st_mtime):
        if match := _COSTS.search(path.read_text(encoding="utf-8")):
            stage = path.relative_to(output_directory / LOGS).parts[0].removesuffix(".log")
            label = f"{stage} {path.stem}" if stage in ("train", "tune") else stage
            costs_by_stage[label].append(list(map(float, match.groups())))
    print("| Stage | Jobs | Core-seconds | Peak MiB | Declared MB |\n|" + " --- |" * 5)
    for label, costs in costs_by_stage.items():
        times, peaks, requests = zip(*costs, strict=True)
        totals = f"{sum(times):.1f} | {max(peaks):.0f} | {max(requests):.0f}"
        print(f"| {label} | {len(costs)} | {totals} |")
