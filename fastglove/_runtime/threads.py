"""Threads for calls that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread, current_thread, get_ident
from typing import Any

from fastglove._runtime.blas import with_same_limit
from fastglove._runtime.system import LONGEST_WAIT

_NAME = "fastglove"


class _Cancelled(Exception):
    """The stage has ended, so nobody is waiting for this task."""


class Workers:
    """A pool that lives for one stage, so that nothing is left to break after a fork.

    Leaving the `with` block drops the queued tasks and waits only for the running ones; a task
    that can run long calls `check` between its steps. One thread's tasks run on the caller's own,
    unless `inline` is off because the caller must stay free to hear Ctrl-C.

    It is built on SimpleQueue, whose calls Ctrl-C cannot cut in half. ThreadPoolExecutor's locks
    can be left held or released twice, which ends in a hang or a traceback.
    """

    def __init__(self, threads: int, inline: bool = True) -> None:
        self.threads = threads
        self._inline = inline and threads == 1
        self._started: list[Thread] = []
        self._tasks: SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]] | None] = SimpleQueue()
        self._has_ended = False

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended = True
        self._tasks.put(None)
        for thread in self._started:
            thread.join()

    def check(self) -> None:
        if self._has_ended:
            raise _Cancelled

    def submit[Result](self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Queue `task`. Calling what this returns, once, waits for its result."""
        if len(self._started) < self.threads:
            thread = Thread(target=self._work, name=_NAME, daemon=True)
            thread.start()
            self._started.append(thread)
        outcome: SimpleQueue[tuple[Result, BaseException | None]] = SimpleQueue()
        self._tasks.put((with_same_limit(task), outcome))

        def wait() -> Result:
            while True:
                with suppress(Empty):
                    result, error = outcome.get(timeout=LONGEST_WAIT)
                    break
            if error is not None:
                raise error
            return result

        return wait

    def _work(self) -> None:
        while (entry := self._tasks.get()) and not self._has_ended:
            try:
                entry[1].put((entry[0](), None))
            except BaseException as error:
                entry[1].put((None, error))
            del entry  # it may hold large arrays
        self._tasks.put(None)  # for the next thread

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2
    ) -> Iterator[Result]:
        """Results in order. Tasks start in order too, at most `ahead` a thread in flight."""
        if self._inline:
            yield from map(task, items)
            return
        pending: deque[Callable[[], Result]] = deque()
        for item in items:
            pending.append(self.submit(partial(task, item)))
            if len(pending) >= ahead * self.threads:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()

    def run[Item](
        self, task: Callable[[Item], object], items: Iterable[Item], ahead: int = 8
    ) -> None:
        for _ in self.map(task, items, ahead):
            pass


def is_in_pool() -> bool:
    """Whether this is a task among others, which should start no threads of its own."""
    return current_thread().name == _NAME


class PerThread[Result]:
    """One lazily made value for each thread, such as a scratch buffer."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make = make
        self._values: dict[int, Result] = {}

    def get(self) -> Result:
        thread = get_ident()
        if thread not in self._values:
            self._values[thread] = self._make()
        return self._values[thread]

    def values(self) -> list[Result]:
        return list(self._values.values())

    def clear(self) -> None:
        self._values.clear()


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `range(length)`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def ranges_within(starts: Any, most: int) -> Iterator[tuple[int, int]]:
    """Ranges of the items that begin at `starts`: of at most `most` in all, or else of one."""
    first = 0
    while first < len(starts) - 1:
        last = max(first + 1, int(starts.searchsorted(starts[first] + most, "right")) - 1)
        yield first, last
        first = last
