"""BLAS on one thread: its rounding follows its threads, and it knows nothing of `threads`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

# The limit is the whole process's, so calls that overlap share one, and the last lifts it.
_lock = threading.Lock()
_limits = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _users
    with _lock:
        _limits.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
