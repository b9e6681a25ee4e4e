"""The limits that Linux's control groups set. Those of every enclosing group apply too."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# A limit's file, and the entries of memory.stat that the system cannot reclaim under it.
_MEMORY_LIMITS = {
    "memory.max": ("anon", "shmem"),
    "memory.high": ("anon", "shmem"),
    "memory.limit_in_bytes": ("total_rss", "total_shmem"),
}
_CPU_QUOTAS = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def memory_headroom() -> Iterator[int]:
    """The bytes that are left under each limit."""
    for folder in _folders("memory"):
        for name, held in _MEMORY_LIMITS.items():
            with suppress(OSError, ValueError):  # the other version of cgroups, or "max"
                limit = int((folder / name).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - sum(int(stat.get(key, 0)) for key in held)


def cpu_quotas() -> Iterator[int]:
    """The cores that each quota is worth."""
    for folder in _folders("cpu"):
        for names in _CPU_QUOTAS:
            with suppress(OSError, ValueError):
                quota, period = (int(n) for f in names for n in (folder / f).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _folders(controller: str) -> Iterator[Path]:
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (ROOT / controllers / level for level in (own, *own.parents))
