"""What workers run. A task reads and writes folders, each saved whole, so it can be run again."""

from pathlib import Path
from typing import NamedTuple

from distributed import get_worker

from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import Resources
from fastglove._runtime.stored import StoredFolder, write_folder
from fastglove.cluster.shards import Shard
from fastglove.counts.combining import Sums, combine_stripes
from fastglove.counts.geometry import Geometry
from fastglove.counts.storage import open_store, write_store
from fastglove.counts.store import RecordStore, Stripes, empty_stripe
from fastglove.counts.weighting import keep_chances
from fastglove.counts.windows import count_pairs
from fastglove.settings import CountSettings
from fastglove.text.scanning import scan
from fastglove.text.selection import select_frequent, select_given
from fastglove.text.vocabulary import Vocabulary

_WORKER_MEMORY_SHARE = 0.5  # Dask pauses a worker at 0.8 of its limit


class Job(NamedTuple):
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


class ShardSize(NamedTuple):
    tokens: int
    too_long: int


def count_words(job: Job, shard: Shard, output: str) -> ShardSize:
    resources = job.resources()
    text = scan(shard, resources, None, keep_ids=False)
    select_frequent(text, shard.settings, 1, None, resources).vocabulary.save(job.folder / output)
    return ShardSize(text.tokens, text.too_long)


def merge_words(job: Job, inputs: list[str], output: str) -> None:
    Vocabulary.merge(Vocabulary.load(job.folder / name) for name in inputs).save(
        job.folder / output
    )


def count_shard(job: Job, shard: Shard, tokens: int, first_token: int, output: str) -> None:
    resources, vocabulary = job.resources(), Vocabulary.load(job.folder / "vocabulary")
    text = scan(shard, resources, None)
    if text.tokens != tokens:
        raise InputError(f"{shard} changed while it was being counted")
    selection = select_given(text, shard.settings, vocabulary.words)
    chances = keep_chances(vocabulary, None, job.settings.subsample)
    stripes = count_pairs(
        text, selection, job.settings, chances, resources, exact=True, first_token=first_token
    )
    _save_run(job, len(vocabulary), stripes, output)


def merge_stripes(job: Job, inputs: list[str], at: slice, sums: Sums, output: str) -> None:
    """Add the stripes `at` of the inputs; the output's other stripes are empty."""
    resources = job.resources()
    stores = [open_run(job, name) for name in inputs]
    geometry, runs = stores[0].geometry, [store.stripes[at] for store in stores]
    stripes = [empty_stripe(geometry)] * geometry.blocks
    stripes[at] = combine_stripes(runs, geometry, sums, resources, resources.memory // 2)
    _save_run(job, geometry.words, stripes, output)


def open_run(job: Job, name: str) -> RecordStore:
    return open_store(StoredFolder(job.folder / name, "run"), verify=False)


def _save_run(job: Job, words: int, stripes: Stripes, name: str) -> None:
    store = RecordStore(Geometry.for_words(words), job.settings.symmetric, stripes)
    details = {"words": words}
    with write_folder(job.folder / name, "run", details, durable=False) as folder:
        details |= write_store(store, folder)
