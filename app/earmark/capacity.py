"""The cores and memory that this process may use, which in a container are not the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ROOT = Path("/")
_MACHINE_SHARE = 0.5  # Without a limit of its own, it has the memory in common with other programs.


def usable_cores(root: Path = _ROOT) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        math.ceil(numbers[0] / numbers[1])
        for group in _control_groups(root, "cpu")
        if len(numbers := _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")) == 2
    ]
    return min([cores or 1, *quotas])


def usable_memory_bytes(root: Path = _ROOT) -> float:
    """0 where it is not known."""
    if not hasattr(os, "sysconf"):
        return 0
    limits = [
        limit
        for group in _control_groups(root, "memory")
        for limit in _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
    ]
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min((limit for limit in limits if limit < machine), default=_MACHINE_SHARE * machine)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's and those above it, in both versions of Linux's hierarchy."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                for group in (own, *own.parents):
                    yield root / "sys/fs/cgroup" / controllers / group


def _numbers(group: Path, *files: str) -> list[int]:
    """Without `max` and -1, which stand for no limit."""
    words: list[str] = []
    for name in files:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
