"""The client's side: words by shard, pairs by shard, then merges by range of stripes."""

import asyncio
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import accumulate, count
from typing import Any

import numpy as np
from distributed import Client, KilledWorker, wait
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from fastglove._runtime.errors import FastGloveWarning, ResourceError
from fastglove._runtime.machine import Resources
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.threads import spans
from fastglove.cluster import tasks
from fastglove.cluster.scratch import job_folder
from fastglove.cluster.shards import split
from fastglove.counts.combining import EXACT, FAN_IN, Sums
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.geometry import Geometry
from fastglove.counts.store import RECORD_BYTES, RecordStore
from fastglove.counts.weighting import Weights, expected_records, keep_chances
from fastglove.settings import MAX_TOKEN_BYTES, CountSettings
from fastglove.text.corpus import Corpus
from fastglove.text.scanning import warn_of_long_tokens
from fastglove.text.selection import check_vocabulary_size
from fastglove.text.vocabulary import Vocabulary

_PATIENCE_SECONDS = 2
_MOST_RANGES = 32  # each is a file that training keeps open


def count_on_cluster(
    client: Client,
    corpus: Corpus,
    settings: CountSettings,
    supplied: Vocabulary | None,
    resources: Resources,
    progress: ProgressCallback | None,
    approve: Callable[[Vocabulary, int], int],
) -> Cooccurrences:
    with _cluster_errors("starting"):
        slots = max(2, _await_workers(client))
    shards = split(corpus, slots)
    with job_folder(resources.scratch_folder()) as folder:
        memory = resources.memory + resources.held if resources.is_chosen else None
        run = _Run(client, tasks.Job(folder, memory, settings), progress)
        texts = [f"text-{n}" for n in range(len(shards))]
        sizes = run.all("reading", tasks.read_shard, list(zip(shards, texts, strict=True)))
        warn_of_long_tokens(str(corpus), sum(size.too_long for size in sizes), MAX_TOKEN_BYTES)
        *firsts, tokens = accumulate((size.tokens for size in sizes), initial=0)

        min_count = settings.min_count if supplied is None else 0
        found = run.merged_words([f"{name}.words" for name in texts], min_count)
        vocabulary = _choose(found, supplied, corpus, settings)
        approve(vocabulary, tokens)
        assert vocabulary.counts is not None
        weights = Weights.of(settings)
        weights.check_range(vocabulary.counts)
        records = expected_records(vocabulary.counts, settings, 1 / len(shards)) * len(shards)
        resources.require_disk(records * RECORD_BYTES, f"counting {tokens:,} tokens")
        chances = keep_chances(vocabulary, supplied, settings)
        run.job.put("vocabulary", (vocabulary.words, chances))

        pairs = [f"pairs-{n}" for n in range(len(shards))]
        run.all("counting", tasks.count_shard, list(zip(texts, firsts, pairs, strict=True)))
        for name in texts:
            run.job.remove(name)
        geometry = Geometry.for_words(len(vocabulary))
        ranges = spans(geometry.blocks, -(-geometry.blocks // min(slots, _MOST_RANGES)))
        parts = run.merged_pairs(pairs, ranges, geometry, Sums(unit=1 / weights.scale))
        stripes = [stripe for name in parts for stripe in run.job.get(name)]  # open files live on
    return Cooccurrences(vocabulary, RecordStore(geometry, settings.symmetric, stripes), settings)


def _choose(
    found: Vocabulary, supplied: Vocabulary | None, corpus: Corpus, settings: CountSettings
) -> Vocabulary:
    if supplied is None:
        chosen = found.cut(settings.min_count, settings.max_vocab)
        check_vocabulary_size(len(chosen))
        return chosen
    counts = dict(zip(found.words, np.asarray(found.counts).tolist(), strict=True))
    words = list(map(corpus.tokenizer().spelling, supplied.words))
    return Vocabulary(words, [counts.get(word, 0) for word in words], corpus.settings)


def _await_workers(client: Any) -> int:
    """The workers' threads, once there are any."""
    for seconds in count():
        if client.status != "running":
            raise ConnectionError(f"the client is {client.status}")
        if threads := sum(client.nthreads().values()):
            break
        if seconds == _PATIENCE_SECONDS:
            message = "the Dask scheduler has no workers: waiting for one to join"
            warnings.warn(message, FastGloveWarning, stacklevel=2)
        time.sleep(1)
    return int(threads)


@contextmanager
def _cluster_errors(stage: str) -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise ResourceError(
            f"workers keep dying while {stage}, perhaps out of memory: lower memory"
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError, ConnectionError) as error:
        raise ResourceError(f"lost the Dask scheduler while {stage}") from error


class _Run:
    def __init__(self, client: Client, job: tasks.Job, progress: ProgressCallback | None) -> None:
        self._client: Any = client
        self.job, self._progress = job, progress

    def all(
        self, stage: str, task: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        """Each task's small result. The first failure cancels the rest."""
        meter = Meter(self._progress, stage, len(arguments), "tasks")
        with _cluster_errors(stage):
            futures = [self._client.submit(task, self.job, *each, pure=False) for each in arguments]
            waiting, results = set(futures), {}
            try:
                while waiting:
                    with suppress(TimeoutError, asyncio.TimeoutError), self._client.as_current():
                        wait(waiting, _PATIENCE_SECONDS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
                    if not (done := [future for future in waiting if future.done()]):
                        _await_workers(self._client)
                    for future in done:
                        results[future.key] = future.result()
                        future.release()  # or losing its worker would run the task again
                        waiting.remove(future)
                        meter.advance(1)
            finally:
                if waiting and self._client.status == "running":
                    self._client.cancel(list(waiting))
        return [results[future.key] for future in futures]

    def merged_words(self, names: list[str], min_count: int) -> Vocabulary:
        while len(names) > FAN_IN:
            groups = [(names[at], f"{names[at.start]}+") for at in spans(len(names), FAN_IN)]
            self.all("merging words", tasks.merge_words, groups)
            names = [output for _, output in groups]
        return Vocabulary.merge(map(self.job.get, names), min_count)

    def merged_pairs(
        self, names: list[str], ranges: list[slice], geometry: Geometry, sums: Sums
    ) -> list[str]:
        """The name of each range of stripes, merged FAN_IN runs at a time."""
        inputs, level = [names] * len(ranges), 0
        while level == 0 or len(inputs[0]) > 1:
            groups, level = spans(len(inputs[0]), FAN_IN), level + 1
            outputs = [[f"sum-{level}-{at.start}-{g.start}" for g in groups] for at in ranges]
            work = [
                (
                    runs[group],
                    at if level == 1 else slice(None),
                    geometry,
                    sums if len(groups) == 1 else EXACT,
                    output,
                )
                for runs, at, row in zip(inputs, ranges, outputs, strict=True)
                for group, output in zip(groups, row, strict=True)
            ]
            self.all("merging", tasks.merge_stripes, work)
            for name in {name for runs in inputs for name in runs}:
                self.job.remove(name)
            inputs = outputs
        return [runs[0] for runs in inputs]
