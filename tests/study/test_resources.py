import os

import psutil
import pytest

from gaitpipe.io.files import write_text
from gaitpipe.study.resources import get_core_count, get_memory_mb


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "1000000000"}),
        ("0::/job/step", {"job/memory.max": "1000000000", "job/step/memory.max": "max"}),
        ("4:memory:/docker/1\n0::/", {"memory/memory.limit_in_bytes": "1000000000"}),
    ],
    ids=["container", "ancestor", "version-1"],
)
def test_memory_is_limited_by_the_cgroup(tmp_path, membership, limits):
    write_text(tmp_path / "proc/self/cgroup", membership)
    for name, limit in limits.items():
        write_text(tmp_path / "sys/fs/cgroup" / name, f"{limit}\n")
    assert get_memory_mb(tmp_path) == 800


def test_cores_are_limited_by_the_cgroups_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    write_text(tmp_path / "proc/self/cgroup", "0::/job")
    write_text(tmp_path / "sys/fs/cgroup/cpu.max", "250000 100000\n")
    write_text(tmp_path / "sys/fs/cgroup/job/cpu.max", "max 100000\n")
    assert get_core_count(tmp_path) == 3


def test_without_cgroups_the_machine_is_the_limit(tmp_path):
    assert get_core_count(tmp_path) == os.process_cpu_count()
    assert get_memory_mb(tmp_path) == pytest.approx(psutil.virtual_memory().total * 0.8e-6, abs=1)
