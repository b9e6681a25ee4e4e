"""A job's private folder on the shared storage."""

import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastglove._io.locks import abandoned, lock
from fastglove._io.outputs import unique_name, writing_errors


@contextmanager
def job_folder(parent: Path) -> Iterator[Path]:
    """Removed at the end. Those that killed runs on this host left, no longer locked, go first."""
    prefix = f".fastglove-job-{socket.gethostname()}-"
    for lock_path in abandoned(parent.glob(f"{prefix}????????/lock")):
        _remove(lock_path.parent)
    for stale in parent.glob(f"{prefix}????????-removed"):
        _remove(stale)
    with writing_errors(parent):
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()
    try:
        with open(folder / "lock", "wb", buffering=0) as file:
            lock(file.fileno())
            file.write(b"locked")
            yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    # Renamed first, so that a task still running cannot write into it.
    with suppress(OSError):
        folder = folder.rename(f"{str(folder).removesuffix('-removed')}-removed")
    # NFS keeps a removed file in its folder for as long as it is open, as the counts' files are.
    for file in folder.glob("*.data-*"):
        with suppress(OSError):
            file.rename(folder.with_name(unique_name(".fastglove-open"))).unlink()
    shutil.rmtree(folder, ignore_errors=True)
