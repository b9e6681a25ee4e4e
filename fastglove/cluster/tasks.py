"""What workers run. A task's result appears whole or not at all, so any task can be run again."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from fastglove._runtime.errors import SettingError
from fastglove._runtime.machine import Resources
from fastglove._runtime.outputs import atomic_file, unique_name, writing_errors
from fastglove._runtime.spool import OpenFile, Spool
from fastglove.cluster.shards import Shard
from fastglove.counts.combining import Sums, combine_stripes
from fastglove.counts.geometry import Geometry
from fastglove.counts.windows import count_pairs
from fastglove.settings import CountSettings
from fastglove.text.scanning import scan
from fastglove.text.selection import Selection, select_frequent
from fastglove.text.vocabulary import Vocabulary

_WORKER_MEMORY_SHARE = 0.5  # Dask pauses a worker at 0.8 of its limit


class Job(NamedTuple):
    """Results pass through a private folder: bulk data in a spool's file, and the rest pickled."""

    folder: Path
    memory: int | None  # for each task
    settings: CountSettings

    def resources(self) -> Resources:
        if not self.folder.is_dir():
            raise SettingError(
                f"a worker cannot see {self.folder.parent}: set workdir to storage that all share"
            )
        worker, memory = get_worker(), self.memory
        if memory is None:
            limit = worker.memory_manager.memory_limit or Resources.resolve(1).memory
            memory = int(limit * _WORKER_MEMORY_SHARE / worker.state.nthreads)
        return Resources.resolve(1, memory, self.folder)

    def put(self, name: str, value: object) -> None:
        with atomic_file(self.folder / name) as file:
            pickle.dump(value, file)

    def put_spooled(self, name: str, make: Callable[[Resources, Spool], object]) -> None:
        resources = self.resources()
        with writing_errors(self.folder):
            file = OpenFile.at(self.folder / unique_name(f"{name}.data"), "x+b")
            value = make(resources, Spool(resources, file=file))
            os.close(os.dup(file.descriptor))  # network file systems publish data on a close
        self.put(name, value)

    def get(self, name: str) -> Any:
        return pickle.loads((self.folder / name).read_bytes())

    def remove(self, name: str) -> None:
        for path in (self.folder / name, *self.folder.glob(f"{name}.*")):
            path.unlink(missing_ok=True)


class ShardSize(NamedTuple):
    tokens: int
    too_long: int


def read_shard(job: Job, shard: Shard, name: str) -> ShardSize:
    """Keep the shard's words, and its text as ids, so that it is read only once."""
    size = ShardSize(0, 0)

    def read(resources: Resources, spool: Spool) -> object:
        nonlocal size
        text = scan(shard, resources, None, spool=spool)
        words, word_of_token = select_frequent(text, shard.settings, 1, None, resources, False)
        job.put(f"{name}.words", words)
        size = ShardSize(text.ids.tokens, text.too_long)
        return text.ids, word_of_token

    job.put_spooled(name, read)
    return size


def merge_words(job: Job, inputs: list[str], output: str) -> None:
    job.put(output, Vocabulary.merge(map(job.get, inputs)))


def count_shard(job: Job, name: str, first_token: int, output: str) -> None:
    def count(resources: Resources, spool: Spool) -> object:
        (words, chances), own = job.get("vocabulary"), job.get(f"{name}.words")
        text, own_of_token = job.get(name)
        ids = dict(zip(words, range(len(words)), strict=True))
        word_of_own = np.array([*(ids.get(word, -1) for word in own), -1], np.int32)
        counts = np.zeros(len(words) + 1, np.int64)  # the last is where -1 leads
        counts[word_of_own[:-1]] = own.counts
        selection = Selection(Vocabulary(words, counts[:-1]), word_of_own[own_of_token])
        del own, ids
        rest = selection, job.settings, chances, resources
        return count_pairs(text, *rest, shard_output=spool, first_token=first_token)

    job.put_spooled(output, count)


def merge_stripes(
    job: Job, inputs: list[str], at: slice, geometry: Geometry, sums: Sums, output: str
) -> None:
    """Add up the stripes `at` of the inputs."""

    def merge(resources: Resources, spool: Spool) -> object:
        runs = [job.get(name)[at] for name in inputs]
        return combine_stripes(runs, geometry, sums, resources, 0, output=spool)

    job.put_spooled(output, merge)
