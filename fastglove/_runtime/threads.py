"""Threads for calls that release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """A pool that lives for one stage, so that nothing is left to break after a fork.

    Leaving the `with` block drops the queued tasks and waits only for the running ones; a task
    that can run long calls `check` between its steps. One thread's tasks run on the caller's own,
    unless `inline` is off because the caller must stay free to hear Ctrl-C.
    """

    def __init__(self, threads: int, inline: bool = True) -> None:
        self.threads = threads
        self._inline = inline and threads == 1
        self._pool = ThreadPoolExecutor(threads, "fastglove")
        self._left = threading.Event()

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._pool.shutdown(cancel_futures=True)

    def check(self) -> None:
        if self._left.is_set():
            raise CancelledError

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2
    ) -> Iterator[Result]:
        """Results in order. Tasks start in order too, at most `ahead` a thread in flight."""
        if self._inline:
            yield from map(task, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(task, item))
            if len(pending) >= ahead * self.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        for _ in self.map(task, items, ahead=8):
            pass


class PerThread(Generic[Result]):
    """One lazily made value for each thread, such as a scratch buffer."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make = make
        self._values: dict[int, Result] = {}

    def get(self) -> Result:
        thread = threading.get_ident()
        if thread not in self._values:
            self._values[thread] = self._make()
        return self._values[thread]


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `range(length)`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
