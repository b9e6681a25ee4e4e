"""What workers run. A task's result appears whole or not at all, so any task can be run again."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_worker

from fastglove._io.outputs import atomic_file, unique_name, writing_errors
from fastglove._io.spool import OpenFile, Spool
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Result
from fastglove.counts.pairs import count_pairs
from fastglove.counts.reading import ReadText, read_corpus
from fastglove.counts.word_ids import WordIds
from fastglove.memory import MemoryPlan
from fastglove.store.combining import Sums, combine_stripes
from fastglove.store.geometry import Geometry
from fastglove.text.corpus import Corpus
from fastglove.text.word_runs import add_runs, store_run

_WORKER_MEMORY_SHARE = 0.5  # Dask pauses a worker at 0.8 of its limit


class Job(NamedTuple):
    """Results pass through a private folder: bulk data in a spool's file, and the rest pickled."""

    folder: Path
    memory: int | None  # for each task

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

    def put_spooled(self, name: str, make: Callable[[MemoryPlan, Spool], Result]) -> Result:
        resources = self.resources()
        with writing_errors(self.folder):
            file = OpenFile.at(self.folder / unique_name(f"{name}.data"), "x+b")
            value = make(MemoryPlan(resources), Spool(resources, file=file))
            os.close(os.dup(file.descriptor))  # network file systems publish data on a close
        self.put(name, value)
        return value

    def get(self, name: str) -> Any:
        return pickle.loads((self.folder / name).read_bytes())

    def remove(self, name: str) -> None:
        for path in (self.folder / name, *self.folder.glob(f"{name}.*")):
            path.unlink(missing_ok=True)


def read_shard(job: Job, shard: Corpus, name: str) -> ReadText:
    """Keep the shard's text as ids, so that it is read only once, and return its sizes."""
    text = job.put_spooled(name, lambda memory, spool: read_corpus(shard, memory, spool=spool))
    job.put(f"{name}.words", text.runs)
    return ReadText(tokens=text.tokens, too_long=text.too_long, skipped=text.skipped)


def merge_words(job: Job, inputs: list[str], output: str) -> None:
    def merge(memory: MemoryPlan, spool: Spool) -> object:
        runs = [run for name in inputs for run in job.get(name)]
        return list(
            add_runs(
                runs, lambda table: store_run(table, table.counts(), spool)[0], memory.resources
            )
        )

    job.put_spooled(output, merge)


def tally_shard(job: Job, name: str) -> None:
    ids = WordIds.of(job.get(name), job.get("lexicon"), MemoryPlan(job.resources()), keep=False)
    job.put(f"{name}.counts", ids.counts)


def count_shard(job: Job, name: str, first_token: int, output: str) -> None:
    def count(memory: MemoryPlan, spool: Spool) -> object:
        lexicon, settings, thinning = job.get("vocabulary")
        ids = WordIds.of(job.get(name), lexicon, memory)
        return count_pairs(
            ids, settings, thinning._replace(first_token=first_token), memory, shard_output=spool
        )

    job.put_spooled(output, count)


def merge_stripes(
    job: Job, inputs: list[str], at: slice, geometry: Geometry, sums: Sums, output: str
) -> None:
    """Add up the stripes `at` of the inputs."""

    def merge(memory: MemoryPlan, spool: Spool) -> object:
        runs = [job.get(name)[at] for name in inputs]
        return combine_stripes(runs, geometry, sums, memory.resources, 0, output=spool)

    job.put_spooled(output, merge)
