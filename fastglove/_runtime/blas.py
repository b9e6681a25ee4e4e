"""BLAS on one thread: its rounding follows its threads, and it knows nothing of `threads`.

MKL's limit holds only for the thread that sets it, so each thread sets its own. OpenBLAS's is the
whole process's, and only the thread that set it can lift it; so calls that overlap also share one
limit, which a thread of its own keeps until the last of them has ended.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

lazy from threadpoolctl import ThreadpoolController


class _Keeper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="fastglove", daemon=True)
        self.blas = ThreadpoolController().select(user_api="blas")
        self.is_set, self.may_lift = SimpleQueue[None](), SimpleQueue[None]()

    def run(self) -> None:
        with self.blas.limit(limits=1):
            self.is_set.put(None)
            self.may_lift.get()


_lock = threading.Lock()
_users: dict[int, _Keeper] = {}  # by thread; all have the same keeper


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For this thread, and for the tasks that it gives to `Workers`."""
    if (thread := threading.get_ident()) in _users:
        yield
        return
    try:
        with _lock:
            keeper = _users[thread] = next(iter(_users.values()), None) or _Keeper()
            if keeper.ident is None:
                keeper.start()
                keeper.is_set.get()
        with keeper.blas.limit(limits=1):
            yield
    finally:
        with _lock:
            if (held := _users.pop(thread, None)) and not _users:
                held.may_lift.put(None)
                held.join()


def with_same_limit[Result](task: Callable[[], Result]) -> Callable[[], Result]:
    """`task`, to be run on another thread as it would be on this one."""
    return one_blas_thread()(task) if threading.get_ident() in _users else task
