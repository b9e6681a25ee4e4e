"""Running tasks on Dask, with progress, and with its failures as our errors."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from distributed import KilledWorker, wait
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from fastglove._runtime.errors import ResourceError, warn
from fastglove._runtime.progress import Meter

_PATIENCE_SECONDS = 2


def run_tasks(client: Any, calls: Sequence[Callable[[], Any]], meter: Meter) -> list[Any]:
    """Each call's small result. The first failure cancels the rest."""
    with _cluster_errors():
        futures = [client.submit(call, pure=False) for call in calls]
        waiting, results = set(futures), {}
        try:
            while waiting:
                with suppress(TimeoutError), client.as_current():
                    wait(waiting, _PATIENCE_SECONDS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
                if not (done := [future for future in waiting if future.done()]):
                    await_workers(client)
                for future in done:
                    results[future.key] = future.result()
                    future.release()  # or losing its worker would run the task again
                    waiting.remove(future)
                    meter.advance(1)
        finally:
            if waiting and client.status == "running":
                client.cancel(list(waiting))
    return [results[future.key] for future in futures]


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise ResourceError("workers keep dying, perhaps out of memory: lower memory") from error
    except (CancelledError, ClosedClientError, CommClosedError, ConnectionError) as error:
        raise ResourceError("lost the Dask scheduler") from error


@_cluster_errors()
def await_workers(client: Any) -> int:
    """The workers' threads, once there are any."""
    demand = None  # an adaptive cluster starts a worker only while a task waits for one
    for seconds in count():
        if client.status != "running":
            raise ConnectionError(f"the client is {client.status}")
        if threads := sum(client.nthreads().values()):
            break
        demand = demand or client.submit(int, pure=False)
        if seconds == _PATIENCE_SECONDS:
            warn("the Dask scheduler has no workers: waiting for one to join")
        time.sleep(1)
    return int(threads)
