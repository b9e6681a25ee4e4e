"""Locks that the system releases however a process ends."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastglove._runtime.system import opener, patiently, remove_lock_file, take_lock


def lock(descriptor: int, wait: bool = True) -> bool:
    """Take sole use of a file until it is closed; False if it is taken and we are not to wait."""
    try:
        take_lock(descriptor, wait)
    except OSError as error:  # other errors come from network file systems that have no locks
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def lock_file(path: Path, wait: bool = True) -> Iterator[bool]:
    """`lock` on a file that exists only while it is held."""
    while True:
        with patiently(lambda: path.open("ab")) as file:
            if not lock(file.fileno(), wait):
                yield False
                return
            # Its last holder may have removed it while we waited.
            if os.path.exists(path) and os.fstat(file.fileno()).st_nlink:
                try:
                    yield True
                finally:
                    with suppress(OSError):
                        remove_lock_file(file)
                return


def abandoned(paths: Iterable[Path]) -> list[Path]:
    """Those of these locked files whose process was killed."""
    found = []
    for path in paths:
        with suppress(OSError), open(path, "r+b", opener=opener) as file:
            take_lock(file.fileno(), wait=False)
            if os.fstat(file.fileno()).st_size:  # an empty one may be about to be locked
                found.append(path)
    return found
