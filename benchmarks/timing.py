"""Timing side by side, so that a result is a ratio and not a property of the machine."""

import os
import subprocess
import sys
import time
from collections.abc import Callable


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of several calls, which excludes compiling and cold caches."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def print_comparison(task: str, seconds: float, peer: str, peer_seconds: float) -> None:
    """Print gaitpipe's time, a peer's, and their ratio."""
    ratio = peer_seconds / seconds
    print(f"{task}: {seconds:.4g} s; {peer}: {peer_seconds:.4g} s; {ratio:.2f}× as fast")


def run_command(command: list[object], check: bool = True, **environment: str) -> None:
    """Run a program, and show its output only if it fails."""
    process = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment
    )
    if process.returncode and check:
        sys.exit(process.stdout + process.stderr)
    print(*(line for line in process.stderr.splitlines(True) if line.startswith("Error:")), end="")
