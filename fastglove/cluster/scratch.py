"""A job's private folder on the shared storage."""

import fcntl
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastglove._runtime.outputs import writing_errors


@contextmanager
def job_folder(parent: Path) -> Iterator[Path]:
    """Removed at the end. Those that killed runs on this host left, no longer locked, go first."""
    prefix = f".fastglove-job-{socket.gethostname()}-"
    for lock_path in parent.glob(f"{prefix}????????/lock"):
        with suppress(OSError), open(lock_path, "r+b") as stale:
            fcntl.flock(stale, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(lock_path.parent)
    with writing_errors(parent):
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()
    try:
        with open(folder / "unlocked", "wb") as lock:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
                (folder / "unlocked").rename(folder / "lock")
            yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    # Renamed first, so that a task still running cannot write into it.
    with suppress(OSError):
        folder = folder.rename(f"{folder}-removed")
    shutil.rmtree(folder, ignore_errors=True)
