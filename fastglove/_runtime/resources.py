"""What the machine or container can give, and one job's share of it."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

lazy import psutil

from fastglove._runtime import cgroups
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import ResourceError, SettingError
from fastglove._runtime.system import lives_in_memory

MAX_THREADS = 1024
DEFAULT_MEMORY_SHARE = 0.75
_PREFIXES = ("", "k", "m", "g", "t")

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Budget:
    """A memory setting of which part is already taken, as by the command line's own process."""

    total: int | str
    held: int


Memory = int | str | Budget | None


@dataclass(frozen=True)
class Resources:
    """The threads, memory and scratch folder of one job. None of them changes a result."""

    threads: int
    memory: int  # bytes that the job may still take
    workdir: Path | None
    held: int = 0  # bytes of the budget that are spoken for
    is_chosen: bool = False  # whether the user set the budget

    @classmethod
    def resolve(
        cls, threads: int | None = None, memory: Memory = None, workdir: StrPath | None = None
    ) -> Resources:
        if workdir is not None and not (os.path.isdir(workdir) and os.access(workdir, os.W_OK)):
            raise SettingError(f"workdir {os.fspath(workdir)!r} is not a folder that we can write")
        total, held = (memory.total, memory.held) if isinstance(memory, Budget) else (memory, 0)
        budget = int(free_memory() * DEFAULT_MEMORY_SHARE) if total is None else parse_size(total)
        folder = None if workdir is None else Path(workdir)
        return cls(resolve_threads(threads), budget - held, folder, held, total is not None)

    def without(self, size: int) -> Resources:
        """What is left once `size` bytes are spoken for."""
        return replace(self, memory=self.memory - size, held=self.held + size)

    def share(self, fraction: float) -> int:
        """So much of what is left. The fractions are in `fastglove.memory.Share`."""
        return int(self.memory * fraction)

    def require(self, size: int, what: str, remedy: str = "") -> None:
        """Refuse a job that needs `size` bytes more than is left."""
        if size > self.memory:
            raise ResourceError(
                f"{what} needs about {format_size(size + self.held)} of memory, but the budget is "
                f"{format_size(self.memory + self.held)}: raise memory{remedy and ', or '}{remedy}"
            )

    def threads_within(self, size: int, each: int) -> int:
        """How many threads can have `each` bytes out of `size`; at least one."""
        return max(1, min(self.threads, size // max(each, 1)))

    def scratch_folder(self) -> Path:
        return self.workdir or _folder_on_disk()

    def require_disk(self, size: int, what: str) -> None:
        folder = self.scratch_folder()
        if size > (free := shutil.disk_usage(folder).free):
            raise ResourceError(
                f"{what} needs about {format_size(size)} of scratch space, but {folder} has "
                f"{format_size(free)} free: set workdir to a larger disk"
            )


def resolve_threads(threads: int | None) -> int:
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    return min(os.process_cpu_count() or 1, MAX_THREADS, *cgroups.cpu_quotas())


def free_memory() -> int:
    """Bytes available now, within any container limit."""
    return min([int(psutil.virtual_memory().available), *cgroups.memory_headroom()])


def _folder_on_disk() -> Path:
    """The temporary folder, unless it lives in memory, where spilling would gain nothing."""
    folder = Path(tempfile.gettempdir()).resolve()
    if lives_in_memory(folder) and os.access("/var/tmp", os.W_OK):
        return Path("/var/tmp")
    return folder


def parse_size(size: object) -> int:
    """Bytes from a number or from text: "2GB" is 2 * 1000**3 and "2GiB" is 2 * 1024**3."""
    amount = float(size) if isinstance(size, Real) and not isinstance(size, bool) else 0.0
    pattern = r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?"
    if isinstance(size, str) and (match := re.fullmatch(pattern, size.strip().lower())):
        amount = float(match[1]) * (1024 if match[3] else 1000) ** _PREFIXES.index(match[2] or "")
    if not 1 <= amount < 2**63:
        raise SettingError(f"memory must be a size such as '2GB' or '512MB', not {size!r}")
    return int(amount)


def format_size(size: float) -> str:
    number, prefix = si_prefixed(size)
    return f"{number} {prefix}B" if prefix else f"{number} bytes"


def si_prefixed(number: float) -> tuple[str, str]:
    """Three digits, and a prefix such as "k"."""
    power = next((p for p in range(5) if number < 999.5 * 1000**p), 5)
    return f"{number / 1000**power:.3g}", ("", "k", "M", "G", "T", "P")[power]
