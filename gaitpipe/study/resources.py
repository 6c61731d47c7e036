"""The cores and memory available to local jobs, within the limits of the process's cgroup."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMORY_FRACTION = 0.8  # The rest is left for Snakemake and the user's other programs.


def get_core_count(root: Path = Path("/")) -> int:
    """Return the number of cores that the CPU affinity and any cgroup v2 quota allow."""
    quotas = [text.split() for text in _read_cgroup_files(root, "cpu.max")]
    limits = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota != "max"]
    return min([os.process_cpu_count() or 1, *limits])


def get_memory_mb(root: Path = Path("/")) -> int:
    """Return the memory to schedule, from the machine's total or the lowest cgroup limit."""
    texts = _read_cgroup_files(root, "memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [int(text) for text in texts if text.isdecimal()]
    return int(min([psutil.virtual_memory().total, *limits]) * _MEMORY_FRACTION / 10**6)


def _read_cgroup_files(root: Path, *names: str) -> Iterator[str]:
    """Yield the content of the named files in this process's cgroups and in their ancestors."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.is_file() else ():
        _, controllers, path = line.split(":", 2)  # In version 2, `controllers` is empty.
        group = Path(path.lstrip("/"))
        for directory in (group, *group.parents):
            for name in names:
                with suppress(OSError):
                    yield (
                        (root / "sys/fs/cgroup" / controllers / directory / name)
                        .read_text()
                        .strip()
                    )
