import os

import pytest

from earmark.capacity import usable_cores, usable_memory_bytes
from earmark.services import settings

VERSION_1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/\n"


@pytest.fixture
def container(tmp_path, monkeypatch):
    """On a machine with 64 cores and 64 GB."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64e6, "SC_PAGE_SIZE": 1000}.get)

    def capacity(groups, files):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}")
        return usable_cores(tmp_path), usable_memory_bytes(tmp_path)

    return capacity


def test_the_tightest_limit_above_the_process_holds(container):
    files = {
        "pods/cpu.max": "150000 100000\n",
        "pods/own/cpu.max": "max 100000\n",
        "pods/memory.max": 8 * 10**9,
        "pods/own/memory.max": 10**9,
        "pods/own/memory.high": "max\n",
    }
    assert container("0::/pods/own\n", files) == (2, 1e9)


def test_an_older_container_sees_its_own_group_as_the_root(container):
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": 300000,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 40 * 10**9,
    }
    assert container(VERSION_1, files) == (3, 40e9)


def test_without_limits_half_of_the_memory_is_left_to_others(container, tmp_path):
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 2**63 - 4096,
    }
    assert container(VERSION_1, files) == (64, 32e9)
    assert usable_cores(tmp_path / "no linux") == 64


@pytest.mark.parametrize(
    ("cores", "memory_gb", "workers", "expected"),
    [(2, 16, None, 2), (4, 2.1, None, 2), (4, 0.5, None, 1), (64, 99, None, 8), (1, 0.5, 3, 3)],
)
def test_there_is_a_worker_for_each_core_that_memory_allows(
    monkeypatch, cores, memory_gb, workers, expected
):
    monkeypatch.setattr(settings, "usable_memory_bytes", lambda: memory_gb * 1e9)
    assert settings.Settings.load(threads=cores, workers=workers).n_processes() == expected
